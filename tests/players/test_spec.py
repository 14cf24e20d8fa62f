"""Naming players, and refusing the settings that they do not use."""

import dataclasses
import re
from pathlib import Path

import pytest
from helpers import refusal

from kosumi import KosumiError, Rules, SearchSettings
from kosumi.base.settings import change
from kosumi.gtp.bot import configure
from kosumi.mcts.network_defaults import DEFAULTS
from kosumi.mcts.settings import UctSettings
from kosumi.players.applicable_settings import SETTINGS_BY_METHOD
from kosumi.players.spec import CLASSIC, PlayerSettings, parse_player, with_settings

ROOT = Path(__file__).parents[2]


def test_a_players_own_settings_override_the_flags():
    spec = parse_player("kosumi:lambda=0.5,visits=9,cache=off", {"seconds": 2, "threads": 3}, True)
    settings = spec.settings
    assert (settings.rollout_weight, settings.visits, settings.cache) == (0.5, 9, False)
    assert (settings.seconds, settings.threads) == (None, 3)
    assert parse_player("kosumi:visits=9", {"seconds": 2}).settings.seconds == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("leela", "unknown player"),
        ("kosumi:visit=1", "did you mean visits"),
        ("kosumi:visits=many", "visits must be a whole number"),
        ("kosumi:seconds=nan", "seconds must be at least 0"),
        ("kosumi:visits", "key=value"),
        ("gtp:", "missing"),
        ("gtp:no-such-engine --mode gtp", "no such program"),
    ],
)
def test_a_bad_player_is_refused(text, cause):
    with pytest.raises(KosumiError, match=cause):
        parse_player(text)


@pytest.mark.parametrize(
    ("text", "taken"),
    [
        ("kosumi:temperature=1", "c_puct"),
        ("kosumi:temperature=0", "c_puct"),
        ("kosumi:depth=4", "visits"),
        ("kosumi:trees=4", "threads"),
        ("3d:choices=3", "visits"),
        ("random:c_puct=3", "seed"),
        ("random:selection=uct", "seed"),
        ("policy:visits=100", "temperature"),
        ("13k:seconds=1", "choices"),
        ("alphabeta:visits=100", "depth"),
        ("rave:c_puct=2", "exploration"),
        ("rave:threads=2", "trees"),
        ("gnugo:visits=5", "level"),
    ],
)
def test_another_players_setting_is_refused_with_a_list_of_its_own(text, taken):
    player, setting = re.split("[:=]", text)[:2]
    with pytest.raises(KosumiError, match=f"{player} has no setting '{setting}'") as refused:
        parse_player(text)
    listed = str(refused.value).split("It takes ")[1].split(", ")
    assert taken in listed
    assert setting not in listed


@pytest.mark.parametrize(
    ("text", "switch"),
    [
        ("kosumi:rollouts=uniform", "lambda=0.5"),
        ("montecarlo:last_good_reply=0.2", "rollouts=learned"),
        ("rollouts:prior_temperature=2", "priors=network"),
        ("rollouts:symmetry=all", "lambda=0.5"),
        ("policy:choices=3", "temperature=1"),
        ("rave:alpha=0.3", "sharing=amaf"),
        ("uct:equivalence=50", "sharing=rave"),
        ("uct:first_moves=5", "sharing=amaf"),
        ("rave:filters=mine.npz", "guides=shape"),
        ("random:book_games=1", "book=book.npz"),
        ("kosumi:workers=2", "ray=auto"),
    ],
)
def test_a_setting_is_refused_while_another_switches_it_off(text, switch):
    with pytest.raises(KosumiError, match=f"{re.split('[:=]', text)[1]} has no effect"):
        parse_player(text)
    player = text.partition(":")[0]
    assert parse_player(f"{text},{switch}").settings != parse_player(f"{player}:{switch}").settings


def test_a_classic_player_that_selects_by_puct_takes_its_settings():
    assert parse_player("uct:selection=puct,c_puct=2").settings.c_puct == 2
    with pytest.raises(KosumiError, match="no setting 'exploration'"):
        parse_player("uct:selection=puct,exploration=2")


def test_every_setting_is_taken_by_some_player():
    taken = {name for names in SETTINGS_BY_METHOD.values() for name in names}
    assert taken - {"level"} == names_of(PlayerSettings)


def test_shared_flags_reach_only_the_players_of_a_match_that_use_them():
    flags = {"visits": 50, "seconds": 2, "threads": 3}
    names = ("kosumi", "rave", "alphabeta", "random")
    settings = (parse_player(name, flags, in_match=True).settings for name in names)
    assert [(each.visits, each.seconds, each.threads) for each in settings] == [
        (50, 2, 3),
        (50, 2, 1),
        (None, 2, 1),
        (None, None, 1),
    ]


def test_a_bots_file_may_set_only_what_its_player_takes(tmp_path):
    (path := tmp_path / "bot.toml").write_text('guides = "shape"', encoding="utf-8")
    assert configure(path, {"player": "rave"})[1].settings.guides == "shape"
    with pytest.raises(KosumiError, match=r"bot\.toml: kosumi has no setting 'guides'"):
        configure(path, {})


@pytest.mark.parametrize("player", ["kosumi", "policy", "10k", *CLASSIC])
def test_the_example_file_suits_every_player(player):
    assert configure(ROOT / "examples" / "bot.toml", {"player": player})[1].label == player


def test_the_command_line_refuses_in_one_line():
    assert "It takes book, book_corners, book_games, seed" in refusal(
        "match", "kosumi", "random:c_puct=3"
    )


def test_a_models_path_is_a_player(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mine", "rave"):
        (tmp_path / name).touch()
    for path in ("mine", str(tmp_path / "mine"), "runs/model.zip"):
        spec = parse_player(with_settings(path, {"visits": 7}), {"model": "other.zip"})
        assert (spec.kind, spec.settings.model, spec.settings.visits) == ("kosumi", path, 7)
    assert parse_player("rave").settings.model is None
    assert "absent.zip: no such model file" in refusal("match", "absent.zip", "random")


def test_gnu_go_is_a_player_that_follows_the_rules(gnugo):
    command = parse_player("gnugo:level=3", rules=Rules.named("japanese")).command
    assert "--mode gtp --level 3 --japanese-rules --simple-ko" in " ".join(command)
    assert {"--chinese-rules", "--positional-superko"} < {*parse_player("gnugo").command}


def names_of(settings):
    return {field.name for field in dataclasses.fields(settings)}


def table_under(heading):
    """The rows of the first table after a heading of docs/search.md, as lists of cells."""
    text = (ROOT / "docs" / "search.md").read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    rows = re.search(r"^\|.*?\n\n", text, re.DOTALL | re.MULTILINE)[0].strip().splitlines()[2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def quoted(cell):
    return re.findall("`(.*?)`", cell)


def test_the_manual_gives_every_setting_with_its_default():
    search, player = table_under("Settings"), table_under("Settings of a player")
    classic = names_of(UctSettings) | {"selection", "depth"}
    assert {quoted(row[0])[0] for row in search} == names_of(SearchSettings)
    others = names_of(PlayerSettings) - names_of(SearchSettings) - classic
    assert {quoted(row[0])[0] for row in player} == others
    alphago = parse_player("alphago").settings
    for name, default, papers, _ in search + player:
        name = quoted(name)[0]
        for settings, cell in ((PlayerSettings(), default), (alphago, papers or default)):
            assert change(settings, {name: cell.strip("`")}) == settings, name


def test_the_manual_gives_the_settings_that_each_kind_of_network_brings():
    rows = table_under("Settings that the network brings")
    for (_, *cells), defaults in zip(rows, DEFAULTS.values(), strict=True):
        told = dict(zip(defaults, (cell.strip("`") for cell in cells), strict=True))
        assert change(PlayerSettings(), told) == PlayerSettings(**defaults)


def test_the_manual_says_which_player_takes_which_setting():
    rows = table_under("Which player takes which setting")
    for column, method in enumerate(["puct", "policy", "uct", "alphabeta", "random"], 1):
        listed = {name for row in rows if row[column] for name in quoted(row[0])}
        assert listed == {*SETTINGS_BY_METHOD[method]}, method
