"""Small conveniences for PyTorch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

import kosumi
from toolbox.games import Policy

FOLDER = Path("networks")  # One notebook leaves its networks here for the next.

torch.set_num_threads(1)  # Networks this small gain little from more.


def planes_of(games: Sequence[kosumi.Game], encoder: str = "alphago") -> torch.Tensor:
    """Return float32[games, planes, size, size]."""
    return torch.from_numpy(kosumi.encode(games, encoder).planes)


def turn(boards: torch.Tensor, symmetry: int) -> torch.Tensor:
    """Apply one of the 8 symmetries to the last two axes: a mirror from 4 on, then rotations."""
    return (boards.flip(-1) if symmetry >= 4 else boards).rot90(symmetry % 4, (-2, -1))


def policy_of(network: torch.nn.Module, temperature: float = 1) -> Policy:
    """Return the policy that draws from the network's softmax. A low temperature sharpens it."""

    @torch.no_grad()
    def policy(games: list[kosumi.Game]) -> np.ndarray:
        logits = network(planes_of(games)).double()
        is_legal = torch.from_numpy(np.array([game.legal_mask()[:-1] for game in games]))
        return (logits.masked_fill(~is_legal, -1e9) / temperature).softmax(1).numpy()

    return policy


def save(name: str, network: torch.nn.Module, size: int) -> None:
    """Keep a network, with the size of the board that it has learned."""
    FOLDER.mkdir(exist_ok=True)
    torch.save((network, size), FOLDER / f"{name}.pt")


def load(name: str, notebook: int) -> tuple[torch.nn.Module, int]:
    """Return what `save` kept in that notebook."""
    if not (path := FOLDER / f"{name}.pt").exists():
        raise FileNotFoundError(f"Run notebook {notebook} first: it makes {path}.")
    layers = [kind for kind in vars(torch.nn).values() if isinstance(kind, type)]
    with torch.serialization.safe_globals(layers):  # So the file can hold layers, but no code.
        return torch.load(path)
