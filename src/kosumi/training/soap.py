"""SOAP (Vyas et al. 2024): Adam, run in the eigenbasis of Shampoo's preconditioner.

A convolution is treated as a matrix of outputs by inputs. Layers this small make the extra
algebra cheap beside the gradient itself, and each sample teaches more than with Adam or Muon.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_SQUARES_DECAY = 0.99
_STEPS_BETWEEN_BASES = 80
_FIRST_STEPS = 8  # The statistics change fast at first: find the basis at each of these.
_EPSILON = 1e-10


class Soap:
    """Its whole state is the flat dictionary `state`, which a checkpoint stores as it is."""

    def __init__(self, parameters: Iterable[tuple[str, Tensor]], weight_decay: float) -> None:
        self._parameters = dict(parameters)
        self._weight_decay = weight_decay
        self.state: dict[str, Tensor] = {"steps": torch.zeros((), dtype=torch.int64)}
        for name, parameter in self._parameters.items():
            matrix = _as_matrix(parameter)
            self.state[f"{name}.momentum"] = matrix.new_zeros(matrix.shape)
            self.state[f"{name}.squares"] = matrix.new_zeros(matrix.shape)
            for side, length in zip(("left", "right"), matrix.shape, strict=True):
                self.state[f"{name}.{side}"] = matrix.new_zeros(length, length)
                self.state[f"{name}.{side}_basis"] = torch.eye(length, device=matrix.device)

    def step(self, rate: float, spread: Callable[..., Iterable[None]] = map) -> None:
        """`spread` is a `map`, which may share the parameters out among threads."""
        steps = int(self.state["steps"].add_(1))
        list(spread(lambda name: self._step(name, steps, rate), self._parameters))

    @torch.no_grad()
    def _step(self, name: str, steps: int, rate: float) -> None:
        parameter = self._parameters[name]
        unbiased_rate = rate * (1 - _SQUARES_DECAY**steps) ** 0.5 / (1 - _MOMENTUM**steps)
        assert parameter.grad is not None
        gradient = _as_matrix(parameter.grad)
        momentum, squares, left, right, left_basis, right_basis = (
            self.state[f"{name}.{part}"]
            for part in ("momentum", "squares", "left", "right", "left_basis", "right_basis")
        )
        left.addmm_(gradient, gradient.T, beta=_SQUARES_DECAY, alpha=1 - _SQUARES_DECAY)
        right.addmm_(gradient.T, gradient, beta=_SQUARES_DECAY, alpha=1 - _SQUARES_DECAY)
        if steps <= _FIRST_STEPS or steps % _STEPS_BETWEEN_BASES == 0:
            # Invariant: `momentum` and `squares` are held in the bases. Carry them over.
            new_left, new_right = _eigenvectors(left), _eigenvectors(right)
            left_turn, right_turn = new_left.T @ left_basis, right_basis.T @ new_right
            momentum.copy_(left_turn @ momentum @ right_turn)
            squares.copy_(left_turn.square() @ squares @ right_turn.square())
            left_basis.copy_(new_left)
            right_basis.copy_(new_right)

        turned = left_basis.T @ gradient @ right_basis
        momentum.lerp_(turned, 1 - _MOMENTUM)
        squares.lerp_(turned.square_(), 1 - _SQUARES_DECAY)
        update = left_basis @ (momentum / squares.sqrt().add_(_EPSILON)) @ right_basis.T
        if parameter.ndim > 1:
            parameter.mul_(1 - rate * self._weight_decay)
        parameter.sub_(update.view(parameter.shape), alpha=unbiased_rate)


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.detach().reshape(len(tensor), -1)


def _eigenvectors(matrix: Tensor) -> Tensor:
    # A little on the diagonal keeps the solver steady where a layer has had no gradient yet.
    scaled = matrix.cpu() / matrix.diagonal().max().clamp(min=1e-30).cpu()
    return torch.linalg.eigh(scaled + 1e-6 * torch.eye(len(matrix))).eigenvectors.to(matrix.device)
