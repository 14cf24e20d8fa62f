"""The loss of the policy-value network, which is a weighted sum of five losses.

AlphaGo Zero has the first two (Silver et al. 2017, equation 1). The others are auxiliary targets
after KataGo's (Wu 2019), which get far more out of each game than its one result does.

    policy     the cross-entropy with the move that was played, or with the search's policy
    win        the cross-entropy with the result, where the paper has the squared error
    reply      the cross-entropy with the opponent's next move
    lead       the Huber loss of the final score, measured in widths of the board
    ownership  the cross-entropy with the final owner of each point

A module's value has the paper's squared error, and so has its ownership if it gives one. The user
may also replace the whole loss with a function of their own.
"""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from kosumi.base.errors import KosumiError
from kosumi.base.settings import between, check_fields
from kosumi.dataset.samples import NO_TARGET
from kosumi.training.networks import own_code
from kosumi.training.networks.modules import JointNetwork, ModuleNetwork, named_outputs
from kosumi.training.networks.resnet import Outputs
from kosumi.training.trainer.tensors import Tensors


@dataclasses.dataclass(frozen=True, kw_only=True)
class LossWeights:
    """The `losses` table of a stage, which gives the weight of each loss."""

    policy: float = between(1.0, 0)
    reply: float = between(0.2, 0)
    win: float = between(0.3, 0)
    lead: float = between(0.2, 0)
    ownership: float = between(3.0, 0)
    function: str | None = None
    """The user's own loss, as FILE.py:NAME. The weights then have no effect."""

    def __post_init__(self) -> None:
        check_fields(self)

    def loss(self, network: JointNetwork, batch: Tensors) -> dict[str, Tensor]:
        """Return each loss, their weighted sum as "loss", and the policy's "accuracy"."""
        if self.function:
            return self._own_loss(named_outputs(network, batch.planes, batch.scalars), batch)
        outputs = network(batch.planes, batch.scalars)
        if isinstance(network, ModuleNetwork):
            losses, policy = _module_losses(outputs, batch), outputs["policy"]
        else:
            losses, policy = _five_losses(outputs, batch), outputs.policy
        total = torch.stack([getattr(self, name) * loss for name, loss in losses.items()]).sum()
        return losses | {"loss": total, "accuracy": accuracy(policy, batch.policy)}

    @functools.cached_property
    def _function(self) -> Any:
        return own_code.load(self.function or "")

    def _own_loss(self, outputs: dict[str, Tensor], batch: Tensors) -> dict[str, Tensor]:
        names = ("policy", "reply", "lead", "ownership", "counted")
        targets = {name: getattr(batch, name) for name in names} | {"value": 2 * batch.win - 1}
        with own_code.blamed_on(self.function or ""):
            result = self._function(outputs, targets)
        losses = dict(result) if isinstance(result, Mapping) else {"loss": result}
        are_numbers = all(isinstance(each, Tensor) and not each.ndim for each in losses.values())
        if "loss" not in losses or not are_numbers:
            raise KosumiError(
                f"{self.function}: it must return one number as a tensor, such as a mean, "
                'or a dict of such with the key "loss"'
            )
        if outputs["policy"].requires_grad and not losses["loss"].requires_grad:
            raise KosumiError(f"{self.function}: its loss does not depend on the network's outputs")
        return {"accuracy": accuracy(outputs["policy"], batch.policy)} | losses


def _five_losses(outputs: Outputs, batch: Tensors) -> dict[str, Tensor]:
    reply_errors = functional.cross_entropy(
        outputs.reply, batch.reply, ignore_index=NO_TARGET, reduction="none"
    )
    return {
        "policy": functional.cross_entropy(outputs.policy, batch.policy),
        "reply": reply_errors.mean(),
        "win": functional.binary_cross_entropy_with_logits(outputs.win, batch.win),
        "lead": _lead_loss(outputs.lead, batch),
        "ownership": ownership_loss(outputs.ownership, batch),
    }


def _module_losses(outputs: dict[str, Tensor], batch: Tensors) -> dict[str, Tensor]:
    """Return -π · log p and (z - v)², and a loss for the lead and ownership if they are there."""
    losses = {
        "policy": functional.cross_entropy(outputs["policy"], batch.policy),
        "win": (2 * batch.win - 1 - outputs["value"]).square().mean(),
    }
    if "lead" in outputs:
        losses["lead"] = _lead_loss(outputs["lead"], batch)
    if "ownership" in outputs:
        errors = (batch.ownership - outputs["ownership"]).square().mean(1)
        losses["ownership"] = (batch.counted * errors).mean()
    return losses


def _lead_loss(predicted: Tensor, batch: Tensors) -> Tensor:
    width = batch.planes.shape[1]
    errors = functional.huber_loss(predicted / width, batch.lead / width, "none", delta=0.5)
    return (batch.counted * errors).mean()


def ownership_loss(predicted: Tensor, batch: Tensors) -> Tensor:
    """Return the cross-entropy of ownership, which is known only in games that were counted.

    `predicted` has the shape [rows, points], and its tanh is the expected owner.
    """
    errors = functional.binary_cross_entropy_with_logits(
        2 * predicted, (1 + batch.ownership) / 2, reduction="none"
    )
    return (batch.counted * errors.mean(1)).mean()


def accuracy(logits: Tensor, policy: Tensor) -> Tensor:
    """Return how often the top move is the target's top move, among the rows with a target."""
    has_target = policy.sum(1) > 0
    right = has_target & (logits.argmax(1) == policy.argmax(1))
    return right.sum() / has_target.sum().clamp(min=1)
