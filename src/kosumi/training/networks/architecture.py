"""The `network` table of a stage, which says what policy-value network it trains."""

import dataclasses
import json
from typing import Any, Literal

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_fields
from kosumi.features.encoder import ENCODERS

ALPHAGO_ZERO = "alphago-zero"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Architecture:
    """The kind and shape of a policy-value network. Making one runs no code of the user's."""

    blocks: int = between(6, 1, 100)
    channels: int = between(48, 1, 1024)
    pool_every: int = between(3, 1)
    """With 3, every third block also sees the mean over the whole board."""
    encoder: Literal["kosumi-1", "kosumi-2", "alphago", "alphago-zero"] = "kosumi-2"
    """The input planes. With `kosumi-2`, the blocks pool over chains and over groups by turns."""
    module: str | None = None
    """`alphago-zero`, or the user's class as FILE.py:NAME. By default, kosumi's own network."""
    size: int | None = between(None, 2, 19)
    """The one board size that a module is made for. With None it plays on all."""
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    """More keyword arguments for the module."""

    def __post_init__(self) -> None:
        check_fields(self)
        if self.module is None and (self.size or self.arguments):
            raise KosumiError("network.size and network.arguments need a network.module")

    @property
    def own_module(self) -> str | None:
        """The module, if it is in a file of the user's."""
        return None if self.module == ALPHAGO_ZERO else self.module

    @property
    def sizes(self) -> list[int] | None:
        """The board sizes that it can learn, or None for all."""
        return [self.size] if self.size else None

    @property
    def weights(self) -> int:
        """About how many weights a network of this shape has."""
        return 9 * self.channels * (ENCODERS[self.encoder].planes + 2 * self.blocks * self.channels)

    def description(self) -> dict[str, Any]:
        """Return what a model's manifest says of the network. It never names the user's file."""
        names = ["blocks", "channels", "pool_every", "encoder"]
        if self.module:
            names = ["module", "encoder", "size", "arguments"]
            names += [] if self.own_module else ["blocks", "channels"]
        found = {name: getattr(self, name) for name in names}
        if self.own_module:
            found["module"] = self.own_module.rpartition(":")[2]
        return json.loads(json.dumps(found, default=str))
