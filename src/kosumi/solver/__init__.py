"""Exact search, which proves the value of a small board or the life of an enclosed group."""
