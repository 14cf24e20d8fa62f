"""Scoring a finished game: dead stones, seki, dame and the last small moves."""
