"""Adds slides to a presentation, with all their content in its layouts' own placeholders."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.placeholder import ChartPlaceholder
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
from formsel.report.office.shapes import (
    BULLET,
    GAP,
    INSET,
    INSET_DOWN,
    SIZES_BESIDE,
    Box,
    Paragraph,
    fill_beside,
    fill_table,
    table_in,
    write,
)


@dataclass(frozen=True)
class Slides:
    deck: Any
    layouts: Layouts
    footer: str
    say: Callable[..., str]

    def cover(self, title: str, paragraphs: Sequence[Paragraph], notes: Sequence[str]) -> Any:
        slide = self._add(self.layouts.cover, title, notes, 36)
        write(contents_of(slide)[0], paragraphs, 18)
        return _tidied(slide)

    def text(self, title: str, paragraphs: Sequence[Paragraph], notes: Sequence[str]) -> None:
        """Text that would be too small to read runs on over further slides."""
        box = Box.of(contents_of(self.layouts.single)[0])
        runs = [list[Paragraph]()]
        for each in paragraphs:
            texts = [x.text for x in (*runs[-1], each)]
            height = fitting.text_height(texts, Emu(box.width).pt - INSET - BULLET, 14)
            if runs[-1] and Pt(height) > box.height:
                runs.append([])
            runs[-1].append(each)
        for at, run in enumerate(runs):
            slide = self._add(self.layouts.single, self._title(title, at), notes)
            write(contents_of(slide)[0], run, 20)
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
            others = [first]
            width = int(0.6 * box.width)
            Box(box.left + width + GAP, box.top, box.width - width - GAP, box.height).give(first)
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
            fill_beside(slide, others[0], paragraphs, grid)
        _tidied(slide)

    def fits_beside(self, grid: Grid, paragraphs: Sequence[Paragraph]) -> bool:
        """Tells whether a chart's slide has room for this table under its text."""
        first, *others = contents_of(self.layouts.double)
        width = Emu(others[0].width if others else int(0.4 * first.width) - GAP).pt
        text = fitting.text_height([x.text for x in paragraphs], width - INSET, 11) + 20
        table = fitting.table_height(grid, width, SIZES_BESIDE[-1])
        return grid.is_narrow and text + table <= Emu((others or [first])[0].height).pt

    def table(
        self, title: str, grid: Grid, paragraphs: Sequence[Paragraph], notes: Sequence[str]
    ) -> None:
        """A long table runs on over further slides."""
        box = Box.of(contents_of(self.layouts.single)[0])
        width = Emu(box.width).pt
        texts = [each.text for each in paragraphs]
        lead = Pt(fitting.text_height(texts, width - INSET, 16) + INSET_DOWN) if texts else 0
        above, below = box.split(min(lead, box.height // 2)) if lead else (box, box)
        size = fitting.table_size(grid, width, Emu(below.height).pt)
        widths = fitting.column_widths(grid, width, size)
        for at, rows in enumerate(fitting.pages(grid, widths, Emu(below.height).pt, size)):
            slide = self._add(self.layouts.single, self._title(title, at), notes)
            holder = contents_of(slide)[0]
            shape = (len(rows) + 1, len(widths))
            if paragraphs and not at:
                above.give(holder)
                write(holder, paragraphs, 16)
                frame = slide.shapes.add_table(*shape, *below)
            else:
                frame = table_in(holder, *shape)
            fill_table(frame, replace(grid, rows=rows), widths, size)
            _tidied(slide)

    def _title(self, title: str, page: int) -> str:
        return self.say("page.continued", title=title) if page else title

    def _add(self, layout: Any, title: str, notes: Sequence[str], largest: int = 28) -> Any:
        slide = self.deck.slides.add_slide(layout)
        holder = title_of(slide)
        inherited = title_size(layout)
        holder.text_frame.text = writable(" ".join(title.split("\n")))
        room = Emu(holder.width).pt - INSET, Emu(holder.height).pt - INSET_DOWN
        size = fitting.fitting_size([title], *room, min(largest, math.ceil(inherited)))
        if size < inherited:
            for run in holder.text_frame.paragraphs[0].runs:
                run.font.size = Pt(size)
        if notes:
            _notes_of(slide).text = writable("\n".join(notes))
        # A slide shows its layout's footer and number only if it holds a copy of each.
        for own in (x for x in layout.placeholders if x.placeholder_format.type in FOOTERS):
            copy = deepcopy(own.element)
            copy.nvSpPr.cNvPr.set("id", str(max(shape.shape_id for shape in slide.shapes) + 1))
            slide.shapes._spTree.insert_element_before(copy, "p:extLst")
            added = slide.shapes[-1]
            if own.placeholder_format.type == PP_PLACEHOLDER.FOOTER and not own.text_frame.text:
                added.text_frame.text = writable(self.footer)
                box = Emu(added.width).pt - INSET, Emu(added.height).pt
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


def _tidied(slide: Any) -> Any:
    """Removes the placeholders that got nothing, which would show their prompts."""
    for shape in list(slide.placeholders):
        if shape.has_text_frame and not shape.text_frame.text:
            shape.element.getparent().remove(shape.element)
    return slide
