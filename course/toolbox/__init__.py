"""What the notebooks share and do not teach: drawing, playing many games, and the checks."""
