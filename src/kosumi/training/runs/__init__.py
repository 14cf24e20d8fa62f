"""Running a recipe: its stages, their time, the run's folder and its report."""
