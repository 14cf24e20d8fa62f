"""A few fixed steps of training, whose losses make the benchmark's training signature."""

import torch

from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.corpus import Corpus
from kosumi.selfplay.value_targets import blend_results
from kosumi.training.networks.architecture import Architecture
from kosumi.training.networks.losses import LossWeights
from kosumi.training.networks.resnet import PolicyValueNetwork
from kosumi.training.trainer.data_loader import DataLoader, samplers
from kosumi.training.trainer.devices import CPU
from kosumi.training.trainer.learner import Learner
from kosumi.training.trainer.schedule import Schedule
from kosumi.training.trainer.tensors import tensors_of

_STEPS, _BATCH = 8, 16


def losses_of_first_steps(games: Corpus) -> list[float]:
    """Train a new small network. Return each step's loss, and then that of the averaged weights.

    It uses float32 and SGD, since bf16 and SOAP would magnify the differences between processors.
    """
    torch.manual_seed(0)
    architecture, loss = Architecture(blocks=3, channels=16), LossWeights().loss
    schedule = Schedule(optimiser="sgd", averaged_share=0.5, precision="float32")
    learner = Learner(PolicyValueNetwork(architecture), schedule)
    by_size = samplers(blend_results(games, 0.5), architecture.encoder)
    loader = DataLoader(samplers=by_size, seed=0, augmentation=Augmentation(other_counting=0.5))
    batches = [tensors_of(loader.batch(_BATCH, step), CPU) for step in range(_STEPS)]
    losses = [learner.learn(loss, batch) for batch in batches]
    return [*losses, loss(learner.averaged, batches[0])["loss"].item()]
