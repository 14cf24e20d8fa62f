"""Which model reviews and analyses on the board, and the offer of a stronger one."""

import dataclasses
import threading

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.game.game import Game
from kosumi.nn import catalogue
from kosumi.nn.model import Model
from kosumi.players.registry import model_for
from kosumi.players.spec import PlayerSettings
from kosumi.review.judge import new_search
from kosumi.web.messages import Message

_VISITS_TO_WARM_UP = 8


class JudgeChoice:
    """The judge of all tabs. It is `model` until the stronger network has been installed.

    A model that the user has named stays the judge, and then nothing is offered.
    """

    def __init__(self, model: Model, settings: PlayerSettings) -> None:
        self.model, self._settings = model, settings
        self._share, self._error = 0.0, ""
        self._cancelled = threading.Event()  # Each attempt has its own, as it may end late.
        if settings.model or settings.device not in (None, "cpu"):
            self._state = "settled"
        elif catalogue.default_judge():
            self._install(self._cancelled, downloads=False)
        else:
            self._state = "offered" if catalogue.judge_to_offer() else "declined"

    def view(self) -> Message:
        """Return the offer, and its state.

        That is "offered", "declined", "downloading", "loading", "failed" or "settled".
        """
        offer = catalogue.OFFERS[catalogue.JUDGE]._asdict()
        return offer | {"state": self._state, "share": round(self._share, 2), "error": self._error}

    def do_get_judge(self) -> None:
        """Download and load the stronger network in the background."""
        if self._state in ("offered", "declined", "failed"):
            # `kosumi models get` may have fetched it meanwhile. A file that failed is replaced.
            downloads = bool(self._error) or not catalogue.default_judge()
            self._state, self._share, self._cancelled = "downloading", 0.0, threading.Event()
            arguments = (self._cancelled, downloads)
            threading.Thread(None, self._install, "install", arguments, daemon=True).start()

    def do_decline_judge(self) -> None:
        """Cancel any download, and remember not to press the offer again."""
        if self._state in ("offered", "downloading", "failed"):
            self._cancelled.set()
            self._state = "declined"
            catalogue.decline_judge()

    def _install(self, cancelled: threading.Event, downloads: bool) -> None:
        def note_progress(size: int) -> None:
            if cancelled.is_set():
                raise KosumiError("the download was cancelled")
            self._share = size / catalogue.OFFERS[catalogue.JUDGE].size

        try:
            if downloads:
                catalogue.install(catalogue.JUDGE, note_progress)
            self._state = "loading"
            model = model_for(dataclasses.replace(self._settings, model=catalogue.JUDGE))
            new_search(model, self._settings).run(Game(9), _VISITS_TO_WARM_UP)
            self.model, self._state = model, "settled"
        except Exception as error:  # Whatever it is, the board goes on with the judge that it has.
            if not cancelled.is_set():
                say(f"kosumi: the shipped model stays the judge: {error}")
                self._error, self._state = str(error), "failed"
