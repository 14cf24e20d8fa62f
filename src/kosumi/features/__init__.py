"""Internal: the input planes of the networks."""
