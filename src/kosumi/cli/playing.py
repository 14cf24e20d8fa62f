"""The commands that play. Each imports what is slow only when it runs."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kosumi.base.errors import KosumiError
from kosumi.cli import options
from kosumi.game.rules import Rules
from kosumi.model.file import ModelFile
from kosumi.players.spec import OUTSIDE, STRONGEST, PlayerSpec, parse_player
from kosumi.protocols import gtp as protocol

if TYPE_CHECKING:
    from kosumi.protocols.gtp_table import GtpTable


def gtp(
    player: options.Player = STRONGEST,
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    threads: options.Threads = None,
    rules: options.Rules = "chinese",
    seed: options.Seed = None,
    ponder: Annotated[bool, Option("--ponder", help="Think on the opponent's time.")] = False,
) -> None:
    """Speak GTP on standard input and output, for a Go client or server."""
    spec = _own_player(
        player, model=model, visits=visits, seconds=seconds, threads=threads, seed=seed
    )
    rule_set = Rules.named(rules)

    def set_table() -> "GtpTable":
        from kosumi.protocols.gtp_table import GtpTable

        return GtpTable(spec, rule_set, ponder)

    protocol.serve(*protocol.take_standard_streams(), set_table)
    sys.stderr.flush()
    os._exit(0)  # Threads may still be reading or compiling, and there is nothing to save.


def terminal(
    size: options.Size = 9,
    white: Annotated[bool, Option("--white", help="Take White.")] = False,
    handicap: Annotated[int, Option(min=0, metavar="N", help="Black's handicap stones.")] = 0,
    komi: Annotated[
        float | None, Option(metavar="POINTS", help="By default 7.5, or 0.5 with a handicap.")
    ] = None,
    rules: options.Rules = "chinese",
    player: options.Player = STRONGEST,
    model: options.Model = None,
    visits: options.Visits = None,
    seconds: options.Seconds = None,
    threads: options.Threads = None,
) -> None:
    """Play a game in the terminal."""
    spec = _own_player(player, model=model, visits=visits, seconds=seconds, threads=threads)
    from kosumi.game.game import Game
    from kosumi.players.named import make_player, model_for
    from kosumi.protocols.terminal import play_in_terminal

    game = Game(
        size, (0.5 if handicap else 7.5) if komi is None else komi, rules, handicap=handicap
    )
    with make_player(spec) as engine:
        engine.prepare(game)
        play_in_terminal(game, "white" if white else "black", engine, model_for(spec.settings))


def warmup() -> None:
    """Compile the kernels now, so that the first game need not wait for them."""
    from kosumi.base.kernel_cache import cache_root
    from kosumi.game.game import Game
    from kosumi.players.named import make_player

    if cache_root() is None:
        raise KosumiError("the cache folder cannot be written: name another in KOSUMI_CACHE_DIR")
    for name in (STRONGEST, "alphago", "rollouts"):
        game = Game(5)
        with make_player(parse_player(f"{name}:visits=50,resign_below=0")) as player:
            while not game.is_over and len(game.moves) < 50:
                game.play(player.choose(game))
    print(f"Ready. The kernels are in {cache_root()}")


def _own_player(text: str, **flags: Any) -> PlayerSpec:
    """Refuses a bad player or model at once, before the engine starts."""
    spec = parse_player(text, flags)
    if spec.kind == OUTSIDE:
        raise KosumiError("--player takes one of kosumi's own players, not another program")
    ModelFile.read(spec.settings.model)
    return spec
