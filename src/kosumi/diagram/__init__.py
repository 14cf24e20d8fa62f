"""Diagrams of positions and move sequences, as SVG, PNG, LaTeX or plain text."""
