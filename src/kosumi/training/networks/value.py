"""AlphaGo's value network v(s), which predicts the result of the game from a position.

Silver et al. 2016, Methods, "Neural network architecture". It has the convolutions of the policy
network, with one more input plane for the colour to play. A dense layer of 256 units and one tanh
unit follow. Like the policy network, it is made for one board size.
"""

import torch
from torch import Tensor, nn

from kosumi.features import alphago
from kosumi.training.networks.policy import AlphaGoShape, PolicyNetwork, Trunk

_HIDDEN_UNITS = 256


class ValueNetwork(nn.Module):
    """The value network as a PyTorch module."""

    def __init__(self, shape: AlphaGoShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = Trunk(shape, alphago.PLANES)
        self.hidden = nn.Linear(shape.size**2, _HIDDEN_UNITS)
        self.last = nn.Linear(_HIDDEN_UNITS, 1)
        nn.init.zeros_(self.last.weight)

    @torch.no_grad()
    def copy_trunk(self, policy: PolicyNetwork) -> None:
        """Take the policy network's convolutions, so as to begin from what it knows of Go."""
        weights = policy.trunk.layers.state_dict()
        colour_plane = self.trunk.layers.state_dict()["0.weight"][:, alphago.BLACK_TO_PLAY :]
        weights["0.weight"] = torch.cat([weights["0.weight"], colour_plane], 1)
        self.trunk.layers.load_state_dict(weights)

    def forward(self, planes: Tensor) -> Tensor:
        """Return the expected result for the player to move, from -1 to 1, with shape [rows]."""
        return self.head(planes, self.trunk(planes))

    def head(self, planes: Tensor, trunk_output: Tensor) -> Tensor:
        """Apply the dense layers to the trunk's output, which has one number for each point.

        Unlike in the paper, those numbers first pass through a tanh, and change sign if White is to
        play. If they say who owns each point, the dense layers then need only add them up and
        subtract one komi, whoever is to play.
        """
        sign = 2 * planes[:, 0, 0, alphago.BLACK_TO_PLAY, None].float() - 1
        return (sign * self.last(self.hidden(sign * trunk_output.tanh()).relu()))[:, 0].tanh()
