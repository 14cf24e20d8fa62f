"""Internal: rule sets, history, superko, handicap, counting and clocks."""
