"""Native charts, in the colours of whatever theme the file has."""

from collections.abc import Callable
from typing import Any

from pptx.enum.chart import XL_LEGEND_POSITION, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from formsel.report.charts.kinds import Chart, GridChart, LineChart
from formsel.report.office import styling
from formsel.report.office.bars import as_bars, bars
from formsel.report.office.lines import lines

_NO_BORDER = f"<c:spPr {nsdecls('c', 'a')}><a:noFill/><a:ln><a:noFill/></a:ln></c:spPr>"
_UNLISTED = f'<c:legendEntry {nsdecls("c")}><c:idx val="{{}}"/><c:delete val="1"/></c:legendEntry>'


def native(
    chart: Chart,
    insert: styling.Insert,
    size: float,
    say: Callable[..., str],
    is_small: bool = False,
) -> Any:
    """Gives the new chart's frame. `size` is that of its text, in points."""
    needs_key = not is_small or isinstance(chart, GridChart)
    if isinstance(chart, LineChart):
        frame, unlisted = lines(chart, insert, size, is_small, say)
        needs_key |= chart.labels_lines
    else:
        chart = as_bars(chart, is_small) if isinstance(chart, GridChart) else chart
        frame = bars(chart, insert, size, is_small, say)
        unlisted = []
    made = frame.chart
    made.font.size = Pt(size)
    made.has_title = not is_small
    if not is_small:
        styling.write(made.chart_title, chart.caption.removesuffix("."), size)
    made.has_legend = needs_key and len([each for each in chart.series if each.label]) > 1
    if made.has_legend:
        made.legend.position = XL_LEGEND_POSITION.TOP
        made.legend.include_in_layout = False
        for at in reversed(unlisted):
            made.legend._element.legendPos.addnext(parse_xml(_UNLISTED.format(at)))
    for axis in (made.category_axis, made.value_axis):
        axis.major_tick_mark = XL_TICK_MARK.NONE
        axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
        styling.faint(axis.format.line)
    made.category_axis.has_major_gridlines = False
    for properties in made._chartSpace.xpath(".//c:dLbls//a:bodyPr"):
        properties.set("wrap", "none")
    # Word frames a chart that says nothing of its own border.
    made._chartSpace.chart.addnext(parse_xml(_NO_BORDER))
    return frame
