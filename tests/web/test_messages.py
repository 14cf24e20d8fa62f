"""Requests from the page are validated, and no order of them breaks a session."""

import inspect
import itertools
import json
import random

import pytest

from kosumi import KosumiError
from kosumi.web.collection import Collection, first_entry
from kosumi.web.game_session import GameSession
from kosumi.web.game_state import GameSettings
from kosumi.web.messages import dispatch
from kosumi.web.study_session import StudySession

MOVES = ["A1", "A2", "B1", "B3", "C2", "pass", "pass", "Z9", "", 7]
NUMBERS = [-9, -1, 0, 1, 2, 3, 10**30, "1"]
VALUES = {
    "move": MOVES,
    "point": MOVES,
    "colour": ["black", "white", "red"],
    "rules": ["aga", "chess"],
    "komi": [0.5, -7, 1e300, float("nan")],
    "on": [True, False],
    "one_chain": [True, False],
    "keeps_moves": [True, False],
    "mark": ["cross", "letter", "star"],
    "route": [[], [0], [0, 1], [-1]],
    "text": ["", "a]b\\", "\ud800"],
    "first": ["search", "none"],
    "corners": [["A1", "C3"], ["A1", "pass"], ["A1"]],
    "place": [{"game": 2, "route": [0]}, {"game": 1, "route": [0, 1], "retry": 1}, {}],
}


@pytest.mark.parametrize("kind", ["game", "study"])
def test_no_sequence_of_requests_breaks_a_session(context, kind):
    record = b"(;SZ[3];B[bb](;W[aa])(;W[zz]))(;SZ[3])"
    session, rng = StudySession(context, Collection(record, "game.sgf")), random.Random(1)
    if kind == "game":
        session = GameSession(context, GameSettings(size=3, level="25k", main=600))
    names = [name for name in dir(session) if name.startswith("do_")]
    for _ in range(300):
        name = rng.choice([*names, "do_play", "do_play"])
        keys = inspect.signature(getattr(session, name)).parameters
        fields = {key: rng.choice(VALUES.get(key, NUMBERS)) for key in keys}
        before = session.exported()
        try:
            dispatch(json.dumps({"do": name[3:], **fields}), session)
        except KosumiError:
            assert session.exported() == before
        calls = itertools.count()
        session.think(lambda: next(calls) > 20)  # noqa: B023
        context.send(session.view())
    if kind == "game":
        assert (
            GameSession.from_saved(context, first_entry(session.saved(), "game.sgf")).exported()
            == session.exported()
        )
    else:
        assert StudySession(context, Collection(session.saved(), "")).saved() == session.saved()


class Handler:
    def do_start(self, settings: GameSettings, number: int = 1):
        self.arguments = settings, number


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"do": 1}', '{"do": "start"}', '{"do": "start", "x": 1}', "[" * 9999]
)
def test_a_malformed_request_is_refused(text):
    with pytest.raises(KosumiError, match="does not apply"):
        dispatch(text, Handler())


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"settings": {}, "number": True}, "number"),
        ({"settings": {"size": "9"}}, "size"),
        ({"settings": {"size": 20}}, "size"),
        ({"settings": {"colour": "red"}}, "colour"),
    ],
)
def test_a_bad_field_is_named(fields, name):
    with pytest.raises(KosumiError, match=name):
        dispatch(json.dumps({"do": "start", **fields}), Handler())


def test_a_request_arrives_as_typed_arguments():
    dispatch('{"do": "start", "settings": {"size": 13, "komi": 6}}', handler := Handler())
    assert handler.arguments == (GameSettings(size=13, komi=6.0), 1)
