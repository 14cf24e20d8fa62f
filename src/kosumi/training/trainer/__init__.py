"""Gradient descent: batches, optimisers, checkpoints and devices."""
