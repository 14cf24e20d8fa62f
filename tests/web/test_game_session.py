"""A game against the engine, without a server or a browser."""

import pytest
from helpers import FINISHED, played
from review.scripted_judge import BEST, ScriptedJudge
from sgfmill import sgf

from kosumi import Game, KosumiError
from kosumi.game.clock import TimeControl
from kosumi.mcts.settings import never
from kosumi.web.clocks import GameClocks
from kosumi.web.collection import Collection, first_entry
from kosumi.web.game_session import GameSession
from kosumi.web.game_state import GameSettings
from kosumi.web.next_game import next_game
from kosumi.web.study_session import StudySession

# After 24 moves, this game is one big fight. After all 60 it still looks like one, but every white
# stone is dead: KataGo's b28 network gives Black the whole board even if Black passes.
FIGHT = (
    "E5 G5 C6 C4 D3 B3 G6 H5 F6 G8 G3 H3 H2 F3 F2 D5 D6 F4 H6 E4 D4 C2 C5 G4 E2 G2 G1 G3 D2 J6 "
    "H7 J7 J8 H8 J5 J6 C3 J3 F1 F5 E7 E8 D8 F7 J7 J4 H1 J2 J6 B5 B6 B8 C8 B7 A6 G7 H9 A7 C7 A5"
)


def settle(session):
    while session.think(never):
        pass
    return session.view()


def test_a_correction_takes_a_group_and_is_saved(context, model):
    session = GameSession(context, GameSettings(level="25k"))
    stones = Game.from_diagram(FINISHED).setup
    for colour, point in [*stones, ("white", "C2"), ("white", "D3"), ("white", "C8")]:
        session._game.play(point, colour)
    session._game.play("pass")
    session._game.play("pass")
    assert (set(settle(session)["score"]["dead"]), session.view()["result"]) == (
        {"C2", "D3", "C8"},
        "B+1.5",
    )
    session.do_toggle_dead("C2")
    assert settle(GameSession.from_saved(context, first_entry(session.saved(), "game.sgf")))[
        "score"
    ]["dead"] == ["C8"]
    session.do_toggle_dead("D3", one_chain=True)
    assert set(session.view()["score"]["dead"]) == {"C8", "D3"}


def test_byo_yomi_counts_down_and_outlasts_a_reload():
    control, now = TimeControl(main=60, period=20, periods=3), 0
    clocks = GameClocks(control, lambda: now)
    clocks.run_for("black")
    now = 85
    assert clocks.times_left() == {"black": "0:15 (2 periods)", "white": "1:00 + 3×20 s"}  # noqa: RUF001
    state, now = clocks.state(), 5000
    clocks = GameClocks(control, lambda: now, state)
    clocks.charge_move("black")
    clocks.run_for("black")
    assert clocks.times_left()["black"] == "0:20 (2 periods)"
    now += 41
    assert (clocks.has_run_out("black"), clocks.has_run_out("white")) == (True, False)


def test_a_player_loses_on_time_and_may_play_on_with_no_clock(fake_time, context):
    session = GameSession(context, GameSettings(level="25k", main=30))
    settle(session)
    fake_time.wait(31, context)
    session.do_play("E5")
    assert (settle(session)["result"], session.view()["number"]) == ("W+T", 0)
    session.do_undo()
    session.do_play("E5")
    assert settle(session)["number"] == 2
    assert (
        GameSession.from_saved(context, first_entry(session.saved(), "game.sgf")).view()["clocks"]
        is None
    )


def test_undo_takes_back_the_increment(fake_time, context):
    session = GameSession(context, GameSettings(level="25k", main=60, increment=20))
    settle(session)
    fake_time.wait(5, context)
    session.do_play("E5")
    assert settle(session)["clocks"] == {"black": "1:15", "white": "1:20"}
    session.do_undo()
    assert settle(session)["clocks"] == {"black": "0:55", "white": "1:00"}


@pytest.mark.parametrize(
    "record",
    [
        "KM[3]RU[Japanese];B[cc];W[gg]",
        "HA[2];W[ee]",
        "AB[aa][bb]AW[cc]PL[W]",
        "PL[W]",
        ";B[cc];B[gg]",
        ";B[ba];W[aa];B[ab];AW[gg]",
    ],
)
def test_a_game_goes_on_from_a_study_and_undo_stops_there(context, record):
    study = StudySession(context, Collection(f"(;SZ[9]{record})".encode(), "game.sgf"))
    study.do_step(9)
    session = GameSession(context, GameSettings(level="25k", colour=study.game.to_play), study.game)
    for _ in range(2):
        for key in ("points", "to_play", "komi", "rules", "handicap", "captures"):
            assert session.view()[key] == study.view()[key]
        assert not session.view()["can_undo"]
        session = GameSession.from_saved(context, first_entry(session.saved(), "game.sgf"))
        session.do_play("B5")
        assert settle(session)["number"] == len(study.game.moves) + 2
        session = GameSession.from_saved(context, first_entry(session.saved(), "game.sgf"))
        session.do_undo()


def test_the_clock_stops_while_the_connection_is_down(fake_time, context):
    session = GameSession(context, GameSettings(level="25k", main=30))
    settle(session)
    fake_time.sleep(600)
    assert (settle(session)["result"], session.view()["clocks"]["black"]) == ("", "0:28")
    context.connection.receive("")
    fake_time.wait(8, context)
    assert settle(session)["clocks"]["black"] == "0:20"


def test_the_open_points_are_shown_when_the_engine_plays_on_after_a_pass(context, model):
    game = Game.from_diagram(
        """
        . . . X O . . . .
        . . . X O . . . .
        . . . X O . . . .
        . . . X O . . . .
        . . . X O . . . .
        . . . X O . . . .
        . . . X O . . . .
        . . . . . . . . .
        . . . . . . . . .
        """
    )
    session = GameSession(context, GameSettings(level="25k"), game)
    session.do_play("pass")
    view = settle(session)
    assert (view["is_over"], view["last"] in view["open_points"]) == (False, False)
    assert {"D1", "D2", "E1", "E2"} & set(view["open_points"])
    session.do_play("A9")
    assert settle(session)["open_points"] is None


@pytest.mark.parametrize(
    ("length", "ending", "should_pass"), [(24, [], False), (25, ["pass"], False), (60, [], True)]
)
def test_a_hint_is_a_pass_only_once_the_fights_are_settled(
    context, model, monkeypatch, length, ending, should_pass
):
    run = context.search.run
    monkeypatch.setattr(  # Visits in place of seconds make the search repeatable.
        context.search, "run", lambda game, visits=None, *_, **__: run(game, visits or 300)
    )
    game = played(" ".join(FIGHT.split()[:length] + ending))
    session = GameSession(context, GameSettings(level="25k"), game)
    session.do_hint()
    assert settle(session)["hint"] in game.legal_moves()
    assert (session.view()["hint"] == "pass") == should_pass


def test_a_saved_games_komi_is_not_taken_for_a_servers_habit(context):
    saved = GameSession(context, GameSettings(level="25k", komi=3.75)).saved()
    entry = first_entry(saved, "game.sgf")
    entry.tree.sequence[0].pop("AP", None)  # The first release did not name itself.
    assert GameSession.from_saved(context, entry).view()["komi"] == 3.75


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 2', '"format": 3', "newer kosumi"),
        ('"format": 2', '"format" 2', "KSG property is damaged"),
        ('"given_moves": 0', '"given_moves": "x"', "given_moves"),
        ('"is_dead": {}', '"is_dead": {"A1": true}', "no stone on A1"),
    ],
)
def test_a_newer_or_damaged_game_is_refused_by_name(context, old, new, cause):
    saved = GameSession(context, GameSettings(level="25k")).saved().decode().replace(old, new)
    with pytest.raises(KosumiError, match=f"game.sgf: .*{cause}"):
        GameSession.from_saved(context, first_entry(saved.encode(), "game.sgf"))


def test_the_clock_stops_behind_a_dialog(fake_time, context):
    session = GameSession(context, GameSettings(level="25k", main=30))
    settle(session)
    for is_covered, seconds in [(False, 4), (True, 100), (True, 100), (False, 6)]:
        session.do_cover(is_covered)
        fake_time.wait(seconds, context)
    assert (settle(session)["result"], session.view()["clocks"]["black"]) == ("", "0:20")


@pytest.mark.parametrize(
    ("clock", "main", "overtime"),
    [
        ({}, None, None),
        ({"main": 600}, 600, None),
        ({"main": 300, "increment": 10}, 300, "10 fischer"),
        ({"period": 30, "periods": 5}, 0, "5x30 byo-yomi"),
    ],
)
def test_the_record_names_its_time_control(context, clock, main, overtime):
    text = GameSession(context, GameSettings(level="25k", **clock)).exported()
    root = sgf.Sgf_game.from_bytes(text).get_root()
    assert [root.get(key) if root.has_property(key) else None for key in ("TM", "OT")] == [
        main,
        overtime,
    ]


@pytest.mark.parametrize(
    ("level", "colour", "handicap", "has_won", "expected"),
    [
        ("25k", "black", 0, True, ("17k", "black", 0)),
        ("13k", "white", 0, False, ("17k", "white", 0)),
        ("13k", "black", 4, True, ("13k", "black", 3)),
        ("13k", "black", 2, True, ("13k", "black", 0)),
        ("13k", "white", 4, True, ("8k", "white", 4)),
        ("30k", "white", 3, False, ("30k", "black", 2)),
        ("30k", "black", 2, False, ("30k", "black", 3)),
        ("30k", "black", 5, False, None),
        ("6d", "black", 0, True, ("full", "black", 0)),
        ("full", "black", 0, True, None),
        ("alphabeta", "black", 0, True, None),
    ],
)
def test_the_next_game_is_one_step_harder_or_easier(level, colour, handicap, has_won, expected):
    fields = next_game(GameSettings(level=level, colour=colour, handicap=handicap), has_won)
    assert (fields and (fields["level"], fields["colour"], fields["handicap"])) == expected


def test_a_teaching_game_waits_after_a_blunder_with_the_clocks_stopped(fake_time, context):
    context.review_judge = ScriptedJudge({}, is_strong=True, points={"A1": 20, "B2": 3})
    settings = GameSettings(size=19, level="25k", main=30, is_teaching=True)
    (session := GameSession(context, settings)).do_play("A1")
    assert (settle(session)["blunder"]["better"][0], session.view()["number"]) == (BEST, 1)
    fake_time.wait(100, context)
    session = GameSession.from_saved(context, first_entry(session.saved(), "game.sgf"))
    assert settle(session)["blunder"]["points_lost"] == 20
    assert session.view()["clocks"] == {"black": "0:30", "white": "0:30"}

    session.do_undo()
    assert (settle(session)["blunder"], session.view()["number"]) == (None, 0)
    session.do_play("B2")
    assert (settle(session)["blunder"], session.view()["number"]) == (None, 2)
    session.do_play("A1")
    assert settle(session)["blunder"]
    session.do_keep_move()
    assert (settle(session)["blunder"], session.view()["number"]) == (None, 4)


def test_an_ordinary_game_gives_no_warning(context):
    context.review_judge = ScriptedJudge({}, is_strong=True, points={"A1": 20})
    (session := GameSession(context, GameSettings(size=19, level="25k"))).do_play("A1")
    assert (settle(session)["blunder"], session.view()["number"]) == (None, 2)
