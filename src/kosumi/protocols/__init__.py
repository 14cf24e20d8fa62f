"""Internal: GTP and the terminal game."""
