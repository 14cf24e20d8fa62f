"""Internal: making games to learn from."""
