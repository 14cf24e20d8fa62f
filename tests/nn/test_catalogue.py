"""Downloading models, against a server on this machine."""

import errno
import hashlib
import http.server
import os
import threading

import pytest
from helpers import run
from nn.katago_networks import write_network

from kosumi import KosumiError, ModelError
from kosumi.cli.models import models
from kosumi.nn import catalogue
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import parse_player


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It offers the model "tiny". It sends `content`, whatever length it has promised."""
    network = write_network(tmp_path).read_bytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(network)))
            self.end_headers()
            self.wfile.write(served.content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.content, served.requests, served.folder = network, 0, tmp_path / "models"
        url, digest = f"http://127.0.0.1:{served.server_port}/", hashlib.sha256(network).hexdigest()
        offer = catalogue.Offer("A tiny network", url, len(network), digest, "Free to all")
        monkeypatch.setattr(catalogue, "OFFERS", {"tiny": offer})
        monkeypatch.setenv("KOSUMI_MODELS_DIR", str(served.folder))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_a_model_is_downloaded_only_on_request_and_then_has_a_name(server, capsys):
    models()
    assert "A tiny network" in capsys.readouterr().out
    with pytest.raises(ModelError, match="kosumi models get tiny"):
        ModelFile.read("tiny")
    assert server.requests == 0

    models("get", "tiny")
    assert "Licence: Free to all" in capsys.readouterr().err
    assert ModelFile.read("tiny").members["katago"] == server.content
    assert parse_player("tiny:visits=3").settings.model == "tiny"
    assert str(server.folder / "tiny.bin.gz") in run("models").stdout


@pytest.mark.parametrize("fault", ["ended early", "checksum", "No space"])
def test_a_failed_download_leaves_nothing_behind(server, monkeypatch, fault):
    def fill_up(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if fault == "No space":
        monkeypatch.setattr(os, "fsync", fill_up)
    else:
        server.content = server.content[::-1] if fault == "checksum" else server.content[:1000]
    with pytest.raises(KosumiError, match=fault):
        models("get", "tiny")
    assert list(server.folder.iterdir()) == []


def test_an_unknown_name_is_refused(server):
    with pytest.raises(ModelError, match="choose from tiny"):
        models("get", "huge")
