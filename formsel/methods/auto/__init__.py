"""`auto()`, which chooses variables, their shapes and their pairs by Bayes factors."""
