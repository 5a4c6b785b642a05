"""Decides whether a column holds numbers, dates, flags or labels, however they are spelt."""
