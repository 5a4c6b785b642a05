"""The best of all subsets, by branch and bound. docs/all-possible.md explains the bounds."""
