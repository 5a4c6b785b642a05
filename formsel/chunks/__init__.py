"""Rows in chunks, wherever they are, and passes that add up small summaries of them."""
