"""AlphaGo's policy and value networks (Silver et al. 2016). Each is for one board size."""

import dataclasses

import torch
from torch import Tensor, nn

from kosumi.base.settings import between, check_ranges
from kosumi.features import alphago
from kosumi.training.networks.layers import RELU_GAIN, Convolution, Dense, as_boards, convolve

ENCODER = "alphago"
_VALUE_UNITS = 256
# The network has no pass. Its logit is so low that it wins only when no move is sensible.
_PASS_LOGIT, _SENSELESS_LOGIT = -40.0, -80.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class PaperShape:
    size: int = between(9, 2, 19)
    filters: int = between(48, 1, 1024)
    layers: int = between(13, 2, 100)
    """With the last one, which is 1x1."""

    def __post_init__(self) -> None:
        check_ranges(self)

    @property
    def weights(self) -> int:
        """Roughly."""
        return self.filters * (25 * alphago.PLANES + 9 * (self.layers - 2) * self.filters)


class _Trunk(nn.Module):
    """A 5x5 convolution, then 3x3 ones, then a 1x1 one to a single plane."""

    def __init__(self, shape: PaperShape, planes: int) -> None:
        super().__init__()
        self._planes = planes
        self.layers = nn.ModuleList(
            [Convolution(planes, shape.filters, gain=3.0, width=5)]
            + [
                Convolution(shape.filters, shape.filters, RELU_GAIN)
                for _ in range(shape.layers - 2)
            ]
        )
        self.last = Dense(shape.filters, 1, gain=1.0, bias=False)

    def forward(self, planes: Tensor) -> Tensor:
        first, *others = self.layers
        boards = convolve(as_boards(planes[..., : self._planes]), [first])
        boards = convolve(boards, others) if others else boards
        return self.last(boards.permute(0, 2, 3, 1)).flatten(1)


class PolicyNetwork(nn.Module):
    def __init__(self, shape: PaperShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = _Trunk(shape, alphago.BLACK_TO_PLAY)
        self.point_bias = nn.Parameter(torch.zeros(shape.size**2))

    def forward(self, planes: Tensor) -> Tensor:
        """Logits, [rows, size * size + 1], with the pass last."""
        sensible = planes[..., alphago.SENSIBLE].flatten(1) > 0
        logits = torch.where(sensible, self.trunk(planes) + self.point_bias, _SENSELESS_LOGIT)
        return nn.functional.pad(logits, (0, 1), value=_PASS_LOGIT)


class ValueNetwork(nn.Module):
    def __init__(self, shape: PaperShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = _Trunk(shape, alphago.PLANES)
        self.hidden = nn.Linear(shape.size**2, _VALUE_UNITS)
        self.last = nn.Linear(_VALUE_UNITS, 1)
        nn.init.zeros_(self.last.weight)

    @torch.no_grad()
    def take_layers_of(self, policy: PolicyNetwork) -> None:
        """Begin from what the policy network knows of Go."""
        weights = policy.trunk.layers.state_dict()
        colour_plane = self.trunk.layers.state_dict()["0.weight"][:, alphago.BLACK_TO_PLAY :]
        weights["0.weight"] = torch.cat([weights["0.weight"], colour_plane], 1)
        self.trunk.layers.load_state_dict(weights)

    def forward(self, planes: Tensor) -> Tensor:
        """The expected result, [rows], from -1 to 1."""
        return self.judge(planes, self.trunk(planes))

    def judge(self, planes: Tensor, last_plane: Tensor) -> Tensor:
        """The same, given the trunk's last plane, [rows, size * size].

        The dense layers see it squashed, and from Black's side. So if that plane says who gets
        each point, they have only to add it up and to learn one komi.
        """
        sign = 2 * planes[:, 0, 0, alphago.BLACK_TO_PLAY, None].float() - 1
        return (sign * self.last(self.hidden(sign * last_plane.tanh()).relu()))[:, 0].tanh()
