"""Stored games, and what is drawn from them: training samples and opening books."""
