"""The answers of `kosumi solve`, as data and as text."""

import dataclasses

from kosumi.solver.estimate import Status, role_of_move
from kosumi.solver.solver import KO_THREATS

BOARD_RULES = (
    "Area scoring, no komi, positional superko from this position on, {}. Two passes end the "
    "game. Stones inside pass-alive land are then dead, and all others alive."
)
_GROUP_RULES = (
    "Play stays inside the wall, which is safe; the attacker may block outside a gap. "
    "Seki is life, and so is getting out through a gap. Alive and dead hold even if the loser has "
    f"{KO_THREATS} ko threats and the winner none."
)
ESTIMATE_RULES = (
    "Play stays near the group, and the rest of the board belongs to the attacker. Seki is life."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class BoardAnswer:
    """The value of a whole board. Its fields are those of `kosumi solve --json`."""

    size: int
    to_play: str
    proved: bool
    margin: int | None  # Black's margin, or None if it is not proved.
    least: int  # These two are proved bounds on that margin.
    most: int
    move: str | None
    estimated: bool  # Whether the move is only the engine's choice.
    line: list[str]
    positions: int
    rules: str

    def __str__(self) -> str:
        found = f"Black's margin is {self.margin:+}" if self.margin is not None else ""
        found = found or f"Not solved. Black's margin is from {self.least:+} to {self.most:+}"
        if self.estimated:
            found += f". Estimated first move: {self.move}"
        return _report(f"{self.size}x{self.size}", found, self)


@dataclasses.dataclass(frozen=True, kw_only=True)
class GroupAnswer:
    """The status of a group. Its fields are those of `kosumi solve --json`."""

    colour: str
    stones: list[str]
    weak_wall: list[str]  # One stone from each of the wall's chains that is short of liberties.
    to_play: str
    proved: bool = False
    estimated: bool = False  # Whether the move is an estimate. So is the status, unless proved.
    status: Status | None = None
    move: str | None = None  # It is "pass" if no move is needed, and None if no move helps.
    line: list[str] = dataclasses.field(default_factory=list)
    positions: int = 0
    rules: str = _GROUP_RULES

    def __str__(self) -> str:
        assert self.status
        role = "whatever is played"
        if self.move:
            role = role_of_move(self.status, self.move, self.to_play == self.colour)
        if not self.proved:
            found = f"Estimated, not proved: {self.status}, {role}"
        elif self.estimated:
            found = f"{self.status.title()}. Estimated first move: {self.move}"
        else:
            found = f"{self.status.title()}, {role}"
        if self.weak_wall:
            found += f". But the wall is short of liberties at {', '.join(self.weak_wall)}"
        return _report(f"The {self.colour} group at {self.stones[0]}", found, self)


def _report(subject: str, found: str, answer: BoardAnswer | GroupAnswer) -> str:
    effort = "Proved" if answer.proved else "Stopped"
    kind = "likely" if answer.estimated else "best"
    lines = [f"{subject}, {answer.to_play.title()} to play. {found}."]
    lines += [f"A {kind} line: {' '.join(answer.line)}"] * bool(answer.line)
    lines += [f"{effort} after {answer.positions:,} positions.", f"Rules: {answer.rules}"]
    return "\n".join(lines)
