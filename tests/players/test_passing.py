"""When the engine passes."""

import dataclasses

import pytest
from helpers import finished, played

from kosumi import Game, SearchSettings
from kosumi.game.game import after_move
from kosumi.mcts.search import Search
from kosumi.nn.backends.stub import StubEvaluator
from kosumi.players.levels import LEVELS
from kosumi.players.passing import move_or_pass
from kosumi.players.registry import make_player
from kosumi.players.spec import parse_player
from kosumi.scoring.dead_stones import score_position


def choice(game, player="kosumi:visits=200,resign_below=0"):
    return make_player(parse_player(player, {"seed": 1})).choose(game)


def wanting(model, game, move, **figures):
    """Return the result of a search that has settled on `move`, and that search."""
    search = Search(model, SearchSettings(seed=1))
    result = search.run(game, 1)
    others = [each for each in result.moves if each.move != move]
    (best,) = set(result.moves) - set(others)
    best = dataclasses.replace(best, **{"visits": 100} | figures)
    return dataclasses.replace(result, best_move=move, moves=(best, *others)), search


def after_a_pass(**options):
    game = finished(to_play="white", **options)
    game.play("pass")
    return game


@pytest.mark.parametrize("player", ["kosumi:visits=200", "policy", "rollouts:visits=2000"])
@pytest.mark.parametrize("rules", ["chinese", "japanese"])
@pytest.mark.parametrize("dead", [[], [("white", "C2")]])
def test_it_passes_back_when_the_game_is_over(player, rules, dead):
    game = finished(add=dead, rules=rules, to_play="white")
    game.play("pass")
    assert choice(game, player) == "pass"


def test_it_passes_first_when_nothing_is_left():
    assert choice(finished()) == choice(finished(to_play="white")) == "pass"


@pytest.mark.parametrize("komi", [0.5, 30.5])
def test_it_takes_the_last_point_however_the_game_stands(komi):
    assert choice(finished(remove=["E1"], komi=komi)) == "E1"


@pytest.mark.parametrize("moves", ["pass", "E5 pass", "E5 C3 G3 pass", "E5 pass pass"])
def test_an_early_pass_does_not_end_the_game(moves):
    assert choice(played(moves)) != "pass"


@pytest.mark.parametrize("size", [2, 5, 9])
def test_a_game_against_itself_ends_with_the_groups_alive(model, size):
    game, player = Game(size), make_player(parse_player("kosumi:visits=30,resign_below=0,seed=1"))
    while not game.is_over:
        game.play(player.choose(game))
        assert len(game.moves) < 80 + size * size  # Captures on 2x2 go round and round.
    assert size == 2 or score_position(game, model).alive


@pytest.mark.parametrize(("komi", "expected"), [(9.5, "G2"), (8.5, "pass")])
def test_a_search_that_has_found_a_win_plays_on_only_if_passing_loses(model, komi, expected):
    game = after_a_pass(komi=komi)
    assert move_or_pass(game, *wanting(model, game, "G2", least_win_rate=0.8, lead=9)) == expected
    assert move_or_pass(game, *wanting(model, game, "G2", least_win_rate=0.2, lead=9)) == "pass"


@pytest.mark.parametrize(("gain", "expected"), [(0.5, "E1"), (30, "C2")])
def test_a_defence_goes_before_a_dame_only_if_the_search_saw_a_threat(model, gain, expected):
    game = finished(add=[("black", "D1")], remove=["E1"], rules="japanese")
    after_dame = -Search(model, SearchSettings(seed=1)).run(after_move(game, "E1"), 48).lead
    assert move_or_pass(game, *wanting(model, game, "C2", lead=after_dame + gain)) == expected


class EvenJudge(StubEvaluator):
    """A strong network that knows who owns what, and finds every position even."""

    capabilities = StubEvaluator.capabilities._replace(is_strong_judge=True)

    def __init__(self, inner):
        self.inner, self.encoder = inner, inner.encoder

    def evaluate(self, inputs, rows, policy=True, value=True):
        outputs = self.inner.evaluate(inputs, rows)
        return outputs._replace(value=0 * outputs.value)


@pytest.mark.parametrize(
    ("win_rate", "lead", "expected"), [(0.5, 0.3, "E1"), (0.6, 0.3, "C2"), (0.5, 1.0, "C2")]
)
def test_a_strong_network_gives_up_neither_chances_nor_a_point_to_the_count(
    model, win_rate, lead, expected
):
    game = finished(add=[("black", "D1")], remove=["E1"])
    judge = model.with_evaluator(EvenJudge(model.evaluator))
    assert move_or_pass(game, *wanting(judge, game, "C2", win_rate=win_rate, lead=lead)) == expected


@pytest.mark.parametrize("level", list(LEVELS)[:-1])
@pytest.mark.parametrize("rules", ["chinese", "japanese"])
def test_every_level_accepts_a_pass_on_a_finished_board_and_on_no_other(level, rules):
    lost = after_a_pass(add=[("white", "C2"), ("black", "D1")], remove=["E1"], rules=rules, komi=30)
    assert choice(lost, f"{level}:resign_below=0") == "pass"
    assert choice(played("E5 C3 G4 pass", rules=rules), level) != "pass"


def test_it_ends_a_game_that_it_wins_by_half_a_point_whatever_the_search_wants(model):
    game = after_a_pass(rules="japanese", komi=7.5)
    assert move_or_pass(game, *wanting(model, game, "C2", least_win_rate=0.9, lead=20)) == "pass"


def test_it_takes_a_dame_after_a_pass_if_that_wins():
    game = after_a_pass(add=[("black", "D1")], remove=["E1"], komi=8.5)
    assert choice(game, "25k") == "E1"


def test_a_gap_in_the_opponents_border_does_not_win_the_game_by_a_pass():
    game = after_a_pass(remove=["F1"], komi=10.5)
    assert choice(game, "25k") != "pass"


def test_a_third_pass_ends_a_game_that_is_decided(model):
    game, answers = finished(to_play="white", komi=30), []
    for point in ("C2", "C3", "C4"):
        game.play("pass")
        answers.append(move_or_pass(game, *wanting(model, game, point, least_win_rate=0.8)))
        game.play(point)
    assert answers == ["C2", "C3", "pass"]


def test_where_dead_stones_must_be_captured_it_does_so_before_it_passes():
    game = after_a_pass(add=[("white", "C2")], rules="tromp-taylor")
    while (move := choice(game, "kosumi:visits=20,resign_below=0")) != "pass":
        game.play(move)
        game.play("pass")
        assert len(game.moves) < 12
    assert (game.stone_at("C2"), game.score()) == (None, 1.5)


def test_a_player_that_does_not_search_may_answer_an_invasion_but_nothing_else(model):
    for last_move, expected in (("C2", "D2"), ("J1", "pass")):
        game = finished(to_play="white", rules="japanese")
        game.play(last_move)
        assert move_or_pass(game, *wanting(model, game, "D2", visits=0)) == expected
