"""Monte Carlo tree search as in AlphaGo: selection, expansion, evaluation and backup."""
