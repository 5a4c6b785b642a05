"""Keeps out of a file the characters that it cannot hold, and that a column's name may."""

import re

_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    """XML 1.0 has no place for these, and a PDF would show boxes for them."""
    return _UNWRITABLE.sub(" ", text)
