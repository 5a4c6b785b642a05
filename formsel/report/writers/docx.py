"""The report as a Word document."""

from itertools import groupby
from typing import Any

from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Emu, Mm

from formsel.options.style import ReportOptions
from formsel.report.characters import writable
from formsel.report.charts.kinds import BarChart, Chart
from formsel.report.document import Document, Section
from formsel.report.english import capitalised
from formsel.report.office.fitting import has_room
from formsel.report.office.logos import logo_of
from formsel.report.office.packages import saved
from formsel.report.office.pages import TABLE_SIZE, Pages, word_document
from formsel.report.outline import outline, verdict_lines
from formsel.report.writers import Writer

_TEXT_SHARE = 0.6  # of the width of the first page
_CHART_SHARE = 0.55  # of the width of a later page, beside a table
_BESIDES_FINDINGS = Mm(100)  # the height that the first page needs for all else


def _write(document: Document, options: ReportOptions) -> bytes:
    pages = Pages(word_document(options), document.say)
    pages.footer(document.footer)
    if logo := logo_of(options):
        pages.logo(logo)
    _first_page(pages, document)
    for at, (name, run) in enumerate(groupby(outline(document), lambda each: each.name)):
        sections = list(run)
        has_parts = name == "cards"
        heading = pages.write(
            document.say("page.cards") if has_parts else sections[0].title, "Heading 1"
        )
        heading.paragraph_format.page_break_before = not at or name == "appendix" or None
        for number, section in enumerate(sections):
            if number or has_parts:
                pages.write(section.title, "Heading 2")
            _add(pages, section)
        if name == "appendix" and (body := document.body):
            for chart in filter(None, [body.method.chart, *body.diagnostics]):
                _chart(pages, chart, "", 0.8)
    return saved(pages.file, document.title)


def _first_page(pages: Pages, document: Document) -> None:
    summary = document.summary
    pages.write(document.title, "Subtitle")
    pages.write(summary.title, "Title")
    figures = pages.write("")
    for at, each in enumerate(summary.figures):
        figures.add_run(writable(f"{' · ' if at else ''}{capitalised(each.caption)}: "))
        figures.add_run(writable(each.number)).bold = True
    pages.write(summary.lead, "Caption")
    if summary.key:
        key = pages.write("", "Caption")
        key.alignment = WD_ALIGN_PARAGRAPH.RIGHT
        for label, accent in zip(summary.key, (2, 1), strict=True):
            pages.dot(key, accent)
            key.add_run(writable(label))
    count = len(summary.findings)
    room = Emu(pages.height - _BESIDES_FINDINGS).mm
    rows = pages.cells([_TEXT_SHARE, 1 - _TEXT_SHARE], count) if count else []
    for (text, beside), card in zip(rows, summary.findings, strict=True):
        heading = pages.write(card.finding.title, "Heading 2", text).paragraph_format
        heading.keep_with_next = False
        heading.space_before = Mm(1.5)
        pages.write(card.finding.text, "Table Text", text)
        if card.finding.basis:
            pages.write(card.finding.basis, "Caption", text)
        text.vertical_alignment = beside.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
        if (chart := card.chart) is not None:
            height = min(_height(chart, 8, 38), 38, max(room / count, 22))
            size = (beside.width - Mm(4), Mm(height))
            paragraph = pages.write("", "Table Text", beside)
            pages.chart(chart, card.finding.title, paragraph, size, is_small=True)
    pages.write(summary.verdict, "Heading 2")
    for line in [*verdict_lines(document), *document.notes]:
        pages.write(line, "Table Text")


def _add(pages: Pages, section: Section) -> None:
    chart = section.chart
    grids = section.grids
    beside = None
    if text := " ".join(section.paragraphs):
        pages.write(text).paragraph_format.keep_with_next = bool(chart or grids) or None
    room = Emu(int((1 - _CHART_SHARE) * pages.width) - Mm(4)).pt
    if chart and grids and grids[0].is_narrow and has_room(grids[0], room, TABLE_SIZE):
        ((left, beside),) = pages.cells([_CHART_SHARE, 1 - _CHART_SHARE], 1, is_ruled=False)
        _chart(pages, chart, section.title, _CHART_SHARE - 0.025, left)
        pages.table(grids[0], beside)
        grids = grids[1:]
    elif chart:
        _chart(pages, chart, section.title, 0.8)
    for grid in grids:
        if grid.caption and section.name != "cards":
            pages.write(grid.caption, "Heading 2")
        pages.table(grid)
    for note in section.notes:
        paragraph = pages.write(f"{note.heading}. ", "Caption", beside)
        paragraph.runs[0].bold = True
        paragraph.add_run(writable(note.text))


def _chart(pages: Pages, chart: Chart, title: str, share: float, into: Any = None) -> None:
    size = int(share * pages.width), Mm(_height(chart, 20, 63))
    pages.chart(chart, title, pages.write("", into=into), size)


def _height(chart: Chart, margins: float, usual: float) -> float:
    """Gives millimetres. `margins` is what a bar chart needs beyond its bars."""
    if not isinstance(chart, BarChart):
        return usual
    return margins + len(chart.categories) * (2.8 * len(chart.series) + 1.8)


WRITER = Writer(_write, "body")
