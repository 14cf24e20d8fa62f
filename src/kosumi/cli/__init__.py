"""Internal: argument parsing."""
