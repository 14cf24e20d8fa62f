"""The board's server, with no browser."""

import base64
import contextlib
import http.client
import json
import random
import socket
import time

import pytest
from helpers import FINISHED, refusal, serving, tree_of
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from kosumi import Game, KosumiError
from kosumi.game.clock import TimeControl
from kosumi.mcts.settings import never
from kosumi.players.spec import PlayerSettings
from kosumi.web import timer
from kosumi.web.contest import Choices, Contest
from kosumi.web.messages import obey
from kosumi.web.room import Desk
from kosumi.web.study import Study


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data") / "games") as server:
        yield server


@pytest.fixture
def desk(model):
    return Desk(model, PlayerSettings(), lambda message: json.dumps(message, allow_nan=False))


@pytest.fixture
def now(monkeypatch):
    """The clocks' time, to be moved on by hand."""
    seconds = [0.0]
    monkeypatch.setattr(timer, "time", type("Time", (), {"monotonic": lambda: seconds[0]}))
    return seconds


def status(server, path, **headers):
    link = http.client.HTTPConnection("127.0.0.1", server.port)
    link.request("GET", path, headers=headers)
    return link.getresponse().status


@contextlib.contextmanager
def tab(server, **options):
    address = f"ws://127.0.0.1:{server.port}/link"
    with connect(address, proxy=None, max_size=None, ping_interval=None, **options) as link:
        hear(link, "ready")
        yield link


def hear(link, field):
    while field not in (message := json.loads(link.recv(timeout=300))):
        pass
    return message[field]


def settle(room):
    while room.think(never):
        pass
    return room.view()


def test_only_the_pages_own_files_are_served_and_only_at_its_own_address(server):
    assert status(server, "/") == status(server, "/main.js", Host=f"localhost:{server.port}") == 200
    for path in ("/../server.py", "/%2e%2e/server.py", "/page/main.js"):
        assert status(server, path) == 404
    for host in ("other.example", "localhost.other.example", "192.0.2.1", "[", ""):
        assert status(server, "/", Host=host) == 403


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1:1"])
def test_another_site_gets_no_link(server, origin):
    with pytest.raises(InvalidStatus, match="403"), tab(server, origin=origin):
        pass


def test_a_name_in_a_request_is_never_a_path(server):
    (server.folder.parent / "outside.sgf").write_text("(;SZ[9])", encoding="utf-8")
    with tab(server) as link:
        for name in ("../outside", str(server.folder.parent / "outside")):
            link.send(json.dumps({"do": "open", "name": name}))
            assert "no longer among" in hear(link, "notice")
        data = base64.b64encode(b"(;SZ[5])").decode()
        link.send(json.dumps({"do": "upload", "name": "../written.sgf", "data": data}))
        assert "written" not in hear(link, "entered")


def test_an_endless_upload_closes_the_link_and_the_server_goes_on(server):
    with pytest.raises(ConnectionClosed), tab(server, compression=None) as link:
        link.send(" " * 20_000_000)
        hear(link, "notice")
    assert status(server, "/") == 200


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refusal("play", "--no-browser", "--port", taken.getsockname()[1])


@pytest.mark.parametrize("kind", ["game", "study"])
def test_no_sequence_of_requests_breaks_a_room(desk, kind):
    room = Study(desk, tree_of("(;SZ[3];B[bb](;W[aa])(;W[zz]))"))
    if kind == "game":
        room = Contest(desk, Choices(size=3, level="25k", main=600))
    rng = random.Random(1)
    moves = ["A1", "A2", "B1", "B3", "C2", "pass", "pass", "Z9", "", 7]
    values = {
        str: [*moves, "black", "white", "aga"],
        int: [-9, -1, 0, 1, 2, 3, 10**30, "1"],
        float | int: [0.5, -7, 1e300, float("nan")],
        bool: [True, False],
    }
    names = [name for name in dir(room) if name.startswith("do_")]
    for _ in range(400):
        name = rng.choice([*names, "do_play", "do_play"])
        kinds = getattr(room, name).__annotations__
        fields = {key: rng.choice(values[kinds[key]]) for key in kinds if key != "return"}
        before = room.exported()
        try:
            obey(json.dumps({"do": name[3:], **fields}), room)
        except KosumiError:
            assert room.exported() == before
        deadline = time.monotonic() + 0.01
        room.think(lambda: time.monotonic() > deadline)  # noqa: B023
        desk.send(room.view())
    (Contest.resumed if kind == "game" else Study)(desk, tree_of(room.saved()))


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"do": 1}', '{"do": "undo", "x": 1}', "[" * 9999]
)
def test_nonsense_is_refused(desk, text):
    with pytest.raises(KosumiError, match="no sense"):
        obey(text, Contest(desk, Choices(level="25k")))


def test_a_correction_takes_a_group_and_is_saved(desk):
    contest = Contest(desk, Choices(level="25k"))
    stones = Game.from_diagram(FINISHED).setup
    for colour, point in [*stones, ("white", "C2"), ("white", "D3"), ("white", "C8")]:
        contest._game.play(point, colour)
    contest._game.play("pass")
    contest._game.play("pass")
    assert (set(settle(contest)["count"]["dead"]), contest.view()["result"]) == (
        {"C2", "D3", "C8"},
        "B+1.5",
    )
    contest.do_correct("C2")
    assert settle(Contest.resumed(desk, tree_of(contest.saved())))["count"]["dead"] == ["C8"]
    contest.do_correct("D3", alone=True)
    assert set(contest.view()["count"]["dead"]) == {"C8", "D3"}


def test_byo_yomi_counts_down_and_outlasts_a_reload(now):
    control = TimeControl(main=60, period=20, periods=3)
    clocks = timer.Timer(control)
    clocks.run_for("black")
    now[0] = 85
    assert clocks.faces() == {"black": "0:15 (2)", "white": "1:00"}
    state, now[0] = json.loads(json.dumps(clocks.state())), 5000
    clocks = timer.Timer(control, state)
    clocks.note_move("black")
    clocks.run_for("black")
    assert clocks.faces()["black"] == "0:20 (2)"
    now[0] += 41
    assert (clocks.has_run_out("black"), clocks.has_run_out("white")) == (True, False)


def test_a_player_loses_on_time_and_may_play_on_with_no_clock(desk, now):
    contest = Contest(desk, Choices(level="25k", main=30))
    settle(contest)
    now[0] = 31
    contest.do_play("E5")
    assert (settle(contest)["result"], contest.view()["number"]) == ("W+T", 0)
    contest.do_undo()
    contest.do_play("E5")
    assert settle(contest)["number"] == 2
    assert Contest.resumed(desk, tree_of(contest.saved())).view()["clocks"] is None


def test_undo_takes_back_the_increment(desk, now):
    contest = Contest(desk, Choices(level="25k", main=60, increment=20))
    settle(contest)
    now[0] = 5
    contest.do_play("E5")
    assert settle(contest)["clocks"] == {"black": "1:15", "white": "1:20"}
    contest.do_undo()
    assert settle(contest)["clocks"] == {"black": "0:55", "white": "1:00"}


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
def test_a_game_goes_on_from_a_study_and_undo_stops_there(desk, record):
    study = Study(desk, tree_of(f"(;SZ[9]{record})"))
    study.do_walk(9)
    contest = Contest(desk, Choices(level="25k", colour=study.game.to_play), study.game)
    for _ in range(2):
        for key in ("points", "to_play", "komi", "rules", "handicap", "captures"):
            assert contest.view()[key] == study.view()[key]
        assert not contest.view()["can_undo"]
        contest = Contest.resumed(desk, tree_of(contest.saved()))
        contest.do_play("B5")
        assert settle(contest)["number"] == len(study.game.moves) + 2
        contest = Contest.resumed(desk, tree_of(contest.saved()))
        contest.do_undo()


def test_a_move_after_a_records_end_is_a_variation(desk):
    study = Study(desk, tree_of("(;SZ[9]LB[aa:A]TR[bb][zz];B[cc];W[gg])"))
    assert study.view()["markup"] == {"A9": "A", "B8": "△"}
    study.do_walk(9)
    study.do_play("E5")
    assert not study.view()["is_main_line"]
    again = Study(desk, tree := tree_of(study.saved()))
    again.do_walk(9)
    assert (len(tree.record.moves), again.view()["branches"][0][1]) == (2, "E5")


@pytest.mark.parametrize("start", ["HA[2]", "HA[2];AB[cg][gc]"])
def test_a_placed_stone_leaves_the_handicap_and_the_prisoners(desk, start):
    study = Study(desk, tree_of(f"(;SZ[9]{start};W[aa];B[ab];W[ee];B[ba])"))
    study.do_walk(9)
    before = study.view()
    study.do_place("J1", "white")
    view = study.view()
    assert view["points"].replace("-", ".") == before["points"].replace("-", ".")[:-1] + "O"
    assert (view["handicap"], view["captures"]["black"], view["points"].count("X")) == (2, 1, 4)


def test_a_users_own_file_in_the_folder_is_never_written_to(server):
    server.folder.mkdir(exist_ok=True)
    (mine := server.folder / "mine.sgf").write_text("(;SZ[2])(;SZ[3])", encoding="utf-8")
    with tab(server) as link:
        link.send(json.dumps({"do": "open", "name": "mine"}))
        assert hear(link, "entered") != "mine"
        while hear(link, "review")["share_done"] < 1:
            pass
        link.send(json.dumps({"do": "list"}))
        hear(link, "shelf")
    assert mine.read_text(encoding="utf-8") == "(;SZ[2])(;SZ[3])"


def test_a_game_of_a_newer_format_is_refused_by_name(desk):
    saved = Contest(desk, Choices(level="25k")).saved().replace(b'"format": 1', b'"format": 2')
    with pytest.raises(KosumiError, match="newer kosumi"):
        Contest.resumed(desk, tree_of(saved))
