"""What the native charts share: theme colours, text, and figures as a spreadsheet holds them."""

from collections.abc import Callable
from typing import Any

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from formsel.report.characters import writable
from formsel.report.charts.kinds import Scale
from formsel.support.arrays import Floats

DAYS_TO_1970 = 25_569  # in a spreadsheet's calendar
_COLOURS = [MSO_THEME_COLOR[f"ACCENT_{number}"] for number in range(1, 7)]

Insert = Callable[[Any, Any], Any]
"""It takes a kind of chart and its data, and gives the frame that holds the new chart."""


def shown(values: Floats, scale: Scale) -> Floats:
    if scale.kind == "date":
        return values + DAYS_TO_1970
    return (values * scale.times).round(scale.decimals)


def paint(target: Any, colour: int, is_pale: bool = False) -> None:
    """`target` is the colour of a fill or of a line."""
    target.theme_color = _COLOURS[colour % len(_COLOURS)]
    if is_pale:
        # A tint of a dark colour is garish, and suits only a white page.
        target._color._xClr.append(parse_xml(f'<a:alpha {nsdecls("a")} val="45000"/>'))


def fill(shape: Any, colour: int, is_pale: bool = False) -> None:
    shape.format.fill.solid()
    paint(shape.format.fill.fore_color, colour, is_pale)


def faint(line: Any) -> None:
    line.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    line.color.brightness = -0.15
    line.width = Pt(0.75)


def write(holder: Any, text: str, size: float, is_bold: bool = False) -> None:
    """`holder` is a title, or the label of a point."""
    run = holder.text_frame.paragraphs[0].add_run()
    run.text = writable(text)
    run.font.size = Pt(size)
    run.font.bold = is_bold


def number(labels: Any, pattern: str) -> None:
    labels.number_format = writable(pattern)
    labels.number_format_is_linked = False
