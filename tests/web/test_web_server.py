"""The board's server, as a client other than a browser sees it."""

import base64
import contextlib
import http.client
import json
import socket

import pytest
from helpers import refusal
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect


def status(server, path, **headers):
    client = http.client.HTTPConnection("127.0.0.1", server.port)
    client.request("GET", path, headers=headers)
    return client.getresponse().status


@contextlib.contextmanager
def tab(server, **options):
    address = f"ws://127.0.0.1:{server.port}/link"
    with connect(address, proxy=None, max_size=None, ping_interval=None, **options) as client:
        hear(client, "ready")
        yield client


def hear(client, field):
    while field not in (message := json.loads(client.recv(timeout=300))):
        pass
    return message[field]


def test_only_the_pages_own_files_are_served_and_only_at_its_own_address(server):
    assert status(server, "/") == status(server, "/main.js", Host=f"localhost:{server.port}") == 200
    for path in ("/../server.py", "/%2e%2e/server.py", "/page/main.js"):
        assert status(server, path) == 404
    for host in ("other.example", "localhost.other.example", "192.0.2.1", "[", ""):
        assert status(server, "/", Host=host) == 403


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://127.0.0.1:1"])
def test_another_site_cannot_connect(server, origin):
    with pytest.raises(InvalidStatus, match="403"), tab(server, origin=origin):
        pass


def test_a_name_in_a_request_is_never_a_path(server):
    (server.folder.parent / "outside.sgf").write_text("(;SZ[9])", encoding="utf-8")
    with tab(server) as client:
        for name in ("../outside", str(server.folder.parent / "outside")):
            client.send(json.dumps({"do": "open", "name": name}))
            assert "no saved game called" in hear(client, "error")
        data = base64.b64encode(b"(;SZ[5])").decode()
        client.send(json.dumps({"do": "upload", "name": "../written.sgf", "data": data}))
        assert "written" not in hear(client, "opened")


def test_an_endless_upload_closes_the_connection_and_the_server_goes_on(server):
    with pytest.raises(ConnectionClosed), tab(server, compression=None) as client:
        client.send(" " * 20_000_000)
        hear(client, "error")
    assert status(server, "/") == 200


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refusal("play", "--no-browser", "--port", taken.getsockname()[1])


def test_a_closed_tab_leaves_its_game_to_the_next(server):
    with tab(server) as client:
        client.send(json.dumps({"do": "new_game", "settings": {"level": "25k"}}))
        client.send(json.dumps({"do": "play", "move": "E5"}))
        name = hear(client, "opened")
        while hear(client, "view")["number"] < 2:
            pass
    with tab(server) as client:
        client.send(json.dumps({"do": "open"}))
        client.send(json.dumps({"do": "resign"}))
        while not (view := hear(client, "view")) or not view["result"]:
            assert view
    assert b"RE[W+R]" in (server.folder / f"{name}.sgf").read_bytes()


def test_a_file_that_cannot_be_shown_is_refused_before_the_server_starts(tmp_path):
    assert "missing.sgf" in refusal("play", "--no-browser", "--port", 0, tmp_path / "missing.sgf")
