"""Many games that are searched and played in step, so that each call of the network serves all."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from kosumi.base.chance import new_dice
from kosumi.base.jit import Array, Struct, inline, kernel, scratch, steady
from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import EMPTY, MAX_MOVES, PASS, POINTS, sign
from kosumi.board.stones import clear, play
from kosumi.dataset.corpus import ADVICE, TOP_MOVES, WHOLE_SHARE, Corpus
from kosumi.dataset.store import colour_of, point_of, to_stored
from kosumi.features.encoder import Inputs
from kosumi.game.rules import Rules
from kosumi.game.terms import PASS_ALIVE, new_terms, situation
from kosumi.model.answers import Answers
from kosumi.model.model import Model
from kosumi.rollout.move_features import NO_CHANCE
from kosumi.rollout.rollouts import uniform_move
from kosumi.search import gumbel, puct
from kosumi.search.leaves import deliver, new_batch
from kosumi.search.method import new_method
from kosumi.search.settings import SearchSettings
from kosumi.search.tree import (
    CANDIDATE,
    NO_NODE,
    NODE,
    Tree,
    candidates_of,
    clear_tree,
    mean_outcome,
    new_node,
    new_tree,
    set_priors,
)
from kosumi.selfplay.clearing import ask_about_passers, put_off_passes
from kosumi.selfplay.packing import longest_game, pack_game
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import Start

Evaluate: TypeAlias = Callable[[Inputs, int], Answers]
"""Answers so many rows of a batch."""

RULES = Rules.named("chinese")
_CACHE_BYTES = 16 << 20
_NOISE_SHARE = 0.25
_NOISE_CONCENTRATION = 10.83  # AlphaGo Zero's 0.03 for each of 361 points, on any board.
_FULL_SHARE_WHEN_DECIDED = 0.25

_SEAT = np.dtype(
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
    seats: Array  # _SEAT[games]
    moves: Array  # uint16[games, longest], as they are stored.
    advice: Array  # ADVICE[games, longest]


class Table:
    """Each seat holds a game, as a root of one tree. `evaluate` replaces the model's network."""

    def __init__(
        self,
        model: Model,
        settings: PlaySettings,
        size: int,
        seats: int,
        seed: tuple[int, ...],
        evaluate: Evaluate | None = None,
    ) -> None:
        self._settings, self._size, self.seats = settings, size, seats
        self._evaluate = evaluate or model.networks.evaluate
        self._dice = np.random.default_rng(seed)
        self.network_seconds, self.evaluations = 0.0, 0
        self._by_puct, self._by_gumbel = steady(puct.descend), steady(gumbel.descend)
        self._deliver = steady(deliver)
        search = SearchSettings(
            rollout_weight=0,
            c_puct=settings.c_puct,
            score_weight=settings.score_weight,
            prior_temperature=1,  # The policy learns from its own search, so more would flatten it.
        )
        self._method = new_method(search, model, _CACHE_BYTES)
        # So much that the tree can never fill. Only what it uses is ever touched.
        nodes, longest = (
            seats * (max(settings.visits, settings.fast_visits) + 2),
            longest_game(size),
        )
        most_bytes = 5 * nodes * (NODE.itemsize + (size**2 + 1) * CANDIDATE.itemsize)
        self._tree = new_tree(most_bytes, seats, longest + 1)
        self._tree.roots["terms"] = new_terms(RULES, 0)
        self._tree.roots["terms"]["ending"] = PASS_ALIVE  # A network that is learning cannot agree.
        self._batch = new_batch(seats, self._method, model.file.encoder, size, new_dice(*seed))
        self._log = _Log(
            np.zeros(seats, _SEAT),
            np.zeros((seats, longest), np.uint16),
            np.zeros((seats, longest), ADVICE),
        )

    def begin(self, seat: int, start: Start, resign_below: float) -> None:
        resign_below = NEVER if start.is_audited else resign_below
        facts = (True, start.is_audited, start.is_evened, start.komi_noise, resign_below, EMPTY, 0)
        self._log.seats[seat] = facts
        self._log.advice[seat].view(np.uint8).fill(0)
        self._tree.roots["terms"]["komi"][seat] = start.komi + start.komi_noise
        # A start leaves room for the game, whatever a record holds.
        moves, dice = start.moves[: self._size**2], self._batch.dice
        _begin(self._tree, self._log, seat, self._size, moves, start.random_moves, dice)

    def move(self) -> dict[int, Corpus]:
        """Move in every game. Returns those that end, by seat; an audited one is held out."""
        settings, tree, seats, dice = self._settings, self._tree, self._log.seats, self._dice
        were_playing = seats["playing"].copy()
        clear_tree(tree)
        _new_roots(tree, seats)
        self._visit(self._by_puct)
        if settings.clears_dead_stones:
            asked = np.empty(len(seats), np.int64)
            if rows := ask_about_passers(tree, self._batch.inputs, asked):
                put_off_passes(tree, asked[:rows], self._ask(rows).ownership)

        is_decided = seats["certainty"] > 2 * settings.decided_above - 1
        full_share = settings.full_share * np.where(is_decided, _FULL_SHARE_WHEN_DECIDED, 1)
        # A root that is evened now was judged at another komi, so it would teach amiss.
        full = (dice.random(len(seats)) < full_share) & ~seats["to_be_evened"]
        _even_komis(tree, seats)
        visits = np.where(full, settings.visits, settings.fast_visits) * were_playing
        tree.roots["visits_left"] = visits
        shape = (len(seats), self._size**2 + 1)
        in_opening = tree.roots["board"]["move_number"] < int(settings.sampled_share * shape[1])
        by_gumbel = settings.root == "gumbel"
        # For PUCT, a little noise breaks ties.
        heat = np.where(in_opening, 1.0, settings.temperature if by_gumbel else 1e-6)
        noise = _gumbel_noise(dice, shape) * heat[:, None].astype(np.float32)
        plan = gumbel.Plan(noise, visits, settings.drawn_moves, settings.value_scale)
        if by_gumbel:
            _prepare_roots(tree, np.zeros(shape))
            self._visit(self._by_gumbel, plan)
        else:
            moves = np.maximum(tree.nodes["candidate_count"][tree.roots["node"]], 1)
            dirichlet = dice.gamma(_NOISE_CONCENTRATION / moves[:, None], size=shape)
            _prepare_roots(tree, dirichlet * full[:, None])
            self._visit(self._by_puct)
        _play_moves(tree, self._method.settings, plan, by_gumbel, full, self._log)
        ended = np.flatnonzero(were_playing & ~seats["playing"])
        return {seat: self._pack(seat) for seat in ended.tolist()}

    def _visit(self, descend: Callable[..., int], *plan: gumbel.Plan) -> None:
        while descend(self._tree, self._method, self._batch, *plan):
            answers = self._ask(int(self._batch.tally["rows"]))
            self._deliver(self._tree, self._method, self._batch, answers)

    def _ask(self, rows: int) -> Answers:
        started = time.thread_time()
        answers = self._evaluate(self._batch.inputs, rows)
        self.network_seconds += time.thread_time() - started
        self.evaluations += rows
        return answers

    def _pack(self, seat: int) -> Corpus:
        root, (seats, moves, advice) = self._tree.roots[seat], self._log
        komi, resigned = root["terms"]["komi"], seats["resigned"][seat]
        game = pack_game(root.board, komi, moves[seat], advice[seat], resigned)
        game.games["held_out"] = seats["is_audited"][seat]
        return game


def _gumbel_noise(dice: np.random.Generator, shape: tuple[int, int]) -> Array:
    return -np.log(dice.standard_exponential(shape, np.float32) + np.float32(1e-20))


@kernel
def _begin(
    tree: Tree, log: _Log, seat: int, size: int, moves: Array, random_moves: int, dice: Array
) -> None:
    root = tree.roots[seat]
    clear(root.board, size)
    for point in range(POINTS):  # Left from the last game, they would call for checks of superko.
        root.board.played_at[point] = 0
    tree.histories[seat, 0], root.history_length = situation(0, root.board.to_play), 1
    for stored in moves:
        if point_of(stored) == PASS:
            return
        _play(tree, log, seat, point_of(stored), colour_of(stored))
    for _ in range(random_moves):
        move = uniform_move(root.board, dice)
        if move != PASS:
            _play(tree, log, seat, move, root.board.to_play)


@inline
def _play(tree: Tree, log: _Log, seat: int, move: int, colour: int) -> None:
    root = tree.roots[seat]
    log.moves[seat, root.board.move_number] = to_stored(colour, move)
    play(root.board, move, colour)
    tree.histories[seat, root.history_length] = situation(root.board.hash, root.board.to_play)
    root.history_length += 1


@kernel
def _new_roots(tree: Tree, seats: Array) -> None:
    for number, root in enumerate(tree.roots):
        root.visits_left = seats[number].playing
        if seats[number].playing:
            root.node = new_node(tree, NO_NODE, 0)


@kernel
def _even_komis(tree: Tree, seats: Array) -> None:
    """What is left of the lead is the start's noise."""
    for number, root in enumerate(tree.roots):
        if seats[number].to_be_evened:
            lead = sign(root.board.to_play) * tree.nodes[root.node].own_lead
            root.terms.komi += round(lead + seats[number].komi_noise)
            seats[number].to_be_evened = False


@kernel
def _prepare_roots(tree: Tree, noise: Array) -> None:
    """Ban the moves in pass-alive land, and mix in noise: float64[roots, places], unscaled."""
    owners = scratch(POINTS, np.uint8)
    logits = scratch(POINTS, np.float32)
    for number, root in enumerate(tree.roots):
        if root.node == NO_NODE:
            continue
        node = tree.nodes[root.node]
        total = 0.0
        for place in range(node.candidate_count):
            total += noise[number, place]
        mark_pass_alive(root.board, False, owners)
        for place, candidate in enumerate(tree.candidates[candidates_of(node)]):
            prior = (1 - _NOISE_SHARE) * candidate.prior
            prior += _NOISE_SHARE * noise[number, place] / max(total, 1e-300)
            logits[candidate.move] = np.log(prior) if owners[candidate.move] == EMPTY else NO_CHANCE
        set_priors(tree, node, logits)


@kernel
def _play_moves(
    tree: Tree, settings: Struct, plan: gumbel.Plan, by_gumbel: bool, full: Array, log: _Log
) -> None:
    logits = scratch(MAX_MOVES, np.float64)
    children = scratch(MAX_MOVES, np.int32)
    for number, root in enumerate(tree.roots):
        seat, board, node = log.seats[number], root.board, tree.nodes[root.node]
        if not seat.playing:
            continue
        gumbel.improved_logits(tree, settings, number, plan.value_scale, logits, children)
        best = 0
        if by_gumbel:
            best = gumbel.choose(tree, settings, plan, number, True)[0]
        else:
            # Adding Gumbel noise to the logits draws a move by its visits.
            noise = plan.noise[number]
            for place in range(node.candidate_count):
                logits[place] = np.log(tree.nodes[children[place]].visits)
                if logits[place] + noise[place] > logits[best] + noise[best]:
                    best = place

        advice = log.advice[number, board.move_number]
        advice.win, advice.lead = mean_outcome(tree.nodes[children[best]], settings)
        if max(advice.win, -mean_outcome(node, settings)[0]) < seat.resign_below:
            seat.resigned, seat.playing = board.to_play, False
            continue
        win_before = log.advice[number, max(board.move_number - 1, 0)].win
        seat.certainty = min(abs(advice.win), abs(win_before))
        if full[number]:
            _note_policy(tree.candidates[candidates_of(node)], logits, advice)
        _play(tree, log, number, tree.candidates[node.first_candidate + best].move, board.to_play)
        seat.playing = board.passes < 2 and board.move_number < log.moves.shape[1]


@kernel
def _note_policy(candidates: Array, logits: Array, advice: Struct) -> None:
    """Keep the likeliest moves, each with its chance beside the best one's. Uses up `logits`."""
    highest = 0.0
    for rank in range(min(TOP_MOVES, len(candidates))):
        best, its_logit = 0, logits[0]
        for place in range(len(candidates)):
            if logits[place] > its_logit:
                best, its_logit = place, logits[place]
        highest = its_logit if rank == 0 else highest
        advice.moves[rank] = candidates[best].move if its_logit > -np.inf else PASS
        advice.shares[rank] = round(WHOLE_SHARE * np.exp(its_logit - highest))
        logits[best] = -np.inf
