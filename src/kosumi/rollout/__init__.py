"""Internal: the linear rollout and tree policies."""
