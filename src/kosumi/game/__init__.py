"""A game of Go above its board: rules, komi, handicap, history, the score and the clocks."""
