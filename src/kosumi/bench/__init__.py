"""Internal: the benchmark of speeds, and the signatures that show whether behaviour changed."""
