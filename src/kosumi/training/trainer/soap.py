"""The SOAP optimiser (Vyas et al. 2024): Adam, run in the eigenbasis of Shampoo's preconditioner.

Each parameter is treated as a matrix of outputs by inputs, with gradient G. SOAP keeps running
averages L of G Gᵀ and R of Gᵀ G, and now and then finds their eigenvectors Q_L and Q_R. A step
rotates the gradient into that basis, takes Adam's step there, and rotates the result back:

    G' = Q_Lᵀ G Q_R
    W  ← W - rate · Q_L (M / √V) Q_Rᵀ,  where M and V are running averages of G' and of G'²

With layers as small as ours, the extra algebra costs little beside the gradient itself, and each
position teaches more than with Adam or Muon.
"""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import torch
from torch import Tensor

Map: TypeAlias = Callable[..., Iterable[Any]]
"""The built-in `map`, or that of a pool of threads."""

_MOMENTUM = 0.95  # Adam's β₁.
_SQUARES_DECAY = 0.99  # Adam's β₂, which also serves for L and R.
_STEPS_BETWEEN_BASES = 80
# The CPU finds the bases. A GPU takes some more steps meanwhile, and gets new ones less often.
_GPU_STEPS_BETWEEN_BASES, _GPU_STEPS_MEANWHILE = 160, 50
_FIRST_STEPS = 8  # L and R change quickly at first, so the bases are found after each of these.
_EPSILON = 1e-10


class _Stack:
    """Parameters of one shape. Their state is stacked, so that a GPU updates them all at once."""

    def __init__(self, parameters: dict[str, Tensor]) -> None:
        self.parameters = parameters
        first, count = next(iter(parameters.values())), len(parameters)
        outputs = len(first) if first.ndim else 1
        inputs = first.numel() // outputs
        self.state = {
            name: first.new_zeros(count, outputs, inputs) for name in ("momentum", "squares")
        }
        for side, length in (("left", outputs), ("right", inputs)):
            self.state[side] = first.new_zeros(count, length, length)
            self.state[f"{side}_basis"] = torch.eye(length, device=first.device).repeat(count, 1, 1)

    @torch.no_grad()
    def step(self, rate: Tensor, shrink: Tensor) -> None:
        momentum, squares, left, left_basis, right, right_basis = self.state.values()
        parameters: list[Any] = list(self.parameters.values())
        gradient = torch.stack([each.grad for each in parameters]).reshape(momentum.shape)
        left.baddbmm_(gradient, gradient.mT, beta=_SQUARES_DECAY, alpha=1 - _SQUARES_DECAY)
        right.baddbmm_(gradient.mT, gradient, beta=_SQUARES_DECAY, alpha=1 - _SQUARES_DECAY)
        rotated = left_basis.mT @ gradient @ right_basis
        momentum.lerp_(rotated, 1 - _MOMENTUM)
        squares.lerp_(rotated.square_(), 1 - _SQUARES_DECAY)
        update = left_basis @ (momentum / squares.sqrt().add_(_EPSILON)) @ right_basis.mT
        if parameters[0].ndim > 1:  # Biases and gains get no weight decay.
            torch._foreach_mul_(parameters, shrink)
        torch._foreach_sub_(parameters, update.mul_(rate).view(-1, *parameters[0].shape).unbind())

    def change_bases(self, new_left: Tensor, new_right: Tensor) -> None:
        """Adopt new eigenvectors, and rotate M and V from the old bases into the new ones."""
        momentum, squares, _, left_basis, _, right_basis = self.state.values()
        left_turn, right_turn = new_left.mT @ left_basis, right_basis.mT @ new_right
        momentum.copy_(left_turn @ momentum @ right_turn)
        squares.copy_(left_turn.square() @ squares @ right_turn.square())
        left_basis.copy_(new_left)
        right_basis.copy_(new_right)


class Soap:
    """The optimiser. Call `prepare` and then `step`. A checkpoint stores the tensors in `state`.

    The two are separate because `step` always does the same work, so a CUDA graph can record it.
    """

    def __init__(
        self, parameters: Iterable[tuple[str, Tensor]], weight_decay: float, parallel_map: Map
    ) -> None:
        alike: dict[Any, dict[str, Tensor]] = collections.defaultdict(dict)
        for name, parameter in parameters:
            alike[name if parameter.is_cpu else parameter.shape][name] = parameter
        self._stacks = [_Stack(each) for each in alike.values()]
        self._weight_decay, self._map = weight_decay, parallel_map
        self._rate, self._shrink = parameter.new_zeros(2).unbind()
        self._coming_bases: Iterator[Tensor] | None = None
        self.state: dict[str, Tensor] = {}
        for stack in self._stacks:
            for place, name in enumerate(stack.parameters):
                self.state |= {f"{name}.{part}": each[place] for part, each in stack.state.items()}

    def prepare(self, step: int, rate: float) -> None:
        """Set the rate for this step, which counts from 1, and renew the bases if they are due."""
        done, is_cpu = step - 1, self._rate.is_cpu
        between = _STEPS_BETWEEN_BASES if is_cpu else _GPU_STEPS_BETWEEN_BASES
        if done and (done <= _FIRST_STEPS or done % between == 0):
            sides = [each.state[side].cpu() for each in self._stacks for side in ("left", "right")]
            self._coming_bases = iter(self._map(_eigenvectors, itertools.chain(*sides)))
        if is_cpu or done <= _FIRST_STEPS or done % between == _GPU_STEPS_MEANWHILE:
            self._adopt_bases()
        # This is Adam's correction for averages that began at zero.
        self._rate.fill_(rate * (1 - _SQUARES_DECAY**step) ** 0.5 / (1 - _MOMENTUM**step))
        self._shrink.fill_(1 - rate * self._weight_decay)

    def step(self) -> None:
        """Update the parameters from their gradients."""
        map_stacks = self._map if self._rate.is_cpu else map
        list(map_stacks(lambda stack: stack.step(self._rate, self._shrink), self._stacks))

    def _adopt_bases(self) -> None:
        """Wait for the bases that the threads are finding, if any, and change to them."""
        found, self._coming_bases = self._coming_bases, None
        if found is None:
            return
        for stack in self._stacks:
            left, right = (torch.stack([next(found) for _ in stack.parameters]) for _ in range(2))
            stack.change_bases(left.to(self._rate.device), right.to(self._rate.device))


def _eigenvectors(matrix: Tensor) -> Tensor:
    # Adding a little to the diagonal keeps the solver stable for a layer with no gradient yet.
    scaled = matrix / matrix.diagonal().max().clamp(min=1e-30)
    return torch.linalg.eigh(scaled + 1e-6 * torch.eye(len(matrix))).eigenvectors
