"""The board: stones, chains, liberties, simple ko, hashes, ladders, life and symmetries."""
