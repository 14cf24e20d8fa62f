"""Internal: matches, ratings and benchmarks."""
