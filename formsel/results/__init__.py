"""What an analysis found, as plain data. The engine fills it in, and the report reads it."""
