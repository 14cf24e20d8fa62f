"""Reviewing a game: its graph, its mistakes, and what each part of the engine sees."""
