"""Go as a PettingZoo environment, in which two agents take turns."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from kosumi.base.errors import KosumiError
from kosumi.features.planes import encode
from kosumi.game.game import Game
from kosumi.game.notation import COLOUR_NAMES, parse_colour, result_name
from kosumi.game.rules import Rules
from kosumi.game.validation import quoted
from kosumi.jit.kernels import Array

_MOST_MOVES_A_POINT = 2  # AlphaGo Zero counted a game on 19x19 after 722 moves.
_BINARY_ENCODERS = ("alphago", "alphago-zero")


class GoEnvironment(AECEnv):  # type: ignore[misc]
    """The agents are "black_0" and "white_0". An action is a `Game.move_index`."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "kosumi_go_v0",
        "render_modes": ["ansi", "human"],
        "is_parallelizable": False,
    }

    def __init__(
        self, size: int, komi: float, rules: Rules | str, encoder: str, render_mode: str | None
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise KosumiError(f"render_mode must be ansi or human, not {quoted(render_mode)}")
        self._start, self._encoder = Game(size, komi, rules), encoder
        self.render_mode, self.possible_agents = render_mode, ["black_0", "white_0"]
        moves, shape = self._start.size**2 + 1, self._planes(self._start).shape
        low, high = (0, 1) if encoder in _BINARY_ENCODERS else (-255, 255)
        self.action_spaces = {agent: spaces.Discrete(moves) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(low, high, shape, np.float32),
                action_mask=spaces.Box(0, 1, (moves,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.reset()

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a new game. Nothing in it is random, so the seed has no use."""
        self.game = self._start.copy()
        self.agents, self.agent_selection = [*self.possible_agents], self.possible_agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, Array]:
        """Return the planes as this agent sees them, and its legal moves if it is to move."""
        game = self.game.copy(COLOUR_NAMES[parse_colour(agent.removesuffix("_0"))])
        may_move = game.to_play == self.game.to_play and not game.result
        mask = (game.legal_mask() & may_move).astype(np.int8)
        return {"observation": self._planes(game), "action_mask": mask}

    def step(self, action: Any) -> None:
        """Play the move. An illegal one raises `IllegalMoveError`, and changes nothing."""
        game = self.game
        if game.result:
            self._was_dead_step(action)
            return
        is_scalar = getattr(action, "ndim", None) == 0  # A NumPy array or a PyTorch tensor.
        game.play(game.move_at(action.item() if is_scalar else action))
        self.agent_selection = f"{game.to_play}_0"
        if game.is_over or len(game.moves) >= _MOST_MOVES_A_POINT * game.size**2:
            margin = game.score()
            game.result = result_name(margin)
            self.rewards = {"black_0": float(np.sign(margin)), "white_0": float(np.sign(-margin))}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        """Print the board in the mode "human", and otherwise return it as text."""
        if self.render_mode != "human":
            return str(self.game)
        print(self.game, end="\n\n")
        return None

    def close(self) -> None:
        pass

    def _planes(self, game: Game) -> Array:
        """PettingZoo's board games have the planes as the last axis."""
        return np.ascontiguousarray(encode(game, self._encoder).planes.transpose(1, 2, 0))
