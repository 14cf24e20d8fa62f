"""The input planes that describe a position to a network."""
