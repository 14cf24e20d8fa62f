"""The loss of the policy-value network, which is a weighted sum of five losses.

AlphaGo Zero has the first two (Silver et al. 2017, equation 1). The others are auxiliary targets
after KataGo's (Wu 2019), which get far more out of each game than its one result does.

    policy     the cross-entropy with the move that was played, or with the search's policy
    win        the cross-entropy with the result, where the paper has the squared error
    reply      the cross-entropy with the opponent's next move
    lead       the Huber loss of the final score, measured in widths of the board
    ownership  the cross-entropy with the final owner of each point
"""

import dataclasses

import torch
from torch import Tensor
from torch.nn import functional

from kosumi.base.settings import between, check_fields
from kosumi.dataset.samples import NO_TARGET
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.trainer.tensors import Tensors


@dataclasses.dataclass(frozen=True, kw_only=True)
class LossWeights:
    """The `losses` table of a stage, which gives the weight of each loss."""

    policy: float = between(1.0, 0)
    reply: float = between(0.2, 0)
    win: float = between(0.3, 0)
    lead: float = between(0.2, 0)
    ownership: float = between(3.0, 0)

    def __post_init__(self) -> None:
        check_fields(self)

    def loss(self, network: PolicyValueNetwork, batch: Tensors) -> dict[str, Tensor]:
        """Return each loss, their weighted sum as "loss", and the policy's "accuracy"."""
        planes, scalars, policy, reply, win, lead, _, counted = batch
        outputs, width = network(planes, scalars), planes.shape[1]
        reply_errors = functional.cross_entropy(
            outputs.reply, reply, ignore_index=NO_TARGET, reduction="none"
        )
        lead_errors = functional.huber_loss(outputs.lead / width, lead / width, "none", delta=0.5)
        losses = {
            "policy": functional.cross_entropy(outputs.policy, policy),
            "reply": reply_errors.mean(),
            "win": functional.binary_cross_entropy_with_logits(outputs.win, win),
            "lead": (counted * lead_errors).mean(),
            "ownership": ownership_loss(outputs.ownership, batch),
        }
        total = torch.stack([getattr(self, name) * loss for name, loss in losses.items()]).sum()
        return losses | {"loss": total, "accuracy": accuracy(outputs.policy, policy)}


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
