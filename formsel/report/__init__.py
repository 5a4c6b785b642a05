"""From plain `Results` to a `Document`, and by a `Writer` to a file. It starts no fit."""
