"""Downloading models, against a server on this machine."""

import errno
import os
import sys

import pytest
from helpers import run
from nn.model_server import serving_network

from kosumi import KosumiError, ModelError
from kosumi.cli.models import models, offer_stronger_judge
from kosumi.nn import catalogue
from kosumi.nn.model_file import ModelFile
from kosumi.players.spec import parse_player


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It offers the model "tiny". It sends `content`, whatever length it has promised."""
    with serving_network(tmp_path, monkeypatch, "Free to all") as served:
        monkeypatch.setattr(catalogue, "OFFERS", {"tiny": served.offer})
        yield served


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


def test_a_download_reports_its_progress_and_can_be_cancelled(server):
    def cancel(size):
        assert 0 < size <= len(server.content)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        catalogue.install("tiny", cancel)
    assert list(server.folder.iterdir()) == []


@pytest.fixture
def offer(server, monkeypatch, capsys):
    """Offers "tiny" as the judge to a user who presses a key. Returns what the user is told."""
    monkeypatch.setattr(catalogue, "JUDGE", "tiny")

    def offer(key, terminals=("stdin", "stderr")):
        monkeypatch.setattr("kosumi.cli.models.getchar", lambda: key)
        for name in ("stdin", "stderr"):
            monkeypatch.setattr(getattr(sys, name), "isatty", lambda name=name: name in terminals)
        offer_stronger_judge()
        return capsys.readouterr().err

    return offer


def test_one_key_makes_the_stronger_network_the_default_judge(server, offer):
    assert catalogue.default_judge() is None
    assert " MB).\nSource: http://127.0.0.1" in offer("Y")
    assert (catalogue.default_judge(), catalogue.default_judge("cuda")) == ("tiny", None)
    assert (offer("y"), server.requests) == ("", 1)


def test_only_a_person_is_asked_and_only_until_they_refuse(server, offer):
    assert offer("y", ["stdin"]) == offer("y", ["stderr"]) == ""
    assert "Licence: Free to all" in offer("\r")
    assert "Licence: Free to all" in offer("n")
    assert (offer("y"), server.requests, catalogue.default_judge()) == ("", 0, None)
    models("get", "tiny")
    assert catalogue.default_judge() == "tiny"


def test_if_the_download_fails_the_review_goes_on_and_the_offer_stands(server, offer):
    server.content = b"cut"
    assert "ended early\nGoing on with kosumi's own model." in offer("y")
    assert catalogue.judge_to_offer()


def test_an_unknown_name_is_refused(server):
    with pytest.raises(ModelError, match="choose from tiny"):
        models("get", "huge")
