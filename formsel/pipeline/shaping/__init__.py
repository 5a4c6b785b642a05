"""Joins `auto()` to a study: its rows become candidates, and what it chooses becomes terms."""
