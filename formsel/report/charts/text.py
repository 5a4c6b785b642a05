"""Measures and wraps text, so that no label need be cut."""

import unicodedata
from functools import cache

from PIL import ImageFont

from formsel.support.paths import TEMPLATES

_UNITS = 100


@cache
def _width_of(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return float(_font().getlength(character)) / _UNITS


@cache
def _font() -> ImageFont.FreeTypeFont:
    path = TEMPLATES / "fonts" / "Inter-SemiBold.otf"  # the wider of the two
    return ImageFont.truetype(path, _UNITS, layout_engine=ImageFont.Layout.BASIC)


def text_width(text: str, size: float) -> float:
    return size * sum(map(_width_of, text))


def wrapped(text: str, width: float, size: float) -> list[str]:
    """Breaks at spaces, or within a word that is wider than a line."""
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and text_width(f"{lines[-1]} {word}", size) > width:
            lines.append("")
        lines[-1] += " " if lines[-1] else ""
        used = text_width(lines[-1], size)
        for character in word:
            step = text_width(character, size)
            if lines[-1] and used + step > width + 1e-6:
                lines.append("")
                used = 0.0
            lines[-1] += character
            used += step
    return lines
