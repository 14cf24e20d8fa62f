"""Averaging the weights of several checkpoints of one network, which is often a little stronger.

The checkpoints of a run wander around a good set of weights, and their mean lies nearer to it than
most of them do (Izmailov et al. 2018). It works only for models that descend from one another.
"""

import itertools
from collections.abc import Sequence

import torch

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.dataset.augmentation import Augmentation
from kosumi.dataset.samples import Sampler
from kosumi.features.encoder import Inputs
from kosumi.nn.model_file import JOINT, PATTERNS, ModelFile
from kosumi.rollout.policy import PatternPolicies
from kosumi.selfplay.searched import SearchedGames, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import starts
from kosumi.training.export.model_files import export_policy_value, load_policy_value
from kosumi.training.networks.layers import GainCorrection

_CALIBRATION_SIZES, _CALIBRATION_GAMES, _CALIBRATION_ROWS = (9, 19), 4, 50
_CALIBRATION_PLAY = PlaySettings(visits=2, lopsided_share=0.25)


def average_models(models: Sequence[ModelFile]) -> ModelFile:
    """Return a model with the mean of their weights. All else is that of the most trained one."""
    for model in models:
        if JOINT not in model.networks:
            raise KosumiError(f"{model.name}: only kosumi's policy-value networks can be averaged")
        if model.networks != models[0].networks:
            raise KosumiError(f"{model.name}: its network differs from that of {models[0].name}")
    networks = [load_policy_value(model) for model in models]
    weights = [network.state_dict() for network in networks]
    mean = {
        name: torch.stack([each[name] for each in weights]).double().mean(0) for name in weights[0]
    }
    lengths = torch.stack([GainCorrection(network).lengths() for network in networks]).mean(0)
    networks[0].load_state_dict(mean)
    GainCorrection(networks[0]).apply(lengths)
    latest = max(models, key=_positions)
    policies = PatternPolicies.from_bytes(latest.member(PATTERNS))
    # The latest model's test results are not those of the mean.
    facts = {name: fact for name, fact in latest.training.items() if name != "held_out"}
    facts["averaged"] = [_positions(model) for model in models]
    has_int8 = any(f"{JOINT}.int8.onnx" in model.members for model in models)
    calibration = _sample_positions(latest, policies) if has_int8 else []
    return export_policy_value(networks[0], policies, calibration, facts)


def _positions(model: ModelFile) -> int:
    positions = model.training.get("positions")
    return positions if isinstance(positions, int) else 0


def _sample_positions(model: ModelFile, policies: PatternPolicies) -> list[Inputs]:
    """Return positions from a few quick games, which show the int8 quantiser what to expect."""
    say("Playing a few games, to make the network's int8 form.")
    batches = []
    for size in _CALIBRATION_SIZES:
        job = SearchedGames(
            number=0,
            model=model,
            settings=_CALIBRATION_PLAY,
            size=size,
            starts=(*itertools.islice(starts(_CALIBRATION_PLAY, size, (0,)), _CALIBRATION_GAMES),),
            seed=(0,),
            device="cpu",
        )
        sampler = Sampler(play_searched_games(job).corpus, policies, model.encoder, size, None)
        augmentation = Augmentation(other_counting=0.3)
        batches += [sampler.batch(_CALIBRATION_ROWS, augmentation, seed) for seed in range(2)]
    return [batch.inputs for batch in batches]
