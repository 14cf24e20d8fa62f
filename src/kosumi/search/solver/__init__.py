"""Exact search: the value of a small board, and the life or death of an enclosed group."""
