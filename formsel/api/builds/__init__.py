"""Repeatable builds from a config file. docs/builds.md describes the file."""
