"""Internal: talking to Go clients and to people."""
