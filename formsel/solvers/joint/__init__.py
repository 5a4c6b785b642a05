"""Fits the families with several intercepts, or with a baseline in their place."""
