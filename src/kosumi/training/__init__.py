"""Training: the networks, the stages that teach them, and recipes. Only it imports PyTorch."""
