"""The networks as PyTorch modules, with their layers and losses."""
