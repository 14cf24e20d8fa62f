"""Reviewing files with the shipped model, and going on after a stop."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import BLUNDER, run

from kosumi import KosumiError, SearchSettings
from kosumi.cli.review import review as command
from kosumi.review import batch
from kosumi.review.batch import BatchReview, ReviewFolder, games_to_review
from kosumi.review.deck import Deck

TINY = "(;SZ[5];B[cc];W[{}])"


@pytest.fixture
def review(model, tmp_path):
    """Reviews paths into the folder `out`, and returns how many games failed."""

    def review(*paths, visits=2, out=tmp_path / "out", **options):
        folder, settings = ReviewFolder(out), SearchSettings(seed=1, memory_mb=2)
        entries = games_to_review(paths, folder)
        return BatchReview(folder, model, settings, visits, **options).run(
            entries, lambda game: print(game.report)
        )

    return review


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_lost_group_heads_the_list(review, tmp_path):
    review(write(tmp_path / "a.sgf", BLUNDER), visits=24)
    first = (tmp_path / "out/a-review.html").read_text(encoding="utf-8").split("<section")[1]
    assert all(text in first for text in ("Move 5, Black", "In the game: H9", "Better: F4"))


@pytest.mark.parametrize("step", ["annotated", "report_of"])
def test_a_stopped_batch_goes_on_and_ends_as_an_unbroken_one(review, tmp_path, monkeypatch, step):
    games = write(
        tmp_path / "games/three.sgf", "".join(map(TINY.format, ("bb", "bc", "dd")))
    ).parent
    original, calls = getattr(batch, step), []

    def stop_at_the_second_game(*arguments):
        calls.append(step)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return original(*arguments)

    review(games, out=tmp_path / "unbroken")
    monkeypatch.setattr(batch, step, stop_at_the_second_game)
    with pytest.raises(KeyboardInterrupt):
        review(games, out=games)
    assert review(games, out=games) == 0
    assert len(calls) == 4  # Only the step that was stopped has been done twice.
    (games / "three.sgf").unlink()
    assert contents(games) == contents(tmp_path / "unbroken")
    assert len(contents(games)) == 6


def test_another_game_or_other_settings_get_a_new_name(review, tmp_path, capsys):
    first, second = (write(tmp_path / f"{p}/game.sgf", TINY.format(p)) for p in ("bb", "dd"))
    for _ in range(2):
        review(first, second)
        review(first, komi=0.5)
        review(first, visits=3)
        names = [f"game-review{ending}.html" for ending in ("", "-2", "-3", "-4")]
        assert capsys.readouterr().out.splitlines() == [str(tmp_path / "out" / n) for n in names]
    assert len(contents(tmp_path / "out")) == 8


def test_commands_at_once_neither_overwrite_nor_duplicate_a_review(review, tmp_path):
    points = ("bb", "bc", "dd")
    files = [write(tmp_path / f"{point}/game.sgf", TINY.format(point)) for point in points]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(review, files * 2))
    written = contents(tmp_path / "out")
    records = [data for name, data in written.items() if name.endswith(".sgf")]
    assert (len(written), len(records)) == (6, 3)
    assert all(any(f"W[{point}]".encode() in data for data in records) for point in points)


def test_a_repaired_record_is_reviewed_with_a_warning(review, tmp_path, capsys):
    assert review(write(tmp_path / "cut.sgf", "(;SZ[5];B[cc];W[bb]")) == 0
    assert "Warning: " in capsys.readouterr().err
    assert "Warning: " in (tmp_path / "out/cut-review.html").read_text(encoding="utf-8")


def test_the_command_goes_past_bad_files_and_replaces_nothing(tmp_path):
    files = {"a.sgf": "(;SZ[99])", "b.sgf": BLUNDER, "b-review.sgf": "(;SZ[5])"}
    files |= {"c.sgf": "(;SZ[2])" * 2, "c-1-review.html": "My notes."}
    for name, text in files.items():
        write(tmp_path / name, text)
    done = run("review", tmp_path / "gone.sgf", tmp_path, "--out", tmp_path, "--visits", 4)
    assert done.returncode == 1
    assert all(said in done.stderr for said in ("gone.sgf: no such", "a.sgf: ", "2 of the 6"))
    assert {name: (tmp_path / name).read_text(encoding="utf-8") for name in files} == files
    stems = ["b-review-2", "b-review-review", "c-1-review", "c-1-review-2", "c-2-review"]
    assert sorted(path.stem for path in tmp_path.glob("*.html")) == stems
    assert b"kosumi: Black wins" in (tmp_path / "b-review-2.sgf").read_bytes()


def test_a_problem_is_not_reviewed_as_a_game(review, tmp_path, capsys):
    problem = "(;SZ[19]AB[ac][bc][cc][dc][ec][eb][ea]AW[ab][bb][cb][db][da];B[ba]C[Correct])"
    assert review(write(tmp_path / "problem.sgf", problem)) == 0
    assert "is a problem" in capsys.readouterr().err
    assert contents(tmp_path / "out") == {}


def test_a_players_games_get_an_index_and_figures_and_fill_the_deck(tmp_path, capsys):
    games = write(tmp_path / "games/a.sgf", BLUNDER).parent
    write(games / "b.sgf", TINY.format("bb"))
    options = {"out": tmp_path / "out", "visits": 24, "threads": 1, "seed": 1, "player": "ANN"}
    command([games], **options, json=True, deck=tmp_path / "deck")
    said = capsys.readouterr()
    figures, index = json.loads(said.out), tmp_path / "out/ANN-index.html"
    assert [Path(each["report"]).exists() for each in figures["games"]] == [True, True]
    assert figures["games"][0]["findings"][0]["number"] == 5
    assert (figures["player"]["index"], len(figures["player"]["games"])) == (str(index), 1)
    assert 'href="a-review.html#move-5"' in index.read_text(encoding="utf-8")
    (card,) = Deck(tmp_path / "deck").read()[0].values()
    assert (card.mistake.number, "practice deck: 1" in said.err) == (5, True)

    command([games], **options, no_deck=True)  # The same index is not written twice.
    assert capsys.readouterr().out.splitlines()[-1] == str(index)
    index.write_text("My notes.", encoding="utf-8")
    command([games], **options, no_deck=True)
    assert capsys.readouterr().out.endswith("ANN-index-2.html\n")
    assert index.read_text(encoding="utf-8") == "My notes."


def test_an_unknown_player_is_refused_before_any_work(tmp_path):
    with pytest.raises(KosumiError, match="called 'Anne': the commonest names are Ann, Bo"):
        command([write(tmp_path / "a.sgf", BLUNDER)], out=tmp_path / "out", player="Anne")
    assert not (tmp_path / "out").exists()


def test_the_installed_judge_is_the_default_and_a_named_model_overrules_it(tmp_path, monkeypatch):
    def refuse(settings):
        raise KosumiError(f"the judge is {settings.model}")

    monkeypatch.setenv("KOSUMI_MODELS_DIR", str(write(tmp_path / "b10c128.bin.gz", "").parent))
    monkeypatch.setattr("kosumi.players.registry.model_for", refuse)
    game = write(tmp_path / "a.sgf", BLUNDER)
    for options, judge in [({}, "b10c128"), ({"model": Path("shipped")}, "shipped")]:
        with pytest.raises(KosumiError, match=f"the judge is {judge}"):
            command([game], out=tmp_path / "out", **options)


def test_with_nothing_to_review_the_command_makes_no_folder(tmp_path):
    gone = [tmp_path / name for name in ("a.sgf", "b.sgf")]
    done = run("review", *gone, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert all(f"{path}: no such" in done.stderr for path in gone)
    assert not (tmp_path / "out").exists()
