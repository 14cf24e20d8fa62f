"""The probe: a few positions that a model file stores with the outputs that they should give.

A backend must reproduce them before it is used. That catches a damaged network, and a processor or
GPU that computes it wrongly.
"""

import io
import zipfile

import numpy as np

from kosumi.base.errors import ModelError
from kosumi.features.encoder import new_inputs
from kosumi.nn.evaluator import Evaluator
from kosumi.nn.model_file import OUTPUTS, PROBE, ModelFile
from kosumi.nn.outputs import WIN, softmax

# How far the outputs may be from the stored ones, as a root mean square. For the policy it is the
# share of the probability that is misplaced, because logits spread ever wider as a network learns.
_TOLERANCE = {"policy": 0.15, "win": 0.15, "value": 3.0, "ownership": 0.1}


class Probe:
    def __init__(self, model: ModelFile) -> None:
        try:
            stored = np.load(io.BytesIO(model.member(PROBE)), allow_pickle=False)
            self._inputs = new_inputs(model.encoder, *stored["planes"].shape[:2])
            self._inputs.planes[:], self._inputs.scalars[:] = stored["planes"], stored["scalars"]
            self._outputs = {
                name: stored[name] for role in model.networks for name in OUTPUTS[role]
            }
        except (OSError, ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile) as error:
            raise ModelError(f"{model.name}: damaged: {PROBE}: {error}") from None

    def check(self, evaluator: Evaluator) -> None:
        """Raise `ModelError` unless the evaluator's outputs are close to the stored ones."""
        found = evaluator.evaluate(self._inputs, len(self._inputs.planes))._asdict()
        errors = {name: found[name] - stored for name, stored in self._outputs.items()}
        errors["policy"] = abs(softmax(found["policy"]) - softmax(self._outputs["policy"]))
        errors["policy"] = errors["policy"].sum(1) / 2
        if "value" in errors:
            errors["win"] = errors["value"][:, WIN]
        for name, error in errors.items():
            if not np.sqrt(np.mean(error**2)) <= _TOLERANCE[name]:
                raise ModelError(f"it gives the wrong {name} for the model's own probe")
