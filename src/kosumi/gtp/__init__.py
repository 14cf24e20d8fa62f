"""The Go Text Protocol (GTP), which Go clients and servers use to talk to an engine."""
