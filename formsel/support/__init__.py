"""Plumbing that knows nothing of statistics or of tables."""
