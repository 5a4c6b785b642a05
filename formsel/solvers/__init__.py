"""Fits behind the `Fit` protocol, and the estimates of a chosen model."""
