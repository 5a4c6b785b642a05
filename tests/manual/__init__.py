"""Runs the manual's code, for the tests and to remake the output and pictures that it shows."""
