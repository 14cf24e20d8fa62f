"""Many games that are searched and played in step, so that each call of the network serves all."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import EMPTY, MAX_MOVES, PASS, POINTS, sign
from kosumi.board.stones import clear, play
from kosumi.dataset.corpus import ADVICE, TOP_MOVES, WHOLE_SHARE, Corpus
from kosumi.dataset.store import colour_of, point_of, to_stored
from kosumi.features.encoder import Inputs
from kosumi.game.packed_rules import PASS_ALIVE, pack_rules, situation_hash
from kosumi.game.rules import Rules
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch, with_cached_dispatch
from kosumi.jit.rng import new_rng
from kosumi.mcts import gumbel, puct
from kosumi.mcts.backup import finish_simulations
from kosumi.mcts.dirichlet_noise import add_dirichlet_noise
from kosumi.mcts.parameters import new_parameters
from kosumi.mcts.settings import SearchSettings
from kosumi.mcts.simulation import new_batch
from kosumi.mcts.tree import (
    EDGE,
    NO_NODE,
    NODE,
    Tree,
    clear_tree,
    edges_of,
    new_node,
    new_tree,
    set_priors,
)
from kosumi.mcts.utility import mean_outcome
from kosumi.nn.model import Model
from kosumi.nn.outputs import NetworkOutputs
from kosumi.rollout.move_features import NO_CHANCE
from kosumi.rollout.rollouts import uniform_move
from kosumi.selfplay.cleanup import ask_about_passers, put_off_passes
from kosumi.selfplay.packing import longest_game, pack_game
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import Start

Evaluate: TypeAlias = Callable[[Inputs, int], NetworkOutputs]
"""Answers so many rows of a batch."""

RULES = Rules.named("chinese")
_CACHE_BYTES = 16 << 20
_FULL_SHARE_WHEN_DECIDED = 0.25

_SLOT = np.dtype(
    [
        ("playing", np.bool_),
        ("is_audited", np.bool_),
        ("to_be_evened", np.bool_),
        ("komi_noise", np.float64),
        ("resign_below", np.float64),
        ("resigned", np.uint8),  # A colour, or EMPTY.
        ("certainty", np.float64),  # The lesser size of the last two searches' wins.
    ],
    align=True,
)


class _Log(NamedTuple):
    slots: Array  # _SEAT[games]
    moves: Array  # uint16[games, longest], as they are stored.
    advice: Array  # ADVICE[games, longest]


class GameBatch:
    """Each seat holds a game, as a root of one tree. `evaluate` replaces the model's network."""

    def __init__(
        self,
        model: Model,
        settings: PlaySettings,
        size: int,
        slots: int,
        seed: tuple[int, ...],
        evaluate: Evaluate | None = None,
    ) -> None:
        self._settings, self._size, self.slots = settings, size, slots
        self._evaluate = evaluate or model.evaluator.evaluate
        self._rng = np.random.default_rng(seed)
        self.network_seconds, self.evaluations = 0.0, 0
        self._by_puct, self._by_gumbel = (
            with_cached_dispatch(puct.select_leaves),
            with_cached_dispatch(gumbel.select_leaves),
        )
        self._finish_simulations = with_cached_dispatch(finish_simulations)
        search = SearchSettings(
            rollout_weight=0,
            c_puct=settings.c_puct,
            score_weight=settings.score_weight,
            prior_temperature=1,  # The policy learns from its own search, so more would flatten it.
        )
        self._parameters = new_parameters(search, model, _CACHE_BYTES)
        # So much that the tree can never fill. Only what it uses is ever touched.
        nodes, longest = (
            slots * (max(settings.visits, settings.fast_visits) + 2),
            longest_game(size),
        )
        most_bytes = 5 * nodes * (NODE.itemsize + (size**2 + 1) * EDGE.itemsize)
        self._tree = new_tree(most_bytes, slots, longest + 1)
        self._tree.roots["rules"] = pack_rules(RULES, 0)
        self._tree.roots["rules"]["ending"] = PASS_ALIVE  # A network that is learning cannot agree.
        self._batch = new_batch(
            slots, self._parameters, model.evaluator.encoder, size, new_rng(*seed)
        )
        self._log = _Log(
            np.zeros(slots, _SLOT),
            np.zeros((slots, longest), np.uint16),
            np.zeros((slots, longest), ADVICE),
        )

    def begin(self, slot: int, start: Start, resign_below: float) -> None:
        resign_below = NEVER if start.is_audited else resign_below
        facts = (True, start.is_audited, start.is_evened, start.komi_noise, resign_below, EMPTY, 0)
        self._log.slots[slot] = facts
        self._log.advice[slot].view(np.uint8).fill(0)
        self._tree.roots["rules"]["komi"][slot] = start.komi + start.komi_noise
        # A start leaves room for the game, whatever a record holds.
        moves, rng = start.moves[: self._size**2], self._batch.rng
        _begin(self._tree, self._log, slot, self._size, moves, start.random_moves, rng)

    def move(self) -> dict[int, Corpus]:
        """Move in every game. Returns those that end, by seat; an audited one is held out."""
        settings, tree, slots, rng = self._settings, self._tree, self._log.slots, self._rng
        were_playing = slots["playing"].copy()
        clear_tree(tree)
        _new_roots(tree, slots)
        self._visit(self._by_puct)
        if settings.clears_dead_stones:
            asked = np.empty(len(slots), np.int64)
            if rows := ask_about_passers(tree, self._batch.inputs, asked):
                put_off_passes(tree, asked[:rows], self._ask(rows).ownership)

        is_decided = slots["certainty"] > 2 * settings.decided_above - 1
        full_share = settings.full_share * np.where(is_decided, _FULL_SHARE_WHEN_DECIDED, 1)
        # A root that is evened now was judged at another komi, so it would teach amiss.
        full = (rng.random(len(slots)) < full_share) & ~slots["to_be_evened"]
        _even_komis(tree, slots)
        visits = np.where(full, settings.visits, settings.fast_visits) * were_playing
        tree.roots["visits_left"] = visits
        shape = (len(slots), self._size**2 + 1)
        in_opening = tree.roots["board"]["move_number"] < int(settings.sampled_share * shape[1])
        by_gumbel = settings.root == "gumbel"
        # For PUCT, a little noise breaks ties.
        heat = np.where(in_opening, 1.0, settings.temperature if by_gumbel else 1e-6)
        noise = _gumbel_noise(rng, shape) * heat[:, None].astype(np.float32)
        plan = gumbel.GumbelRoots(noise, visits, settings.drawn_moves, settings.value_scale)
        if by_gumbel:
            _forbid_pass_alive_points(tree)
            self._visit(self._by_gumbel, plan)
        else:
            add_dirichlet_noise(tree, rng, full)
            _forbid_pass_alive_points(tree)
            self._visit(self._by_puct)
        _play_moves(tree, self._parameters.settings, plan, by_gumbel, full, self._log)
        ended = np.flatnonzero(were_playing & ~slots["playing"])
        return {slot: self._pack(slot) for slot in ended.tolist()}

    def _visit(self, descend: Callable[..., int], *plan: gumbel.GumbelRoots) -> None:
        while descend(self._tree, self._parameters, self._batch, *plan):
            outputs = self._ask(int(self._batch.counts["rows"]))
            self._finish_simulations(self._tree, self._parameters, self._batch, outputs)

    def _ask(self, rows: int) -> NetworkOutputs:
        started = time.thread_time()
        outputs = self._evaluate(self._batch.inputs, rows)
        self.network_seconds += time.thread_time() - started
        self.evaluations += rows
        return outputs

    def _pack(self, slot: int) -> Corpus:
        root, (slots, moves, advice) = self._tree.roots[slot], self._log
        komi, resigned = root["rules"]["komi"], slots["resigned"][slot]
        game = pack_game(root.board, komi, moves[slot], advice[slot], resigned)
        game.games["held_out"] = slots["is_audited"][slot]
        return game


def _gumbel_noise(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    return -np.log(rng.standard_exponential(shape, np.float32) + np.float32(1e-20))


@kernel
def _begin(
    tree: Tree, log: _Log, slot: int, size: int, moves: Array, random_moves: int, rng: Array
) -> None:
    root = tree.roots[slot]
    clear(root.board, size)
    for point in range(POINTS):  # Left from the last game, they would call for checks of superko.
        root.board.played_at[point] = 0
    tree.histories[slot, 0], root.history_length = situation_hash(0, root.board.to_play), 1
    for stored in moves:
        if point_of(stored) == PASS:
            return
        _play(tree, log, slot, point_of(stored), colour_of(stored))
    for _ in range(random_moves):
        move = uniform_move(root.board, rng)
        if move != PASS:
            _play(tree, log, slot, move, root.board.to_play)


@inline
def _play(tree: Tree, log: _Log, slot: int, move: int, colour: int) -> None:
    root = tree.roots[slot]
    log.moves[slot, root.board.move_number] = to_stored(colour, move)
    play(root.board, move, colour)
    tree.histories[slot, root.history_length] = situation_hash(root.board.hash, root.board.to_play)
    root.history_length += 1


@kernel
def _new_roots(tree: Tree, slots: Array) -> None:
    for number, root in enumerate(tree.roots):
        root.visits_left = slots[number].playing
        if slots[number].playing:
            root.node = new_node(tree, NO_NODE, 0)


@kernel
def _even_komis(tree: Tree, slots: Array) -> None:
    """What is left of the lead is the start's noise."""
    for number, root in enumerate(tree.roots):
        if slots[number].to_be_evened:
            lead = sign(root.board.to_play) * tree.nodes[root.node].own_lead
            root.rules.komi += round(lead + slots[number].komi_noise)
            slots[number].to_be_evened = False


@kernel
def _forbid_pass_alive_points(tree: Tree) -> None:
    """Give the prior 0 to the moves in pass-alive territory, at every root."""
    owners = scratch(POINTS, np.uint8)
    logits = scratch(POINTS, np.float32)
    for root in tree.roots:
        if root.node == NO_NODE:
            continue
        node = tree.nodes[root.node]
        mark_pass_alive(root.board, False, owners)
        for edge in tree.edges[edges_of(node)]:
            logits[edge.move] = np.log(edge.prior) if owners[edge.move] == EMPTY else NO_CHANCE
        set_priors(tree, node, logits)


@kernel
def _play_moves(
    tree: Tree, settings: Struct, plan: gumbel.GumbelRoots, by_gumbel: bool, full: Array, log: _Log
) -> None:
    logits = scratch(MAX_MOVES, np.float64)
    children = scratch(MAX_MOVES, np.int32)
    for number, root in enumerate(tree.roots):
        slot, board, node = log.slots[number], root.board, tree.nodes[root.node]
        if not slot.playing:
            continue
        gumbel.improved_logits(tree, settings, number, plan.value_scale, logits, children)
        best = 0
        if by_gumbel:
            best = gumbel.choose(tree, settings, plan, number, True)[0]
        else:
            # Adding Gumbel noise to the logits draws a move by its visits.
            noise = plan.noise[number]
            for index in range(node.edge_count):
                logits[index] = np.log(tree.nodes[children[index]].visits)
                if logits[index] + noise[index] > logits[best] + noise[best]:
                    best = index

        advice = log.advice[number, board.move_number]
        advice.win, advice.lead = mean_outcome(tree.nodes[children[best]], settings)
        if max(advice.win, -mean_outcome(node, settings)[0]) < slot.resign_below:
            slot.resigned, slot.playing = board.to_play, False
            continue
        win_before = log.advice[number, max(board.move_number - 1, 0)].win
        slot.certainty = min(abs(advice.win), abs(win_before))
        if full[number]:
            _note_policy(tree.edges[edges_of(node)], logits, advice)
        _play(tree, log, number, tree.edges[node.first_edge + best].move, board.to_play)
        slot.playing = board.passes < 2 and board.move_number < log.moves.shape[1]


@kernel
def _note_policy(edges: Array, logits: Array, advice: Struct) -> None:
    """Keep the likeliest moves, each with its chance beside the best one's. Uses up `logits`."""
    highest = 0.0
    for rank in range(min(TOP_MOVES, len(edges))):
        best, its_logit = 0, logits[0]
        for index in range(len(edges)):
            if logits[index] > its_logit:
                best, its_logit = index, logits[index]
        highest = its_logit if rank == 0 else highest
        advice.moves[rank] = edges[best].move if its_logit > -np.inf else PASS
        advice.shares[rank] = round(WHOLE_SHARE * np.exp(its_logit - highest))
        logits[best] = -np.inf
