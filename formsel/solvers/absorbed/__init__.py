"""Exact fits in which factors with many levels are eliminated, and never built as dummies."""
