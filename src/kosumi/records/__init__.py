"""Internal: reading and writing game records."""
