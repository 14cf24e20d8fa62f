"""The settings file, the log and the saved games of an engine that runs unattended."""

from pathlib import Path

import pytest
from helpers import LocalClient, by_play, finished, records_in, refusal, talk

from kosumi import Game
from kosumi.base.log import log
from kosumi.gtp import bot
from kosumi.mcts.settings import never

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_flags_override_the_file_and_its_paths_start_beside_it(tmp_path):
    path = tmp_path / "bot.toml"
    text = 'rules = "aga"\r\nvisits = 7\r\nthreads = 2\r\nsave-games = "games"\r\nponder = true\r\n'
    path.write_text(text, encoding="utf-8-sig")
    settings, spec = bot.configure(path, {"visits": 9, "ponder": None, "threads": None})
    assert (settings.rules, settings.ponder) == ("aga", True)
    assert (spec.settings.visits, spec.settings.threads) == (9, 2)
    assert Path(settings.save_games) == tmp_path.resolve() / "games"


def test_flags_override_the_settings_of_the_files_player(tmp_path):
    (path := tmp_path / "bot.toml").write_text('player = "kosumi:seconds=15"', encoding="utf-8")
    assert bot.configure(path, {"seconds": 1.0})[1].settings.seconds == 1
    assert bot.configure(path, {"seconds": None})[1].settings.seconds == 15


def test_a_level_in_the_file_keeps_its_limit_under_a_looser_flag(tmp_path):
    (path := tmp_path / "bot.toml").write_text('player = "2d"', encoding="utf-8")
    its_own = bot.configure(path, {})[1].settings.visits
    assert bot.configure(path, {"visits": 10**6})[1].settings.visits == its_own
    assert bot.configure(path, {"visits": 2})[1].settings.visits == 2


def test_the_file_may_say_lambda(tmp_path):
    (path := tmp_path / "bot.toml").write_text("lambda = 0.5", encoding="utf-8")
    assert bot.configure(path, {})[1].settings.rollout_weight == 0.5


def test_the_example_is_valid():
    assert bot.configure(EXAMPLES / "bot.toml", {})[0].save_games


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pondr = true", "did you mean ponder"),
        ("visits = 0", "at least 1"),
        ("rules = ", "line 1"),
        ('name = "a\\nb"', "one line"),
    ],
)
def test_a_bad_file_is_refused_at_once(tmp_path, text, cause):
    (tmp_path / "bot.toml").write_text(text + "\n", encoding="utf-8")
    line = refusal("gtp", "--config", tmp_path / "bot.toml")
    assert "bot.toml: " in line
    assert cause in line


def test_games_are_saved_and_the_log_rotates(tmp_path):
    (tmp_path / "bot.toml").write_text('log = "a.log"\nlog_mb = 0.004', encoding="utf-8")
    script = ["boardsize 9;play b E5;clear_board;genmove b;play w A1;clear_board"]
    script += [by_play(finished()), "play w pass;genmove b", *["name"] * 50]
    talk(";".join(script), "--config", tmp_path / "bot.toml", "--save-games", tmp_path / "games")
    games = [next(records_in(path.read_bytes())) for path in (tmp_path / "games").iterdir()]
    assert sorted((len(game.moves), game.result) for game in games) == [(2, ""), (43, "B+1.5")]
    logs = list(tmp_path.glob("a.log*"))
    assert (len(logs), sum(path.stat().st_size for path in logs) <= 0.004 * 2**20) == (5, True)


@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda *_: "E5"])
def test_a_failed_search_is_logged_and_a_legal_move_is_played(monkeypatch, capsys, fault):
    client, logged = LocalClient(ponder=True), []
    monkeypatch.setattr(log, "error", lambda *_, exc_info: logged.append(exc_info))
    monkeypatch.setattr(client.engine._player, "choose", fault)
    monkeypatch.setattr(client.engine._player, "ponder", lambda *_: 1 / 0)
    game = Game(9, black=["E5"], to_play="white")
    game.play(client("boardsize 9;play b E5;genmove w"))
    client.engine.idle(never)
    assert (client("showboard"), str(game).count("O"), len(logged)) == (f"\n{game}", 1, 2)
    assert capsys.readouterr().err.startswith("Failed in the search: ")


def test_a_saved_result_is_that_of_the_game_as_it_last_ended(tmp_path):
    ending = "play w pass;genmove b;final_score"
    script = f"boardsize 9;{by_play(finished())};{ending};undo;undo;komi 10.5;play w pass;genmove b"
    talk(script, "--save-games", tmp_path, "--visits", 20)
    (path,) = tmp_path.iterdir()
    assert next(records_in(path.read_bytes())).result == "W+1.5"


@pytest.mark.parametrize("ending", ["", "play b pass;play w pass;"])
def test_the_next_games_terms_leave_a_saved_game_alone(tmp_path, ending):
    client = LocalClient(save_games=str(tmp_path))
    client(f"boardsize 9;play b E5;genmove w;{ending}komi 0.5;kgs-rules japanese;clear_board")
    (path,) = tmp_path.iterdir()
    record = next(records_in(path.read_bytes()))
    assert (record.komi, record.rules.scoring, bool(record.result)) == (7.5, "area", bool(ending))


def test_a_game_whose_handicap_came_as_moves_is_saved_with_its_result(tmp_path):
    script = "boardsize 9;play b C3;play b G7;genmove w;play b pass;play w pass;clear_board"
    LocalClient(save_games=str(tmp_path))(script)
    (path,) = tmp_path.iterdir()
    record = next(records_in(path.read_bytes()))
    assert (record.handicap, record.outcome.margin is not None) == (2, True)


def test_a_game_that_cannot_be_saved_goes_on(tmp_path, capsys):
    (tmp_path / "file").touch()
    client = LocalClient(save_games=str(tmp_path / "file" / "games"))
    client("boardsize 9;genmove b;clear_board;genmove b")
    assert "Failed in saving the game" in capsys.readouterr().err
