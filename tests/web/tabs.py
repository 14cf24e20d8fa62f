"""A tab that a test drives as its page would, with no server and no browser."""

import base64
import json
from pathlib import Path

from helpers import records_in

from kosumi.web.tab import Tab

# The first release wrote these files. They must always keep opening.
OLD_FILES = Path(__file__).parent / "saved_by_first_release"
UNFINISHED, FINISHED, STUDY = (path.stem for path in sorted(OLD_FILES.iterdir()))


class Page:
    """Drives a tab as its page would, in the test's own thread."""

    def __init__(self, context, shared):
        self.context, self.tab = context, Tab(context, shared)
        self.shared, self.saved_games = shared, shared.library.saved_games

    def do(self, request, **fields):
        self.tab.handle(json.dumps({"do": request, **fields}))
        assert not self.all("error")
        return self

    def refusal(self, request, **fields):
        """Send a request that must fail, and return the reason."""
        self.tab.handle(json.dumps({"do": request, **fields}))
        (error,) = self.all("error")
        self.context.sent.remove({"error": error})
        return error

    def upload(self, text):
        self.do("upload", name="game.sgf", data=base64.b64encode(text.encode()).decode())
        return self.do("show_analysis", on=False)

    def settle(self):
        while self.tab.think():
            pass
        return self.all("view")[-1]

    def all(self, key):
        return [message[key] for message in self.context.sent if key in message]

    def listed(self, key="title", **search):
        return [entry[key] for entry in self.do("list", **search).all("library")[-1]["entries"]]

    @property
    def name(self):
        return self.all("file")[-1]["name"]


def snapshot(folder):
    paths = folder.glob("*.sgf")
    return {path.stem: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def moves_in(folder, name):
    return len(next(records_in((folder / f"{name}.sgf").read_bytes())).moves)
