"""The distributed search: one master owns the tree, and workers evaluate its leaves."""
