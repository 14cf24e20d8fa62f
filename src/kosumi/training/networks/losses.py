"""How wrong the joint network is on a batch."""

import dataclasses

import torch
from torch import Tensor
from torch.nn import functional

from kosumi.base.settings import between, check_ranges
from kosumi.dataset.samples import NO_TARGET
from kosumi.training.networks.resnet import JointNetwork
from kosumi.training.trainer.tensors import Tensors


@dataclasses.dataclass(frozen=True, kw_only=True)
class LossWeights:
    policy: float = between(1.0, 0)
    reply: float = between(0.2, 0)
    win: float = between(0.3, 0)
    lead: float = between(0.2, 0)
    ownership: float = between(3.0, 0)

    def __post_init__(self) -> None:
        check_ranges(self)

    def measure(self, network: JointNetwork, batch: Tensors) -> dict[str, Tensor]:
        """Each loss, their weighted sum as "loss", and the share of the moves guessed."""
        planes, scalars, policy, reply, win, lead, _, counted = batch
        said, width = network(planes, scalars), planes.shape[1]
        reply_errors = functional.cross_entropy(
            said.reply, reply, ignore_index=NO_TARGET, reduction="none"
        )
        lead_errors = functional.huber_loss(said.lead / width, lead / width, "none", delta=0.5)
        losses = {
            "policy": functional.cross_entropy(said.policy, policy),
            "reply": reply_errors.mean(),
            "win": functional.binary_cross_entropy_with_logits(said.win, win),
            "lead": (counted * lead_errors).mean(),
            "ownership": ownership_error(said.ownership, batch),
        }
        total = torch.stack([getattr(self, name) * loss for name, loss in losses.items()]).sum()
        return losses | {"loss": total, "accuracy": accuracy(said.policy, policy)}


def ownership_error(said: Tensor, batch: Tensors) -> Tensor:
    """`said`, [rows, points], comes before a tanh. Only the games that were counted are judged."""
    errors = functional.binary_cross_entropy_with_logits(
        2 * said, (1 + batch.ownership) / 2, reduction="none"
    )
    return (batch.counted * errors.mean(1)).mean()


def accuracy(logits: Tensor, policy: Tensor) -> Tensor:
    """How often the top move is the target's, among the rows that have a target."""
    has_target = policy.sum(1) > 0
    right = has_target & (logits.argmax(1) == policy.argmax(1))
    return right.sum() / has_target.sum().clamp(min=1)
