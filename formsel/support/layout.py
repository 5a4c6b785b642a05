"""Tables and paragraphs as plain text."""

import textwrap
from collections.abc import Container, Iterable, Sequence

from formsel.errors import printable

_WIDTH = 100


def grid(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Container[int], most: int = 40
) -> list[str]:
    """Lays out a table as lines of text.

    The columns in `right` hold numbers. A table of over `most` rows loses its middle.
    """
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  "
        + "  ".join(
            cell.rjust(width) if index in right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]
    if (hidden := len(lines) - most - 1) > 2:
        lines[most // 2 + 1 : -most // 2] = [f"  ... {hidden} more ..."]
    return lines


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text), _WIDTH, initial_indent=indent, subsequent_indent=indent + "  "
    )


def figure(value: float) -> str:
    """Writes a number to three figures, or in full if it rounds to 1,000 or more."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
