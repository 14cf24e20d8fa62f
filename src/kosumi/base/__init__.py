"""What any program needs: errors, settings, safe files and progress. Nothing here is about Go."""
