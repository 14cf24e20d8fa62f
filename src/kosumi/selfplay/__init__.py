"""Self-play: the games that a network plays against itself in order to learn."""
