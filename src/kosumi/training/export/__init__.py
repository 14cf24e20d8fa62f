"""Turning a PyTorch network into a model file, and back."""
