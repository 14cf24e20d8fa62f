"""SOAP (Vyas et al. 2024): Adam, run in the eigenbasis of Shampoo's preconditioner.

A convolution is treated as a matrix of outputs by inputs. Layers this small make the extra
algebra cheap beside the gradient itself, and each sample teaches more than with Adam or Muon.
"""

import collections
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import torch
from torch import Tensor

Spread: TypeAlias = Callable[..., Iterable[Any]]
"""A `map`, which may share its work out among threads."""

_MOMENTUM = 0.95
_SQUARES_DECAY = 0.99
_STEPS_BETWEEN_BASES = 80
_GPU_STEPS_BETWEEN_BASES = 240  # Its steps are so quick that it would mostly wait for them.
_FIRST_STEPS = 8  # The statistics change fast at first: find the basis after each of these.
_EPSILON = 1e-10


class _Stack:
    """Parameters of one shape, whose state is stacked so that a GPU treats them all at once."""

    def __init__(self, parameters: dict[str, Tensor]) -> None:
        self.parameters = parameters
        first, count = next(iter(parameters.values())), len(parameters)
        outputs, inputs = len(first), first.numel() // len(first)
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
        turned = left_basis.mT @ gradient @ right_basis
        momentum.lerp_(turned, 1 - _MOMENTUM)
        squares.lerp_(turned.square_(), 1 - _SQUARES_DECAY)
        update = left_basis @ (momentum / squares.sqrt().add_(_EPSILON)) @ right_basis.mT
        if parameters[0].ndim > 1:
            torch._foreach_mul_(parameters, shrink)
        torch._foreach_sub_(parameters, update.mul_(rate).view(-1, *parameters[0].shape).unbind())

    def change_bases(self, new_left: Tensor, new_right: Tensor) -> None:
        # Invariant: `momentum` and `squares` are held in the bases. Carry them over.
        momentum, squares, _, left_basis, _, right_basis = self.state.values()
        left_turn, right_turn = new_left.mT @ left_basis, right_basis.mT @ new_right
        momentum.copy_(left_turn @ momentum @ right_turn)
        squares.copy_(left_turn.square() @ squares @ right_turn.square())
        left_basis.copy_(new_left)
        right_basis.copy_(new_right)


class Soap:
    """Its whole state is the flat dictionary `state`, which a checkpoint stores as it is.

    Call `prepare`, then `step`, which does the same work on the same tensors every time.
    """

    def __init__(self, parameters: Iterable[tuple[str, Tensor]], weight_decay: float) -> None:
        alike: dict[Any, dict[str, Tensor]] = collections.defaultdict(dict)
        for name, parameter in parameters:
            alike[name if parameter.is_cpu else parameter.shape][name] = parameter
        self._stacks = [_Stack(each) for each in alike.values()]
        self._weight_decay = weight_decay
        self._rate, self._shrink = parameter.new_zeros(2).unbind()
        self.state: dict[str, Tensor] = {"steps": torch.zeros((), dtype=torch.int64)}
        for stack in self._stacks:
            for place, name in enumerate(stack.parameters):
                self.state |= {f"{name}.{part}": each[place] for part, each in stack.state.items()}

    def prepare(self, rate: float, spread: Spread) -> None:
        done = int(self.state["steps"])
        between = _STEPS_BETWEEN_BASES if self._rate.is_cpu else _GPU_STEPS_BETWEEN_BASES
        if done and (done <= _FIRST_STEPS or done % between == 0):
            self._find_bases(spread)
        steps = int(self.state["steps"].add_(1))
        self._rate.fill_(rate * (1 - _SQUARES_DECAY**steps) ** 0.5 / (1 - _MOMENTUM**steps))
        self._shrink.fill_(1 - rate * self._weight_decay)

    def step(self, spread: Spread) -> None:
        list(spread(lambda stack: stack.step(self._rate, self._shrink), self._stacks))

    def _find_bases(self, spread: Spread) -> None:
        sides = [stack.state[side].cpu() for stack in self._stacks for side in ("left", "right")]
        found = iter(spread(_eigenvectors, [matrix for side in sides for matrix in side]))
        bases = [torch.stack([next(found) for _ in side]).to(self._rate.device) for side in sides]
        for stack, left, right in zip(self._stacks, bases[::2], bases[1::2], strict=True):
            stack.change_bases(left, right)


def _eigenvectors(matrix: Tensor) -> Tensor:
    # A little on the diagonal keeps the solver steady where a layer has had no gradient yet.
    scaled = matrix / matrix.diagonal().max().clamp(min=1e-30)
    return torch.linalg.eigh(scaled + 1e-6 * torch.eye(len(matrix))).eigenvectors
