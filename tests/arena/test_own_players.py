"""Matches from Python, the user's own players, and the PettingZoo environment."""

import json
import sys

import numpy as np
import pytest
from helpers import run
from pettingzoo.test import api_test

from kosumi import Engine, IllegalMoveError, KosumiError, ModelError, Rules, env, match
from kosumi.players.spec import parse_player

PLAYERS = """
import numpy as np
import kosumi

print("Loading.")

def quitter(game):
    return "resign"

def even(games):
    return np.ones((len(games), 26)), np.zeros(len(games))

engine = kosumi.Engine(evaluator=even)
"""


def passer(game):
    game.play("pass")  # This must not reach the real game.
    return "pass"


def test_a_function_plays_and_the_result_has_the_games():
    rules = Rules(suicide=True, dead_stones="captured")
    result = match(passer, passer, size=5, games=3, opening_moves=0, rules=rules)
    assert (result.wins, result.losses, result.draws, result.forfeits) == (1, 2, 0, 0)
    assert result.elo_95[0] < result.elo == pytest.approx(-120.4, abs=0.1)
    assert [game.info["PB"] for game in result.games] == ["passer 1", "passer 2", "passer 1"]
    assert {(g.result, len(g.moves), g.rules) for g in result.games} == {("W+7.5", 2, rules)}
    assert "Won 1, lost 2" in str(result)


def test_an_engine_gets_the_visits_and_keeps_its_own_tree():
    calls = []

    def even(games):
        calls.append(len(games))
        return np.ones((len(games), 26)), np.zeros(len(games))

    def quitter(game):
        return "resign"

    engine = Engine(evaluator=even)
    result = match(engine, quitter, size=5, games=2, visits=7, opening_moves=0)
    assert (result.wins, 4 < sum(calls) <= 7) == (2, True)  # A finished game is judged once.
    start, _ = next(result.games[0].replay())
    assert engine.step(start).visits == 1


def test_an_evaluator_decides_when_to_pass_but_fills_no_eye():
    def never_pass(games):
        return np.tile([1] * 25 + [0], (len(games), 1)), np.zeros(len(games))

    def centre(game):
        return "C3" if game.is_legal("C3") and len(game.moves) < 2 else "pass"

    (game,) = match(centre, Engine(evaluator=never_pass), size=5, games=1, visits=1).games
    assert (game.result, game.is_over) == ("W+32.5", True)
    assert np.count_nonzero(np.asarray(game) == 0) >= 2


@pytest.mark.parametrize(("move", "cause"), [("Z9", "not on a 5x5"), (12, "returned 12")])
def test_a_bad_move_forfeits_and_says_why(capsys, move, cause):
    result = match(lambda game: move, "random", size=5, games=2, opening_moves=0)
    assert (result.losses, result.forfeits) == (2, 2)
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("player", "options", "error", "cause"),
    [
        (lambda game: 1 / 0, {}, ZeroDivisionError, "division"),
        (None, {}, KosumiError, "a name, an Engine, or a function"),
        (Engine, {}, KosumiError, "must be an Engine, or a function"),
        ("randon", {}, KosumiError, "unknown player"),
        (passer, {"visits": 0}, KosumiError, "visits"),
        (passer, {"games": 0}, KosumiError, "games"),
    ],
)
def test_a_fault_ends_the_match(player, options, error, cause):
    with pytest.raises(error, match=cause):
        match(player, "random", size=5, opening_moves=0, **options)


def test_a_wrong_evaluator_is_an_error_and_not_a_lost_match():
    with pytest.raises(ModelError, match="shape"):
        match(Engine(evaluator=lambda games: ([1], [0])), "random", size=5, opening_moves=0)


def test_a_file_plays_on_the_command_line_until_it_is_changed(tmp_path, command):
    (file := tmp_path / "my players.py").write_text(PLAYERS, encoding="utf-8")
    players = f"{file}:engine:visits=3", f"{file}:quitter"
    flags = "--size", 5, "--games", 2, "--parallel", 1, "--json", "--out", tmp_path / "games"
    summary = json.loads(command("match", *players, *flags).out)
    assert (summary["wins"], summary["limits"][0]["visits"]) == (2, 3)
    file.write_text(PLAYERS.replace("resign", "pass"), encoding="utf-8")
    with pytest.raises(KosumiError, match="differs in code"):
        command("match", *players, *flags)


def test_a_file_can_be_a_gtp_engine(tmp_path):
    (file := tmp_path / "corner.py").write_text("move = lambda game: 'A1'", encoding="utf-8")
    assert "= A1" in run("gtp", "--player", f"{file}:move", text="genmove b\n").stdout


@pytest.mark.parametrize(
    ("code", "ending", "cause"),
    [
        ("", "x.py:play", "no such file"),
        ("", "", "name its function"),
        ("", ":play", "defines nothing called 'play'"),
        ("play = 3", ":play", "must be an Engine, or a function"),
        ("\nimport numpi", ":play", "line 2: ModuleNotFoundError"),
        ("def play(", ":play", "SyntaxError.*line 1"),
        ("play = len", ":play:c_puct=2", "no setting 'c_puct'"),
        ("play = len", ":play:visits=2", "only an Engine takes settings"),
    ],
)
def test_a_bad_file_is_refused_before_any_game(tmp_path, code, ending, cause):
    (file := tmp_path / "a.py").write_text(code, encoding="utf-8")
    with pytest.raises(KosumiError, match=cause):
        match(f"{file}{ending}", "random", size=5)


def test_a_gtp_command_may_end_in_a_python_file():
    assert parse_player(f'gtp:"{sys.executable}" bot.py').command[-1] == "bot.py"


@pytest.mark.filterwarnings("ignore::UserWarning")  # Its advice is against any dictionary.
@pytest.mark.parametrize("encoder", ["alphago-zero", "kosumi-2"])
def test_the_environment_passes_pettingzoos_own_test(encoder):
    api_test(env(size=5, encoder=encoder, render_mode="ansi"), num_cycles=100)


def test_the_environment_masks_moves_and_rewards_the_winner():
    go = env(size=3)
    go.reset()
    go.step(4)
    with pytest.raises(IllegalMoveError):
        go.step(np.int64(4))
    white, black = go.observe("white_0"), go.observe("black_0")
    assert (white["action_mask"].tolist(), black["action_mask"].any()) == (
        [1] * 4 + [0] + [1] * 5,
        0,
    )
    assert (
        white["observation"][1, 1, :2].tolist()
        == [0, 1]
        == black["observation"][1, 1, 1::-1].tolist()
    )
    go.step(9)
    go.step(9)
    rewards = {}
    for agent in go.agent_iter():
        rewards[agent] = go.last()[1]
        go.step(None)
    assert (rewards, go.game.result) == ({"black_0": 1, "white_0": -1}, "B+1.5")


def test_the_environment_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(KosumiError, match=r"\[env\] extra"):
        env(size=5)
