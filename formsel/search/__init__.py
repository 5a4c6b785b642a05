"""What the methods search with: the `Fit` protocol, scores, tests and the stepwise loop."""
