"""AlphaGo Zero's network: a residual tower with a policy head and a value head.

Silver et al. 2017, Methods, "Neural network architecture". The paper has 19 or 39 blocks of 256
channels. The heads end in dense layers, so a network is made for one board size.

It has the form that `modules.py` asks of a user's own network, so it can be copied and changed.
"""

from torch import Tensor, nn


def _convolution(inputs: int, outputs: int, width: int) -> nn.Sequential:
    """Return a convolution that keeps the board's size, followed by batch norm."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, width, padding=width // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _convolution(channels, channels, 3)
        self.second = _convolution(channels, channels, 3)

    def forward(self, boards: Tensor) -> Tensor:
        return (self.second(self.first(boards).relu()) + boards).relu()


class AlphaGoZeroNetwork(nn.Module):
    """The network as a PyTorch module."""

    def __init__(
        self, planes: int, size: int, blocks: int = 19, channels: int = 256, value_units: int = 256
    ) -> None:
        super().__init__()
        self.tower = nn.Sequential(
            _convolution(planes, channels, 3),
            nn.ReLU(),
            *(_ResidualBlock(channels) for _ in range(blocks)),
        )
        self.policy_head = nn.Sequential(
            _convolution(channels, 2, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(2 * size * size, size * size + 1),
        )
        self.value_head = nn.Sequential(
            _convolution(channels, 1, 1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(size * size, value_units),
            nn.ReLU(),
            nn.Linear(value_units, 1),
            nn.Tanh(),
        )

    def forward(self, planes: Tensor, scalars: Tensor) -> dict[str, Tensor]:
        """Return the moves' logits and the value. The paper's network reads only the planes."""
        features = self.tower(planes)
        return {"policy": self.policy_head(features), "value": self.value_head(features)}
