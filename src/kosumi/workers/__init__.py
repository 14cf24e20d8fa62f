"""Internal: running jobs in other processes."""
