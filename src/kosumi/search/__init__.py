"""Internal: the tree and APV-MCTS."""
