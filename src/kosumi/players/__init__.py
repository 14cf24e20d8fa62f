"""Internal: everything that can take a turn, and the judgement around a search."""
