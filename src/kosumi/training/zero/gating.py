"""Gating: a new network makes the self-play games only after it has beaten the best so far.

AlphaGo Zero calls this its evaluator (Silver et al. 2017, Methods, "Evaluator"). Training is noisy,
so a newer network is not always a stronger one. Each candidate plays a match against the best
network, and takes its place only if

    (wins + draws / 2) / games > 0.55

The games are those of self-play, but with no noise, and the most visited move is always played.
They differ because each evaluation draws a random symmetry.

The margin above one half keeps luck from promoting a network that is no better. Gating decides only
who plays the next games: the candidate goes on learning whether or not it passes. The paper's
matches had 400 games. AlphaZero (Silver et al. 2018) dropped gating, and it is off by default here.
"""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kosumi.arena.ratings import MatchScore
from kosumi.board.geometry import BLACK, EMPTY, WHITE
from kosumi.nn.model_file import ModelFile
from kosumi.selfplay.searched import SearchedGames, games_a_job, play_searched_games
from kosumi.selfplay.settings import PlaySettings
from kosumi.selfplay.starts import Start
from kosumi.training.runs.run import Run

SHARE_TO_PASS = 0.55


def gate(
    candidate: ModelFile, best_path: Path, play: Callable[[ModelFile, ModelFile], MatchScore]
) -> tuple[ModelFile, float | None]:
    """Return the model that is to play the next games, and the candidate's share of the points.

    The best model so far is kept at `best_path`. The first candidate has no rival, so it becomes
    the best without a match, and its share is None. So is the share of the best model itself.
    """
    share = None
    if best_path.exists() and (best := ModelFile.read(best_path)).members != candidate.members:
        score = play(candidate, best)
        share = (score.wins + score.draws / 2) / score.games
        if share <= SHARE_TO_PASS:
            return best, share
    candidate.write(best_path)
    return candidate, share


def play_gate_match(
    run: Run, settings: PlaySettings, size: int, games: int, candidate: ModelFile, best: ModelFile
) -> MatchScore:
    """Return the candidate's score. It has Black in the first half of the games."""
    # Gumbel search finds much the same move under any symmetry, so it still draws its openings.
    sampled_share = settings.sampled_share * (settings.root == "gumbel")
    settings = dataclasses.replace(
        settings, temperature=0, sampled_share=sampled_share, full_share=1, decided_above=1
    )
    start = Start(np.empty(0, np.uint16), 0, settings.komi, 0.0, False, False)
    each = min(games_a_job(size), math.ceil(games / max(2, run.resources.workers.count)))
    parts = [
        (colour, min(each, count - first))
        for colour, count in ((BLACK, games - games // 2), (WHITE, games // 2))
        for first in range(0, count, each)
    ]
    jobs = (
        SearchedGames(
            number=number,
            model=candidate if colour == BLACK else best,
            white=best if colour == BLACK else candidate,
            settings=settings,
            size=size,
            starts=(start,) * count,
            seed=(run.seed, candidate.training.get("steps", 0), number),
            device=run.resources.playing_device,
        )
        for number, (colour, count) in enumerate(parts)
    )
    wins = draws = 0
    for result in run.resources.workers.run(play_searched_games, jobs):
        winners = result.corpus.games["winner"].tolist()
        wins, draws = wins + winners.count(parts[result.number][0]), draws + winners.count(EMPTY)
    return MatchScore(wins, games - wins - draws, draws)
