"""The deck of a player's own mistakes: what joins it, when it returns, and that none is lost."""

import json
import types
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted_judge import BEST, ScriptedJudge, move, quiet_game, reviewed

from kosumi import KosumiError
from kosumi.review.deck import MOST_CARDS_PER_GAME, Deck
from kosumi.review.findings import findings_of

MINUTE, DAY = 60, 86_400
# A card as version 1 writes it. It must always keep opening.
VERSION_1 = {
    "format": 1,
    "position": "(;FF[4]AP[kosumi]GM[1]KM[7.5]RU[Chinese]SZ[9];B[ee];W[cc])\n",
    "mistake": {
        "number": 3,
        "colour": "black",
        "points_lost": 9.5,
        "win_rate_lost": 0.4,
        "played": ["A1", "G3"],
        "better": ["G3", "C3"],
        "reason": {"kind": "larger_area", "points": ["G3", "G4"], "text": "This was larger."},
    },
    "player": "Ann",
    "source": "Ann (B) against Bo (W)",
    "judge": "a script",
    "is_judge_strong": True,
    "added": 1000.0,
    "answers": [[2000.0, False]],
    "is_removed": False,
}


@pytest.fixture
def clock():
    return types.SimpleNamespace(now=1e9)


@pytest.fixture
def deck(tmp_path, clock):
    return Deck(tmp_path / "deck", lambda: clock.now)


def add(deck, losses, colour="black", length=20, is_strong=False, **options):
    tree = quiet_game(length, "PB[Ann]BR[5k]PW[Bo]DT[2020-02-02]")
    review = reviewed(tree, ScriptedJudge(losses, is_strong=is_strong))
    return deck.add_review(tree, review, colour, **options)


def cards(deck):
    return {card.mistake.number: card for card in deck.read()[0].values()}


def key_at(deck, number):
    return next(key for key, card in deck.read()[0].items() if card.mistake.number == number)


def test_only_the_players_own_mistakes_join_and_only_once(deck):
    losses = {3: 12, 10: 15, 17: 20}
    assert add(deck, losses, given_moves=4) == 1
    assert (add(deck, losses), add(deck, losses), set(cards(deck))) == (1, 0, {3, 17})
    card = cards(deck)[17]
    assert (card.player, card.source) == ("Ann", "Ann 5k (B) against Bo (W), 2020-02-02")
    assert (card.mistake.played[0], card.mistake.better[0]) == (move(17), BEST)
    assert (len(card.game().moves), card.game().to_play, card.game().komi) == (16, "black", 0)


def test_one_game_gives_only_the_mistakes_that_mattered_most(deck):
    tree = quiet_game(70)
    review = reviewed(tree, ScriptedJudge(dict.fromkeys(range(1, 70, 6), 9), is_strong=True))
    ranked = [finding.mistake.number for finding in findings_of(review, "black")]
    assert deck.add_review(tree, review, "black") == MOST_CARDS_PER_GAME < len(ranked)
    assert set(cards(deck)) == set(ranked[:MOST_CARDS_PER_GAME])


def test_a_missed_position_comes_back_sooner_and_a_known_one_ever_later(deck, clock):
    add(deck, {3: 12})
    key, waits = key_at(deck, 3), []
    assert deck.card(key).due <= clock.now
    for is_solved in (True, True, True, False, True, True):
        deck.answer(key, is_solved)
        waits.append(deck.card(key).due - clock.now)
        clock.now += waits[-1]
    assert [round(wait / DAY) for wait in waits] == [3, 7, 21, 0, 1, 3]
    assert waits[3] == 10 * MINUTE


def test_an_early_right_answer_changes_nothing_but_an_early_miss_does(deck, clock):
    add(deck, {3: 12})
    deck.answer(key := key_at(deck, 3), True)
    due, clock.now = deck.card(key).due, clock.now + MINUTE
    deck.answer(key, True)
    assert deck.card(key).due == due
    deck.answer(key, False)
    assert deck.card(key).due == clock.now + 10 * MINUTE


def test_a_strong_judge_overrules_a_weak_one_and_answers_stay(deck):
    add(deck, {3: 12, 17: 20})
    deck.answer(key_at(deck, 3), False)
    assert add(deck, {3: 6}, is_strong=True) == add(deck, {3: 12, 17: 20}) == 0
    ((number, card),) = cards(deck).items()
    assert (number, card.mistake.points_lost, len(card.answers)) == (3, 6, 1)


def test_a_removed_card_stays_out_until_it_is_put_back(deck):
    add(deck, {3: 12})
    deck.set_removed(key := key_at(deck, 3), True)
    assert (add(deck, {3: 12}), cards(deck)) == (0, {})
    deck.set_removed(key, False)
    assert set(cards(deck)) == {3}


def test_answers_from_many_users_at_once_are_all_kept(deck):
    add(deck, {3: 12})
    key = key_at(deck, 3)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Deck(deck.folder).answer(key, True), range(12)))
    assert len(deck.card(key).answers) == 12


@pytest.mark.parametrize("damage", [b"", b'{"format":1,"posi', b"\xff\xfe", b"[]"])
def test_a_damaged_card_costs_no_other_and_is_never_overwritten(deck, damage):
    add(deck, {3: 12, 17: 20})
    (deck.folder / f"{(key := key_at(deck, 3))}.json").write_bytes(damage)
    deck.answer(key, True)
    assert (set(cards(deck)), deck.read()[1]) == ({17}, [key])
    assert (add(deck, {3: 12, 17: 20}), set(cards(deck))) == (1, {3, 17})
    assert [path.read_bytes() for path in deck.folder.glob("*.damaged")] == [damage]


def test_a_card_from_a_newer_kosumi_is_left_alone(deck):
    add(deck, {3: 12})
    path = deck.folder / f"{(key := key_at(deck, 3))}.json"
    path.write_bytes(newer := path.read_bytes().replace(b'"format":1', b'"format":2'))
    deck.answer(key, True)
    assert (add(deck, {3: 12}), deck.read(), path.read_bytes()) == (0, ({}, [key]), newer)


def test_a_card_of_version_1_opens_whole(deck):
    deck.folder.mkdir()
    (path := deck.folder / "card.json").write_text(json.dumps(VERSION_1), encoding="utf-8")
    assert (deck.card("card").due, deck.card("card").game().stone_at("C7")) == (2600, "white")
    deck.set_removed("card", False)
    assert json.loads(path.read_bytes()) == VERSION_1


def test_a_folder_that_cannot_be_made_is_named(deck):
    deck.folder.touch()
    with pytest.raises(KosumiError, match=r"cannot write the practice deck in .*deck"):
        add(deck, {3: 12})
    assert deck.read() == ({}, [])
