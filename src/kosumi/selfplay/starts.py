"""The positions and komi that self-play games begin from. Varied starts make varied games."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi.dataset.corpus import Corpus
from kosumi.jit.kernels import Array
from kosumi.selfplay.settings import PlaySettings

_LOPSIDED_SPREAD = 8  # In a lopsided game, komi varies this many times as much.


class Start(NamedTuple):
    """How one game begins."""

    moves: Array  # uint16[moves], as they are stored. Set-up stones count as moves.
    random_moves: int  # How many random moves follow those.
    komi: float
    komi_noise: float  # This is added to komi.
    is_evened: bool  # Whether komi is changed so that the network thinks the game even.
    is_audited: bool  # Whether resignation is forbidden. See `resignation.py`.


def starts(
    settings: PlaySettings, size: int, seed: tuple[int, ...], records: Corpus | None = None
) -> Iterator[Start]:
    """Yield random starts without end. Held-out records are never used."""
    rng = np.random.default_rng([*seed, size])
    usable = np.empty(0, np.int64)
    if records is not None:
        usable = np.flatnonzero((records.games["width"] == size) & ~records.games["held_out"])

    def happens(share: float) -> bool:
        return rng.random() < share

    while True:
        moves, komi = np.empty(0, np.uint16), settings.komi
        if records is not None and len(usable) and happens(settings.recorded_share):
            game = records.games[usable[rng.integers(len(usable))]]
            # Early positions are favoured, since every game reaches late ones by itself.
            length = game["setup"] + int(min(game["length"], size**2) * rng.random() ** 2)
            moves = np.array(records.moves[game["start"] :][:length])
            komi = float(game["komi"] + game["territory"] * game["setup"])
        spread = settings.komi_spread * size / 9
        spread *= _LOPSIDED_SPREAD if happens(settings.lopsided_share) else 1
        yield Start(
            moves=moves,
            random_moves=int(rng.integers(1, 3)) * happens(settings.random_share),
            komi=komi,
            komi_noise=round(2 * spread * rng.normal()) / 2,
            is_evened=happens(settings.evened_share),
            is_audited=happens(settings.audit_share),
        )
