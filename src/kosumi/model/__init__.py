"""Internal: the model file, and the evaluation of positions by its networks."""
