"""The shapes of a drawn chart, which a template turns into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from formsel.report.charts.text import text_width, wrapped
from formsel.support.arrays import Floats

INK, MUTED, FAINT, PAPER = "ink", "muted", "faint", "paper"
Colour = int | str
"""A colour is a series' number, or else ink, muted, faint or paper."""
LEADING = 1.2
Places = Sequence[float] | Floats


class Text(NamedTuple):
    x: float
    y: float
    text: str
    anchor: str
    colour: Colour
    is_bold: bool


class Path(NamedTuple):
    steps: str
    colour: Colour
    width: float = 0
    """A path with no width is filled."""
    opacity: float = 1
    is_dashed: bool = False


@dataclass
class Canvas:
    caption: str
    width: float
    height: float
    size: float
    """The size of its text."""
    paths: list[Path] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def measure(self, text: str) -> float:
        return text_width(text, self.size)

    def wrap(self, text: str, width: float) -> list[str]:
        return wrapped(text, width, self.size)

    def write(
        self,
        x: float,
        y: float,
        lines: str | Sequence[str],
        anchor: str = "start",
        colour: Colour = MUTED,
        is_bold: bool = False,
    ) -> None:
        """`y` is the middle of the lines."""
        lines = [lines] if isinstance(lines, str) else lines
        for at, line in enumerate(lines):
            down = self.size * (0.36 + LEADING * (at - (len(lines) - 1) / 2))
            self.texts.append(Text(round(x, 1), round(y + down, 1), line, anchor, colour, is_bold))

    def line(
        self, xs: Places, ys: Places, colour: Colour, width: float = 1, is_dashed: bool = False
    ) -> None:
        self.paths.append(Path(_through(xs, ys), colour, width, is_dashed=is_dashed))

    def area(self, xs: Places, ys: Places, colour: Colour, opacity: float = 1) -> None:
        self.paths.append(Path(_through(xs, ys) + "z", colour, opacity=opacity))

    def box(
        self, x: float, y: float, right: float, bottom: float, colour: Colour, opacity: float = 1
    ) -> None:
        self.area([x, right, right, x], [y, y, bottom, bottom], colour, opacity)

    def dots(self, xs: Places, ys: Places, colour: Colour, size: float) -> None:
        """One path of round dashes draws eight times faster than a circle per point."""
        steps = "".join(f"M{x:.1f} {y:.1f}h.01" for x, y in zip(xs, ys, strict=True))
        self.paths.append(Path(steps, colour, size))

    def key(self, entries: Sequence[tuple[str, int, str]]) -> float:
        """Writes each label after a sample of its colour and style, and gives the height used."""
        x = 0.0
        y = 0.7 * self.size
        for label, colour, style in entries:
            lines = self.wrap(label, self.width - 24)
            if x and x + 20 + self.measure(label) > self.width:
                x = 0.0
                y = y + LEADING * self.size
            if style == "bar":
                self.box(x, y - 3.5, x + 14, y + 3.5, colour)
            elif style != "dots":
                self.line(
                    [x + 1, x + 14],
                    [y, y],
                    colour,
                    1.2 if style == "dashed" else 2,
                    style == "dashed",
                )
            if style in ("dots", "joined"):
                self.dots([x + 7.5], [y], colour, 5.5)
            extra = (len(lines) - 1) * LEADING * self.size
            self.write(x + 19, y + extra / 2, lines)
            x, y = x + 34 + self.measure(label), y + extra
        return y + self.size if entries else 0.0


def _through(xs: Places, ys: Places) -> str:
    return (
        "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)) if len(xs) else ""
    )
