"""Learning from self-play, as in AlphaGo Zero (Silver et al. 2017)."""
