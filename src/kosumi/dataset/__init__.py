"""Internal: stored games and the training samples drawn from them."""
