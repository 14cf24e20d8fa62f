"""Internal: measuring players: matches, ratings, accuracy and speed."""
