"""Measuring players and models: matches, ratings, tuning and prediction accuracy. Internal."""
