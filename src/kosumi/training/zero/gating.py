"""Gating: a new network makes the self-play games only after it has beaten the best so far.

AlphaGo Zero calls this its evaluator (Silver et al. 2017, Methods, "Evaluator"). Training is noisy,
so a newer network is not always a stronger one. Each candidate plays a match against the best
network, and takes its place only if

    (wins + draws / 2) / games > 0.55

The margin above one half keeps luck from promoting a network that is no better. Gating decides only
who plays the next games: the candidate goes on learning whether or not it passes. The paper's
matches had 400 games. AlphaZero (Silver et al. 2018) dropped gating, and it is off by default here.
"""

from pathlib import Path

from kosumi.nn.model_file import ModelFile
from kosumi.training.runs.matches import ModelMatches

SHARE_TO_PASS = 0.55


def gate(
    candidate: ModelFile, best_path: Path, matches: ModelMatches, games: int
) -> tuple[ModelFile, float | None]:
    """Return the model that is to play the next games, and the candidate's share of the points.

    The best model so far is kept at `best_path`. The first candidate has no rival, so it becomes
    the best without a match, and its share is None.
    """
    share = None
    if best_path.exists():
        best = matches.player("best", best_path)
        score = matches.play(candidate, best, games, seed=candidate.training["steps"])
        share = (score.wins + score.draws / 2) / score.games
        if share <= SHARE_TO_PASS:
            return ModelFile.read(best_path), share
    candidate.write(best_path)
    return candidate, share
