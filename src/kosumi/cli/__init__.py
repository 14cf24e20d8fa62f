"""Internal: argument parsing, and nothing else."""
