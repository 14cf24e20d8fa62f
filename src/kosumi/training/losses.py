"""How wrong the joint network is on a batch."""

import dataclasses

import torch
from torch import Tensor
from torch.nn import functional

from kosumi.dataset.samples import NO_TARGET, Batch
from kosumi.training.network import JointNetwork


@dataclasses.dataclass(frozen=True, kw_only=True)
class LossWeights:
    policy: float = 1.0
    reply: float = 0.2
    win: float = 0.3
    lead: float = 0.2
    ownership: float = 3.0


def measure(network: JointNetwork, batch: Batch, rows: slice = slice(None)) -> dict[str, Tensor]:
    """Each loss that `LossWeights` names, and the share of moves guessed."""
    device = network.stem.weight.device
    planes, scalars, move, reply, win, lead, ownership = (
        torch.from_numpy(array[rows]).to(device)
        for array in (batch.inputs.planes, batch.inputs.scalars, *batch.targets)
    )
    said = network(planes, scalars)
    width = planes.shape[1]

    def surprise(logits: Tensor, played: Tensor) -> Tensor:
        total = functional.cross_entropy(logits, played, ignore_index=NO_TARGET, reduction="sum")
        return total / len(played)

    return {
        "policy": surprise(said.policy, move),
        "reply": surprise(said.reply, reply),
        "win": functional.binary_cross_entropy_with_logits(said.win, win),
        "lead": functional.huber_loss(said.lead / width, lead / width, delta=0.5),
        "ownership": functional.binary_cross_entropy_with_logits(
            2 * said.ownership, (1 + ownership) / 2
        ),
        "accuracy": (said.policy.argmax(1) == move).sum() / (move != NO_TARGET).sum().clamp(min=1),
    }


def total_loss(measures: dict[str, Tensor], weights: LossWeights) -> Tensor:
    terms = [weight * measures[name] for name, weight in dataclasses.asdict(weights).items()]
    return torch.stack(terms).sum()
