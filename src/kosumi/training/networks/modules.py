"""Policy-value networks other than kosumi's own: AlphaGo Zero's, or one that the user has written.

Such a module is made as `Module(planes=..., size=..., **arguments)`. It is called with the planes
as float[rows, planes, size, size] and the scalars as float[rows, 8], and returns tensors by name:

    policy     [rows, size * size + 1] logits, row by row, the pass last
    value      [rows] from -1 to 1, for the player to move
    lead       [rows] points, if it likes
    ownership  [rows, size * size] from -1 to 1, if it likes

Any other tensors are only handed to the user's loss.
"""

from collections.abc import Mapping
from typing import TypeAlias

import torch
from torch import Tensor, nn

from kosumi.base.errors import KosumiError
from kosumi.features.encoder import ENCODERS, SCALARS
from kosumi.training.networks import own_code
from kosumi.training.networks.alphago_zero import AlphaGoZeroNetwork
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.layers import as_boards
from kosumi.training.networks.resnet import PolicyValueNetwork


class ModuleNetwork(nn.Module):
    """Holds the architecture's module, gives it its inputs, and checks its outputs."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self._name = architecture, architecture.module or ""
        self._planes, size = ENCODERS[architecture.encoder].planes, architecture.size
        arguments = {"planes": self._planes, "size": size} | architecture.arguments
        if architecture.own_module:
            build = own_code.load(architecture.own_module)
        elif size is None:
            raise KosumiError(f"the network {self._name} is for one board: give network.size")
        else:
            build = AlphaGoZeroNetwork
            arguments |= {"blocks": architecture.blocks, "channels": architecture.channels}
        with own_code.blamed_on(self._name):
            self.module = build(**arguments)
        if not isinstance(self.module, nn.Module):
            raise KosumiError(f"{self._name}: it must make a torch.nn.Module")
        with torch.no_grad():
            blank = torch.zeros(2, size or 9, size or 9, self._planes, dtype=torch.uint8)
            outputs = self.eval()(blank, torch.zeros(2, SCALARS))
        self.has_lead, self.has_ownership = "lead" in outputs, "ownership" in outputs
        if not any(each.requires_grad for each in self.parameters()):
            raise KosumiError(f"{self._name}: it has no weights to learn")
        self.train()

    def forward(self, planes: Tensor, scalars: Tensor) -> dict[str, Tensor]:
        """Evaluate uint8[rows, size, size, planes] and float32[rows, SCALARS]."""
        boards = as_boards(planes[..., : self._planes])
        if self.architecture.own_module:  # Its code may call `view`, which needs this layout.
            boards = boards.contiguous()
        with own_code.blamed_on(self._name):
            outputs = self.module(boards, scalars)
        if not isinstance(outputs, Mapping) or not {"policy", "value"} <= outputs.keys():
            raise KosumiError(f'{self._name}: it must return a dict with "policy" and "value"')
        rows, area, found = planes.shape[0], planes.shape[1] * planes.shape[2], dict(outputs)
        shapes = {"policy": (area + 1,), "value": (), "lead": (), "ownership": (area,)}
        for name in (name for name in shapes if name in found):
            if not torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
                self._check(name, found[name], (rows, *shapes[name]))
            found[name] = found[name].float().reshape(-1, *shapes[name])
        return found

    def _check(self, name: str, output: object, shape: tuple[int, ...]) -> None:
        if not isinstance(output, Tensor):
            raise KosumiError(f"{self._name}: its {name} must be a tensor")
        if output.shape[:1] != shape[:1] or output.numel() != torch.Size(shape).numel():
            wanted = f"must have the shape {list(shape)}, not {list(output.shape)}"
            raise KosumiError(f"{self._name}: its {name} {wanted}")


JointNetwork: TypeAlias = PolicyValueNetwork | ModuleNetwork


def new_network(architecture: Architecture) -> JointNetwork:
    """Return a network with random weights. This runs the user's file, if it names one."""
    return ModuleNetwork(architecture) if architecture.module else PolicyValueNetwork(architecture)


def named_outputs(network: JointNetwork, planes: Tensor, scalars: Tensor) -> dict[str, Tensor]:
    """Return the outputs of any policy-value network, in the form that a module gives them."""
    outputs = network(planes, scalars)
    if isinstance(network, ModuleNetwork):
        return outputs
    return {
        "policy": outputs.policy,
        "value": (outputs.win / 2).tanh(),
        "lead": outputs.lead,
        "ownership": outputs.ownership.tanh(),
        "reply": outputs.reply,
    }
