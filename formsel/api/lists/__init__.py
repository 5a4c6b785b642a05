"""Predictions as a list to act on: ranked, with reasons, in a CSV file or a workbook."""
