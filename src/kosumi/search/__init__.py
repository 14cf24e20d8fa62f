"""Internal: the search tree and the rules that grow it."""
