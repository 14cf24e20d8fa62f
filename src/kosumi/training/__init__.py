"""Internal: networks, learning stages and recipes. Only this package imports torch."""
