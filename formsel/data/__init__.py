"""Reading tables, typing their columns, and dealing with gaps and unusable columns."""
