"""Going on with an interrupted match, and never overwriting another."""

import contextlib
import json
import shutil

import pytest

from kosumi import KosumiError
from kosumi.arena.match import Match, MatchSettings
from kosumi.arena.match_folder import MatchFolder
from kosumi.arena.standings import summarise
from kosumi.base.files import locked
from kosumi.nn.model_file import SHIPPED
from kosumi.players.spec import parse_player
from kosumi.workers.pool import LocalWorkers


def play(path, most_games=99, player="random", flags=None, **settings):
    """Play in the folder, and stop as a crash would after so many new games."""
    path.mkdir(exist_ok=True)
    players = [parse_player(player, flags), parse_player("random")]
    match = Match(players, MatchSettings(**{"size": 5, "games": 6, "komi": 0.5} | settings))
    folder = MatchFolder(path)
    folder.resume(match)
    match.new = []

    def save(outcome):
        if len(match.new) == most_games:
            raise InterruptedError
        folder.save_game(outcome)
        match.new.append(outcome.number)

    with contextlib.suppress(InterruptedError):
        match.play(LocalWorkers(1), save)
    return match


def contents(path, pattern="*"):
    return {file.name: file.read_bytes() for file in path.glob(pattern)}


def test_an_interrupted_match_ends_as_an_uninterrupted_one_does(tmp_path):
    whole = play(tmp_path / "whole")
    assert play(tmp_path / "parts", 3).new == [1, 2, 3]
    with (tmp_path / "parts" / "match.jsonl").open("ab") as journal:
        journal.write(b'{"number":4,"pai')
    (tmp_path / "parts" / "game-0002.sgf").unlink()
    assert play(tmp_path / "parts", 2).new == [2, 4]
    resumed = play(tmp_path / "parts")
    assert resumed.new == [5, 6]
    assert contents(tmp_path / "parts", "*.sgf") == contents(tmp_path / "whole", "*.sgf")
    assert summarise(resumed) | {"cpu_seconds": 0} == summarise(whole) | {"cpu_seconds": 0}


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"games": 8}, "games"),
        ({"seed": 1}, "seed"),
        ({"player": "random:seed=2"}, "players"),
        ({"flags": {"visits": 5}}, "visits"),
    ],
)
def test_a_different_match_is_refused_and_changes_nothing(tmp_path, change, name):
    play(tmp_path, 1)
    before = contents(tmp_path)
    with pytest.raises(KosumiError, match=f"another match, which differs in {name}:"):
        play(tmp_path, **change)
    assert contents(tmp_path) == before


def test_a_model_that_has_changed_makes_it_another_match(tmp_path):
    flags = {"model": shutil.copy(SHIPPED, tmp_path / "model.zip")}
    play(tmp_path / "games", 1, flags=flags)
    with flags["model"].open("ab") as file:
        file.write(b"more")
    with pytest.raises(KosumiError, match="differs in models"):
        play(tmp_path / "games", flags=flags)


def test_a_match_that_finished_no_game_leaves_the_folder_free(tmp_path):
    play(tmp_path, 0)
    assert play(tmp_path, games=2).new == [1, 2]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("game-0001.sgf", "(;)", "another match"),
        ("match.json", "{}", "another match"),
        ("match.jsonl", "my notes", "not a match"),
        ("match.jsonl", '{"format": 2, "conditions": {}}\n', "newer kosumi"),
    ],
)
def test_files_that_are_not_this_matchs_are_left_alone(tmp_path, name, text, cause):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(KosumiError, match=cause):
        play(tmp_path)
    assert contents(tmp_path) == {name: text.encode()}


def test_the_command_goes_on_with_its_seed_but_not_beside_another(tmp_path, command):
    play(tmp_path, 3, seed=77)
    flags = ["--size", 5, "--games", 6, "--komi", 0.5, "--parallel", 1, "--json", "--out", tmp_path]
    with locked(tmp_path), pytest.raises(KosumiError, match="another kosumi command"):
        command("match", "random", "random", *flags)
    summary = json.loads(command("match", "random", "random", *flags).out)
    assert (summary["seed"], [game["game"] for game in summary["results"]]) == (77, [*range(1, 7)])
    finished = contents(tmp_path)
    again = command("match", "random", "random", *flags)
    assert (json.loads(again.out), "already finished" in again.err) == (summary, True)
    assert contents(tmp_path) == finished
