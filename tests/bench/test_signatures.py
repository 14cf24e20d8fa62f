"""The signatures, which show that a change left the behaviour of search and training alone."""

import dataclasses

from kosumi.bench.signatures import puct_signature, signatures
from kosumi.nn.model import Model


def test_the_signatures_are_as_published(model):
    """If a change is meant to alter one of them, show a match for it and update this."""
    assert signatures(model) == {
        "puct": "8a236f555107",
        "uct": "e0e054975ccb",
        "self_play": "b5c41c3de9f0",
        "training": "8b140c05b2c0",
    }


def test_a_model_for_one_size_has_a_signature_too(model):
    narrow = Model(dataclasses.replace(model.file, sizes=[9]))
    assert puct_signature(narrow) == puct_signature(model)
