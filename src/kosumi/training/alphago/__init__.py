"""The training pipeline of AlphaGo (Silver et al. 2016), one stage to a file."""
