"""Rollouts, and the fast linear policies of AlphaGo: the rollout policy and the tree policy."""
