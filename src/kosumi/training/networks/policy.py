"""AlphaGo's policy network p(a | s), which gives a probability to each move in a position.

Silver et al. 2016, Methods, "Neural network architecture". It reads the 48 planes of
`features/alphago.py` through one 5x5 convolution, eleven 3x3 ones and a 1x1 one. Each point has a
bias of its own, so a network is made for one board size. A softmax gives the probabilities.
"""

import dataclasses

import torch
from torch import Tensor, nn

from kosumi.base.settings import between, check_fields
from kosumi.features import alphago
from kosumi.training.networks.layers import RELU_GAIN, Convolution, Dense, as_boards, convolve

ENCODER = "alphago"
# A move is sensible if it is legal and fills no eye of one's own. The network has no output for
# passing, so a pass gets a fixed logit: far below the sensible moves, and far above the others.
_PASS_LOGIT, SENSELESS_LOGIT = -40.0, -80.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class AlphaGoShape:
    """The shape of AlphaGo's networks. The paper has size 19, 192 filters and 13 layers."""

    size: int = between(9, 2, 19)
    filters: int = between(48, 1, 1024)
    layers: int = between(13, 2, 100)
    """How many convolutions there are, counting the last one, which is 1x1."""
    learns_eye_moves: bool = False
    """Whether a move into one's own eye is learned like any other, as in the paper, or masked."""

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def weights(self) -> int:
        """About how many weights a network of this shape has."""
        return self.filters * (25 * alphago.PLANES + 9 * (self.layers - 2) * self.filters)


class Trunk(nn.Module):
    """The convolutions, which end in one number for each point. The value network has them too."""

    def __init__(self, shape: AlphaGoShape, planes: int) -> None:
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
        return self.last(boards.permute(0, 2, 3, 1)).float().flatten(1)


class PolicyNetwork(nn.Module):
    """The policy network as a PyTorch module."""

    def __init__(self, shape: AlphaGoShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = Trunk(shape, alphago.BLACK_TO_PLAY)
        self.point_bias = nn.Parameter(torch.zeros(shape.size**2))

    def forward(self, planes: Tensor) -> Tensor:
        """Return the moves' logits, with shape [rows, size * size + 1]. The pass comes last."""
        scores = self.trunk(planes) + self.point_bias
        logits = torch.where(self.possible_moves(planes), scores, SENSELESS_LOGIT)
        if not self.shape.learns_eye_moves:
            return nn.functional.pad(logits, (0, 1), value=_PASS_LOGIT)
        # With only its eyes left to fill, a player must pass, or it would kill its own groups.
        can_move = sensible_moves(planes).float().sum(1, keepdim=True) > 0
        return torch.cat([logits, torch.where(can_move, _PASS_LOGIT, -_PASS_LOGIT)], 1)

    def possible_moves(self, planes: Tensor) -> Tensor:
        """Return bool[rows, size * size]: the points that the network chooses among."""
        if not self.shape.learns_eye_moves:
            return sensible_moves(planes)
        captures = planes[..., alphago.CAPTURE_SIZE : alphago.SELF_ATARI_SIZE]
        return captures.float().sum(3).flatten(1) > 0  # Every legal move has one of these planes.


def sensible_moves(planes: Tensor) -> Tensor:
    """Return bool[rows, size * size]: the legal moves that fill no eye of the mover's."""
    return planes[..., alphago.SENSIBLE].flatten(1) > 0
