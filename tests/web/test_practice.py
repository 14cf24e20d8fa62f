"""How a review on the board fills the deck, and how the deck is practised."""

import pytest
from review.scripted_judge import BEST, ScriptedJudge, move, quiet_game, reviewed

from kosumi.web.tab import PRACTICE

LOSSES = {3: 12, 10: 15, 17: 20}


@pytest.fixture
def new_tab(new_page):
    def new_tab(losses=LOSSES):
        page = new_page()
        page.context.review_judge = ScriptedJudge(losses, points={"F10": 30, "G10": 0.1})
        return page

    return new_tab


@pytest.fixture
def filled_deck(deck):
    tree = quiet_game(20, "PB[Ann]")
    deck.add_review(tree, reviewed(tree, ScriptedJudge(LOSSES)), "black")
    return deck


def review_on(page, header):
    page.upload(quiet_game(20, header).as_sgf().decode()).settle()
    return {each["name"]: each["in_deck"] for each in page.all("deck_offer")[-1]}


def numbers(deck):
    return {card.mistake.number for card in deck.read()[0].values()}


def answers(deck):
    return {c.mistake.number: [right for _, right in c.answers] for c in deck.read()[0].values()}


def test_the_user_says_once_who_they_are(new_tab, deck):
    offer = review_on(page := new_tab(), "PB[Ann]PW[Bo]")
    assert (offer, numbers(deck)) == ({"Ann": 0, "Bo": 0}, set())
    page.do("choose_user", colour="white", is_user=True)
    page.do("choose_user", colour="white", is_user=False)
    page.do("choose_user", colour="black", is_user=True)
    assert (numbers(deck), page.all("due")[-1]) == ({3, 17}, 2)
    assert review_on(new_tab({6: 20, 13: 20}), "PB[Bo]PW[Ann]WR[4k]") == {"Ann": 1}
    assert numbers(deck) == {3, 6, 17}


def test_a_nameless_player_is_never_taken_for_the_user(new_tab, deck):
    review_on(page := new_tab(), "PB[Black]")
    page.do("choose_user", colour="black", is_user=True)
    assert review_on(new_tab({13: 20}), "PB[Black]GN[Another game]") == {"Black": 0}


def test_the_users_own_moves_against_the_engine_join_unasked(new_tab, deck):
    page = new_tab({1: 20, 7: 20, 8: 20})
    page.upload(quiet_game(6).as_sgf().decode()).do("step", by=6)
    page.do("play_from_here", settings={"level": "25k"}).do("play", move="D4").settle()
    page.do("resign").do("study_game").do("show_analysis", on=False).settle()
    assert numbers(deck) == {7}


def test_only_the_first_answer_counts_and_a_miss_hides_the_solution(new_tab, filled_deck):
    view = (page := new_tab()).do("open", name=PRACTICE).settle()
    assert (view["card"]["source"][:7], view["last"], view["due"]) == ("Move 17", move(16), 2)
    assert move(1) in page.refusal("play", move=move(1))
    view = page.do("play", move="F10").settle()
    assert (view["attempt"]["verdict"], view["answer"]) == ("worse", None)
    view = page.do("try_again").do("play", move=BEST).settle()
    assert (view["attempt"]["is_solved"], view["answer"]["played"][0]) == (True, move(17))

    view = page.do("next_card").do("play", move="G10").settle()
    assert (view["attempt"]["verdict"], round(view["returns_in"] / 86_400)) == ("good", 3)
    view = page.do("next_card").settle()
    assert (view["card"], round(view["next_in"] / 60), page.all("due")[-1]) == (None, 10, 0)
    assert answers(filled_deck) == {17: [False], 3: [True]}

    assert page.do("next_card", is_ahead=True).settle()["card"]["was_missed"]
    assert page.do("next_card").do("next_card").settle()["card"] is None


def test_skipping_costs_nothing_and_looking_at_the_answer_is_a_miss(new_tab, filled_deck):
    page = new_tab().do("open", name=PRACTICE).do("next_card").do("reveal").do("next_card")
    assert page.settle()["card"]["source"].startswith("Move 17")
    assert answers(filled_deck) == {17: [], 3: [False]}


def test_two_tabs_practise_one_deck(new_tab, filled_deck):
    first, second = (new_tab().do("open", name=PRACTICE) for _ in range(2))
    first.do("play", move=BEST).settle()
    second.do("play", move=move(17)).settle()
    first.do("next_card").do("remove_card")
    assert answers(filled_deck) == {17: [True, False]}
    assert second.do("next_card").settle()["card"] is None
    assert first.do("put_back").settle()["card"]["source"].startswith("Move 3")


@pytest.mark.parametrize(("old", "new"), [(b"{", b""), (b"SZ[19]", b"SZ[5]"), (b'"K10"', b'"B19"')])
def test_a_damaged_card_is_reported_and_the_others_are_asked(new_tab, filled_deck, old, new):
    key = next(k for k, card in filled_deck.read()[0].items() if card.mistake.number == 17)
    path = filled_deck.folder / f"{key}.json"
    path.write_bytes(damaged := path.read_bytes().replace(old, new))
    view = new_tab().do("open", name=PRACTICE).settle()
    assert (view["card"]["source"][:7], view["unreadable"]) == ("Move 3 ", 1)
    assert path.read_bytes() == damaged


def test_practice_leaves_nothing_in_the_library(new_tab, filled_deck):
    page = new_tab().do("open", name=PRACTICE).do("study_game").do("show_analysis", on=False)
    assert (page.settle()["number"], len(page.listed())) == (16, 3)
