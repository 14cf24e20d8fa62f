"""Internal: things that choose moves, behind one interface."""
