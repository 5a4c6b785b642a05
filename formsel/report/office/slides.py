"""Adds slides to a presentation, with all their content in its layouts' own placeholders."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml.xmlchemy import OxmlElement
from pptx.shapes.placeholder import ChartPlaceholder, TablePlaceholder
from pptx.util import Emu, Pt

from formsel.report.characters import writable
from formsel.report.charts.kinds import BarChart, Chart, description_of
from formsel.report.document import Grid
from formsel.report.office import fitting
from formsel.report.office.charts import native
from formsel.report.office.layouts import (
    FOOTERS,
    Layouts,
    contents_of,
    describe,
    title_of,
    title_size,
)
from formsel.report.outline import is_narrow

_LIGHT_TABLE = "{3B4B98B0-60AC-42C2-AFA5-B58CD77FA1E5}"  # Office's Light Style 1, accent 1
_INSET, _GAP = 16, Pt(10)
_TABLE_SIZES = (14, 12, 10)  # of one beside a chart


class Paragraph(NamedTuple):
    text: str
    is_bold: bool = False
    is_listed: bool = False


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of(cls, shape: Any) -> "Box":
        return cls(shape.left, shape.top, shape.width, shape.height)

    def give(self, shape: Any) -> None:
        shape.left, shape.top, shape.width, shape.height = (Emu(int(each)) for each in self)

    def split(self, height: int) -> tuple["Box", "Box"]:
        """Gives the top part, of this height, and the rest."""
        rest = self._replace(top=self.top + height + _GAP, height=self.height - height - _GAP)
        return self._replace(height=height), rest


@dataclass(frozen=True)
class Slides:
    deck: Any
    layouts: Layouts
    footer: str
    say: Callable[..., str]

    def cover(self, title: str, paragraphs: Sequence[Paragraph], notes: Sequence[str]) -> Any:
        slide = self._add(self.layouts.cover, title, notes, 36)
        _write(contents_of(slide)[0], paragraphs, 18)
        return _tidied(slide)

    def text(self, title: str, paragraphs: Sequence[Paragraph], notes: Sequence[str]) -> None:
        slide = self._add(self.layouts.single, title, notes)
        _write(contents_of(slide)[0], paragraphs, 20)
        _tidied(slide)

    def chart(
        self,
        title: str,
        chart: Chart,
        paragraphs: Sequence[Paragraph],
        grid: Grid | None,
        notes: Sequence[str],
    ) -> None:
        """A small table goes beside the chart, under the text."""
        is_shared = bool(paragraphs or grid)
        slide = self._add(self.layouts.double if is_shared else self.layouts.single, title, notes)
        first, *others = contents_of(slide)
        box = Box.of(first)
        if is_shared and not others:  # the template has no layout of two parts
            others, width = [first], int(0.6 * box.width)
            Box(box.left + width + _GAP, box.top, box.width - width - _GAP, box.height).give(first)
            box = box._replace(width=width)

        def insert(kind: Any, data: Any) -> Any:
            if first in others:
                return slide.shapes.add_chart(kind, *box, data)
            return ChartPlaceholder(first.element, first._parent).insert_chart(kind, data)

        size = 14 if box.width > Pt(450) and box.height > Pt(300) else 10
        frame = native(chart, insert, size, self.say)
        if isinstance(chart, BarChart):  # a few bars need not fill the slide
            bars = len(chart.categories) * (len(chart.series) + 1)
            box._replace(height=min(box.height, Pt(200 + 22 * bars))).give(frame)
        describe(frame, writable(description_of(chart, title)))
        if others:
            _beside(slide, others[0], paragraphs, grid)
        _tidied(slide)

    def fits_beside(self, grid: Grid, paragraphs: Sequence[Paragraph]) -> bool:
        """Tells whether a chart's slide has room for this table under its text."""
        first, *others = contents_of(self.layouts.double)
        width = Emu(others[0].width if others else int(0.4 * first.width) - _GAP).pt
        text = fitting.text_height([x.text for x in paragraphs], width - _INSET, 11) + 20
        table = fitting.table_height(grid, width, _TABLE_SIZES[-1])
        return is_narrow(grid) and text + table <= Emu((others or [first])[0].height).pt

    def table(
        self,
        titles: tuple[str, str],
        grid: Grid,
        paragraphs: Sequence[Paragraph],
        notes: Sequence[str],
    ) -> None:
        """A long table runs on over further slides, which take the second title."""
        box = Box.of(contents_of(self.layouts.single)[0])
        width, texts = Emu(box.width).pt, [each.text for each in paragraphs]
        lead = Pt(fitting.text_height(texts, width - _INSET, 16) + 8) if texts else 0
        above, below = box.split(min(lead, box.height // 2)) if lead else (box, box)
        size = fitting.table_size(grid, width, Emu(below.height).pt)
        widths = fitting.column_widths(grid, width, size)
        for at, rows in enumerate(fitting.pages(grid, widths, Emu(below.height).pt, size)):
            slide = self._add(self.layouts.single, titles[bool(at)], notes)
            holder, shape = contents_of(slide)[0], (len(rows) + 1, len(widths))
            if paragraphs and not at:
                above.give(holder)
                _write(holder, paragraphs, 16)
                frame = slide.shapes.add_table(*shape, *below)
            else:
                frame = _table_in(holder, *shape)
            _fill(frame, replace(grid, rows=rows), widths, size)
            _tidied(slide)

    def _add(self, layout: Any, title: str, notes: Sequence[str], largest: int = 28) -> Any:
        slide = self.deck.slides.add_slide(layout)
        holder, inherited = title_of(slide), title_size(layout)
        holder.text_frame.text = writable(" ".join(title.split("\n")))
        room = Emu(holder.width).pt - _INSET, Emu(holder.height).pt - 8
        size = fitting.fitting_size([title], *room, min(largest, math.ceil(inherited)))
        for run in holder.text_frame.paragraphs[0].runs if size < inherited else ():
            run.font.size = Pt(size)
        if notes:
            _notes_of(slide).text = writable("\n".join(notes))
        # A slide shows its layout's footer and number only if it holds a copy of each.
        for own in (x for x in layout.placeholders if x.placeholder_format.type in FOOTERS):
            copy = deepcopy(own.element)
            copy.nvSpPr.cNvPr.set("id", str(max(shape.shape_id for shape in slide.shapes) + 1))
            slide.shapes._spTree.insert_element_before(copy, "p:extLst")
            added = slide.shapes[-1]
            if own.placeholder_format.type == FOOTERS[0] and not own.text_frame.text:
                added.text_frame.text = writable(self.footer)
                box = Emu(added.width).pt - _INSET, Emu(added.height).pt
                added.text_frame.paragraphs[0].runs[0].font.size = Pt(
                    fitting.fitting_size([self.footer], *box, 10)
                )
        return slide


def _notes_of(slide: Any) -> Any:
    page = slide.notes_slide
    if page.notes_text_frame is None:  # the template's notes pages have no place for text
        number = max((each.shape_id for each in page.shapes), default=1) + 1
        page.shapes._spTree.add_placeholder(number, "Notes", PP_PLACEHOLDER.BODY, "horz", "full", 1)
    return page.notes_text_frame


def _table_in(holder: Any, rows: int, columns: int) -> Any:
    return TablePlaceholder(holder.element, holder._parent).insert_table(rows, columns)


def _beside(slide: Any, holder: Any, paragraphs: Sequence[Paragraph], grid: Grid | None) -> None:
    """Fills the place beside a chart."""
    if grid is not None:
        box, texts = Box.of(holder), [each.text for each in paragraphs]
        width, height = Emu(box.width).pt, Emu(box.height - _GAP).pt
        wanted = fitting.text_height(texts, width - _INSET, 17) + 20 if texts else 0
        size = next(
            (x for x in _TABLE_SIZES if wanted + fitting.table_height(grid, width, x) <= height),
            _TABLE_SIZES[-1],
        )
        widths, shape = (
            fitting.column_widths(grid, width, size),
            (len(grid.rows) + 1, len(grid.header)),
        )
        if not texts:
            box.give(holder)
            _fill(_table_in(holder, *shape), grid, widths, size)
            return
        upper, lower = box.split(Pt(min(wanted, height - fitting.table_height(grid, width, size))))
        upper.give(holder)
        _fill(slide.shapes.add_table(*shape, *lower), grid, widths, size)
    _write(holder, paragraphs, 17)


def _tidied(slide: Any) -> Any:
    """Removes the placeholders that got nothing, which would show their prompts."""
    for shape in list(slide.placeholders):
        if shape.has_text_frame and not shape.text_frame.text:
            shape.element.getparent().remove(shape.element)
    return slide


def _write(holder: Any, paragraphs: Sequence[Paragraph], largest: int) -> None:
    frame, texts = holder.text_frame, [each.text for each in paragraphs]
    size = fitting.fitting_size(
        texts,
        Emu(holder.width).pt - _INSET - 28 * any(x.is_listed for x in paragraphs),
        Emu(holder.height).pt - 8,
        largest,
    )
    frame.word_wrap = True
    for at, (text, is_bold, is_listed) in enumerate(paragraphs):
        paragraph = frame.add_paragraph() if at else frame.paragraphs[0]
        paragraph.space_before = Pt(0.5 * size * (1.4 if is_bold else 0.8) if at else 0)
        if not is_listed:
            properties = paragraph._p.get_or_add_pPr()
            properties.attrib.update({"marL": "0", "indent": "0"})
            properties.append(OxmlElement("a:buNone"))
        run = paragraph.add_run()
        run.text, run.font.size, run.font.bold = writable(text), Pt(size), is_bold or None


def _fill(frame: Any, grid: Grid, widths: Sequence[float], size: int) -> None:
    table = frame.table
    table.horz_banding = True
    table._tbl.tblPr.xpath("a:tableStyleId")[0].text = _LIGHT_TABLE
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    for row, texts in zip(table.rows, [grid.header, *grid.rows], strict=True):
        row.height = Pt(fitting.row_height(texts, widths, size))
        for at, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.margin_left = cell.margin_right = Pt(fitting.SIDE_MARGIN)
            cell.margin_top = cell.margin_bottom = Pt(fitting.CELL_MARGIN)
            cell.vertical_anchor, paragraph = MSO_ANCHOR.MIDDLE, cell.text_frame.paragraphs[0]
            paragraph.alignment = PP_ALIGN.LEFT if at in grid.text_columns else PP_ALIGN.RIGHT
            run = paragraph.add_run()
            run.text, run.font.size = writable(text) or " ", Pt(size)
            if texts is grid.header:
                run.font.bold, run.font.color.theme_color = True, MSO_THEME_COLOR.ACCENT_1
