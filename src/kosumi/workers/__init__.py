"""Internal: running jobs in local processes."""
