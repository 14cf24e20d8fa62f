"""Batched self-play: many games are searched and played in step with each other.

A network is far quicker on a batch than on single positions. One small search cannot fill a batch
without harming itself, but many games can, with one leaf each.
"""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kosumi.board.areas import mark_pass_alive
from kosumi.board.geometry import EMPTY, MAX_MOVES, PASS, POINTS, sign
from kosumi.board.stones import clear, play
from kosumi.dataset.corpus import SEARCH_TARGET, Corpus
from kosumi.dataset.store import colour_of, point_of, to_stored
from kosumi.game.packed_rules import ALL_ALIVE, PASS_ALIVE, pack_rules, situation_hash
from kosumi.game.rules import Rules
from kosumi.jit.kernels import Array, Struct, inline, kernel, scratch, with_cached_dispatch
from kosumi.jit.rng import new_rng
from kosumi.mcts import gumbel, puct
from kosumi.mcts.backup import finish_simulations
from kosumi.mcts.dirichlet_noise import add_dirichlet_noise
from kosumi.mcts.garbage_collection import make_room, prune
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
from kosumi.selfplay.cleanup import encode_roots_that_may_pass, postpone_passes
from kosumi.selfplay.packing import longest_game, pack_game
from kosumi.selfplay.playout_cap import draw_full_searches
from kosumi.selfplay.policy_targets import store_policy_target
from kosumi.selfplay.resignation import NEVER
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import Start
from kosumi.selfplay.temperature import draw_move, temperature_noise

RULES = Rules.named("chinese")
_CACHE_BYTES = 16 << 20

# The state of one game, apart from its board. `Start` explains some of the fields.
_SLOT = np.dtype(
    [
        ("playing", np.bool_),
        ("is_audited", np.bool_),
        ("to_be_evened", np.bool_),
        ("komi_noise", np.float64),
        ("resign_below", np.float64),
        ("resigned", np.uint8),  # The colour that has resigned, or EMPTY.
        ("certainty", np.float64),  # The smaller absolute value that the last two searches found.
    ],
    align=True,
)


class _Log(NamedTuple):
    """What has happened so far in each slot's game."""

    slots: Array  # _SLOT[games]
    moves: Array  # uint16[games, longest], as they are stored.
    targets: Array  # SEARCH_TARGET[games, longest]


class GameBatch:
    """A number of slots, each of which holds one game. The games are the roots of one tree.

    With a model for `white`, the games are a match: they get no noise and teach nothing, and they
    must all begin together, on the empty board.
    """

    def __init__(
        self,
        model: Model,
        settings: PlaySettings,
        size: int,
        slots: int,
        seed: tuple[int, ...],
        white: Model | None = None,
    ) -> None:
        self._settings, self.size, self.slots = settings, size, slots
        self._evaluator, self._is_match = model.evaluator, white is not None
        self._waiting_evaluator = (white or model).evaluator
        self._reuses_tree = settings.reuses_tree and not self._is_match
        self._is_tromp_taylor = settings.ending == "tromp-taylor"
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
            fpu_reduction=settings.fpu_reduction,
            score_weight=settings.score_weight,
            symmetry=settings.symmetry,
            prior_temperature=1,  # A higher one would flatten the policy in each generation.
        )
        self._parameters = new_parameters(search, model, 0 if self._is_match else _CACHE_BYTES)
        longest = longest_game(size, self._is_tromp_taylor)
        # The tree gets so much room that it can never fill. Memory that it does not use is free.
        nodes = slots * (max(settings.visits, settings.fast_visits) + 2)
        most_bytes = 5 * nodes * (NODE.itemsize + (size**2 + 1) * EDGE.itemsize)
        self._tree = new_tree(most_bytes, slots, longest + 1)
        self._tree.roots["rules"] = pack_rules(RULES, 0)
        # A network that is still learning cannot be trusted to say which stones are dead.
        self._tree.roots["rules"]["ending"] = ALL_ALIVE if self._is_tromp_taylor else PASS_ALIVE
        self._batch = new_batch(
            slots, self._parameters, model.evaluator.encoder, size, new_rng(*seed)
        )
        self._log = _Log(
            np.zeros(slots, _SLOT),
            np.zeros((slots, longest), np.uint16),
            np.zeros((slots, longest), SEARCH_TARGET),
        )

    def begin(self, slot: int, start: Start, resign_below: float) -> None:
        """Begin a new game in a slot. A player resigns if its value is below `resign_below`."""
        moves = start.moves[: self.size**2]  # However long a record is, the game needs room.
        if len(passes := np.flatnonzero(moves % POINTS == PASS)):  # Begin before the record's end.
            moves, start = moves[: passes[0]], start._replace(random_moves=0)
        self._set_up(slot, start._replace(moves=moves), resign_below)

    def resume(self, slot: int, game: Corpus, resign_below: float) -> None:
        """Go on in a slot with one of the games that `unfinished` returned."""
        komi, is_audited = float(game.games["komi"][0]), bool(game.games["held_out"][0])
        self._set_up(slot, Start(game.moves, 0, komi, 0.0, False, is_audited), resign_below)
        self._log.targets[slot, : len(game.moves)] = game.search_targets

    def unfinished(self) -> list[Corpus]:
        """Return the games that are under way, each as far as it has come."""
        return [self._pack(slot) for slot in np.flatnonzero(self._log.slots["playing"]).tolist()]

    def _set_up(self, slot: int, start: Start, resign_below: float) -> None:
        resign_below = NEVER if start.is_audited else resign_below
        facts = (True, start.is_audited, start.is_evened, start.komi_noise, resign_below, EMPTY, 0)
        self._log.slots[slot] = facts
        self._log.targets[slot].view(np.uint8).fill(0)
        self._tree.roots["rules"]["komi"][slot] = start.komi + start.komi_noise
        moves, rng = start.moves, self._batch.rng
        _begin(self._tree, self._log, slot, self.size, moves, start.random_moves, rng)

    def move(self) -> dict[int, Corpus]:
        """Search and play one move in every game. Return the games that have ended, by slot."""
        settings, tree, slots, rng = self._settings, self._tree, self._log.slots, self._rng
        were_playing, by_gumbel = slots["playing"].copy(), settings.root == "gumbel"
        self._expand_roots()
        # A root whose komi is evened now was evaluated at the old komi, so it is not learned from.
        full = draw_full_searches(settings, slots["certainty"], rng) & ~slots["to_be_evened"]
        _even_komis(tree, slots)
        visits = np.where(full, settings.visits, settings.fast_visits) * were_playing
        tree.roots["visits_left"] = visits
        full &= not self._is_match
        noise = temperature_noise(settings, self.size, tree.roots["board"]["move_number"], rng)
        draws = gumbel.GumbelRoots(noise, visits, settings.drawn_moves, settings.value_scale)
        if not by_gumbel:
            add_dirichlet_noise(tree, rng, full, settings.dirichlet_alpha)
        _renew_priors(tree, not self._is_tromp_taylor)
        if by_gumbel:
            self._search(self._by_gumbel, draws)
        else:
            self._search(self._by_puct)
        _play_moves(tree, self._parameters.settings, draws, by_gumbel, full, self._log)
        self._evaluator, self._waiting_evaluator = self._waiting_evaluator, self._evaluator
        ended = np.flatnonzero(were_playing & ~slots["playing"])
        return {slot: self._pack(slot) for slot in ended.tolist()}

    def play_out(self, starts: Sequence[Start], resign_below: float = NEVER) -> list[Corpus]:
        """Play one game from each start to its end, and return the games in that order."""
        for slot, start in enumerate(starts):
            self.begin(slot, start, resign_below)
        games: dict[int, Corpus] = {}
        while len(games) < len(starts):
            games |= self.move()
        return [games[slot] for slot in sorted(games)]

    def _expand_roots(self) -> None:
        """Give every game a root with the network's priors: a new one, or its last move's node."""
        tree = self._tree
        if self._reuses_tree:
            prune(tree)
            make_room(tree)
        else:
            clear_tree(tree)
        _new_roots(tree, self._log.slots)
        self._search(self._by_puct)
        if self._settings.clears_dead_stones:
            encoded = np.empty(self.slots, np.int64)
            if rows := encode_roots_that_may_pass(tree, self._batch.inputs, encoded):
                postpone_passes(tree, encoded[:rows], self._evaluate(rows).ownership)

    def _search(self, select_leaves: Callable[..., int], *draws: gumbel.GumbelRoots) -> None:
        """Run simulations until no root has visits left."""
        while select_leaves(self._tree, self._parameters, self._batch, *draws):
            outputs = self._evaluate(int(self._batch.counts["rows"]))
            self._finish_simulations(self._tree, self._parameters, self._batch, outputs)

    def _evaluate(self, rows: int) -> NetworkOutputs:
        started = time.thread_time()
        outputs = self._evaluator.evaluate(self._batch.inputs, rows)
        self.network_seconds += time.thread_time() - started
        self.evaluations += rows
        return outputs

    def _pack(self, slot: int) -> Corpus:
        root, (slots, moves, targets) = self._tree.roots[slot], self._log
        komi, resigned = root["rules"]["komi"], slots["resigned"][slot]
        game = pack_game(
            root.board, komi, moves[slot], targets[slot], resigned, self._is_tromp_taylor
        )
        game.games["held_out"] = slots["is_audited"][slot]  # `resignation.audit` looks for this.
        return game


@kernel
def _begin(
    tree: Tree, log: _Log, slot: int, size: int, moves: Array, random_moves: int, rng: Array
) -> None:
    """Clear a slot's board, and play the given moves, and then random ones."""
    root = tree.roots[slot]
    root.node = NO_NODE
    clear(root.board, size)
    for point in range(POINTS):  # The last game's marks would cause needless checks for superko.
        root.board.played_at[point] = 0
    tree.histories[slot, 0], root.history_length = situation_hash(0, root.board.to_play), 1
    for stored in moves:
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
        if slots[number].playing and root.node == NO_NODE:
            root.node = new_node(tree, NO_NODE, 0)
        root.visits_left = slots[number].playing and tree.nodes[root.node].edge_count == 0


@kernel
def _even_komis(tree: Tree, slots: Array) -> None:
    """Where a start asks for it, change komi to cancel the predicted lead, but keep its noise."""
    for number, root in enumerate(tree.roots):
        if slots[number].to_be_evened:
            lead = sign(root.board.to_play) * tree.nodes[root.node].own_lead
            root.rules.komi += round(lead + slots[number].komi_noise)
            slots[number].to_be_evened = False


@kernel
def _renew_priors(tree: Tree, forbids_pass_alive: bool) -> None:
    """Make the search heed changes to the roots' priors. Pass-alive territory may get none."""
    owners = scratch(POINTS, np.uint8)
    logits = scratch(POINTS, np.float32)
    for root in tree.roots:
        if root.node == NO_NODE:
            continue
        node = tree.nodes[root.node]
        mark_pass_alive(root.board, False, owners)
        for edge in tree.edges[edges_of(node)]:
            is_forbidden = forbids_pass_alive and owners[edge.move] != EMPTY
            logits[edge.move] = NO_CHANCE if is_forbidden else np.log(edge.prior)
        set_priors(tree, node, logits)


@kernel
def _play_moves(
    tree: Tree, settings: Struct, draws: gumbel.GumbelRoots, by_gumbel: bool, full: Array, log: _Log
) -> None:
    """In each game, choose a move from the finished search, store its targets, and play it."""
    logits = scratch(MAX_MOVES, np.float64)
    children = scratch(MAX_MOVES, np.int32)
    for number, root in enumerate(tree.roots):
        slot, board, node = log.slots[number], root.board, tree.nodes[root.node]
        if not slot.playing:
            continue
        gumbel.improved_logits(tree, settings, number, draws.value_scale, logits, children)
        if by_gumbel:
            best = gumbel.choose(tree, settings, draws, number, True)[0]
        else:
            for index in range(node.edge_count):
                logits[index] = np.log(tree.nodes[children[index]].visits)
            best = draw_move(logits[: node.edge_count], draws.noise[number])

        target = log.targets[number, board.move_number]
        target.win, target.lead = mean_outcome(tree.nodes[children[best]], settings)
        if max(target.win, -mean_outcome(node, settings)[0]) < slot.resign_below:
            slot.resigned, slot.playing, root.node = board.to_play, False, NO_NODE
            continue
        win_before = log.targets[number, max(board.move_number - 1, 0)].win
        slot.certainty = min(abs(target.win), abs(win_before))
        if full[number]:
            store_policy_target(tree.edges[edges_of(node)], logits, target)
        _play(tree, log, number, tree.edges[node.first_edge + best].move, board.to_play)
        slot.playing = board.passes < 2 and board.move_number < log.moves.shape[1]
        root.node = children[best] if slot.playing else NO_NODE
