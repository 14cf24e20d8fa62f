"""Preparing a KataGo network to run: reading it, and quantising it where that is safe.

Quantising needs to know how large each layer's inputs get, which a few positions show. The same
positions then check that the int8 network still agrees with the float one. The result is cached.
"""

import numpy as np

from kosumi.base.errors import KosumiError
from kosumi.base.progress import say
from kosumi.board.geometry import MAX_SIZE, SYMMETRIES
from kosumi.board.stones import new_board, play
from kosumi.features.encoder import Inputs, encode, new_inputs
from kosumi.game.packed_rules import pack_rules
from kosumi.game.rules import Rules
from kosumi.jit.cache import cached
from kosumi.jit.kernels import Array, struct
from kosumi.jit.rng import new_rng
from kosumi.jit.vectors import HAS_VNNI, LANES, aligned_zeros
from kosumi.nn.backends.numba.quantised import QuantisedLayer, quantise_layer
from kosumi.nn.katago.evaluator import KataGoEvaluator, linear_layers
from kosumi.nn.katago.header import Header, Words, read_header
from kosumi.nn.katago.layers import Linear, Network
from kosumi.nn.katago.parser import parse_network
from kosumi.nn.model_file import PATTERNS, ModelFile
from kosumi.nn.outputs import LEAD, WIN, softmax
from kosumi.rollout.playout import PLAYOUT
from kosumi.rollout.policy import PatternPolicies
from kosumi.rollout.replies import new_replies
from kosumi.rollout.rollouts import roll_out

_CALIBRATION_MOVES = range(4, 300, 20)
# How far int8 may be from float on average: in the win, in the lead, and in misplaced probability.
_TOLERANCES = 0.05, 1.0, 0.08


def load_katago(model: ModelFile, int8: bool | None, device: str | None) -> KataGoEvaluator:
    """Return the network, in int8 if the processor has VNNI and that is accurate enough."""
    if device not in (None, "cpu"):
        raise KosumiError(f"KataGo's networks run only on the processor, not on {device!r}")
    if not HAS_VNNI or int8 is False:
        return KataGoEvaluator(*_read(model))
    header, network = cached(_quantised, model, f"{model.checksum} {LANES}") or _read(model)
    for layer in linear_layers(network):  # AMX loads its tiles quickest from whole cache lines.
        if isinstance(layer.weights, QuantisedLayer):
            filters = aligned_zeros(*layer.weights.filters.shape).view(np.int32)
            filters[:] = layer.weights.filters
            layer.weights = layer.weights._replace(filters=filters)
    return KataGoEvaluator(header, network)


def _read(model: ModelFile) -> tuple[Header, Network]:
    with model.reading_katago() as data:
        return read_header(Words(data)), parse_network(data)


def _quantised(model: ModelFile) -> tuple[Header, Network] | None:
    """Return the network with its trunk in int8, or None if that would change its outputs."""
    header, network = _read(model)
    say(f"Preparing {model.title}. This is done once, and takes up to a minute.")
    largest: dict[Linear, Array] = {}

    def observe(layer: Linear, board: Array) -> None:
        largest[layer] = np.maximum(largest.get(layer, 0), abs(board).max(0))

    in_float = KataGoEvaluator(header, network, observe)
    inputs = _calibration_positions(in_float.encoder, model)
    exact = in_float.evaluate(inputs, len(inputs.planes))
    for layer, its_inputs in largest.items():
        layer.weights = quantise_layer(np.asarray(layer.weights), its_inputs)
    found = KataGoEvaluator(header, network).evaluate(inputs, len(inputs.planes))
    errors = abs(found.value - exact.value).mean(0)
    misplaced = abs(softmax(found.policy) - softmax(exact.policy)).sum(1).mean() / 2
    is_close = np.less([errors[WIN], errors[LEAD], misplaced], _TOLERANCES).all()
    return (header, network) if is_close else None


def _calibration_positions(encoder: str, model: ModelFile) -> Inputs:
    """Return positions from every stage of a game, each from a rollout of its own."""
    inputs, playout, rng = (
        new_inputs(encoder, len(_CALIBRATION_MOVES), MAX_SIZE),
        struct(PLAYOUT),
        new_rng(0),
    )
    tables = PatternPolicies.from_bytes(model.member(PATTERNS)).tables
    for row, moves in enumerate(_CALIBRATION_MOVES):
        board = new_board(MAX_SIZE)
        roll_out(playout, board, tables, new_replies(), 0.0, rng)
        for move in playout.moves[:moves].tolist():
            play(board, move, int(board.to_play))
        rules = pack_rules(Rules.named("japanese" if row % 3 == 0 else "chinese"), 7)
        encode(board, rules, row % SYMMETRIES, inputs, row)
    return inputs
