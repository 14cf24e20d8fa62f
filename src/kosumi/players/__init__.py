"""Players: everything that chooses moves, behind the one interface in `player.py`. Internal."""
