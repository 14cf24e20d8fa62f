"""Neural networks in play: the model file, one interface to evaluate positions, and a cache."""
