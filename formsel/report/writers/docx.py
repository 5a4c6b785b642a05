"""The report as a Word document."""

from itertools import groupby

from docx.enum.dml import MSO_THEME_COLOR
from docx.shared import Mm

from formsel.options.style import ReportOptions
from formsel.report.charts.kinds import BarChart
from formsel.report.document import Document, Section
from formsel.report.english import capitalised
from formsel.report.office.packages import picture, saved, writable
from formsel.report.office.pages import Pages, word_document
from formsel.report.outline import outline, verdict_lines
from formsel.report.writers import Writer

_TEXT_SHARE = 0.6


def _write(document: Document, options: ReportOptions) -> bytes:
    pages = Pages(word_document(options))
    pages.footer(document.footer)
    if logo := picture(options):
        pages.file.add_picture(logo, height=Mm(10))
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
    return saved(pages.file, document.title)


def _first_page(pages: Pages, document: Document) -> None:
    summary = document.summary
    pages.write(document.title, "Subtitle")
    pages.write(summary.title, "Title")
    figures = pages.write("")
    for at, each in enumerate(summary.figures):
        figures.add_run(writable(f"{' · ' if at else ''}{capitalised(each.caption)}: "))
        figures.add_run(writable(each.number)).bold = True
    lead = pages.write(summary.lead, "Caption")
    for label, colour in zip(summary.key, ("ACCENT_2", "ACCENT_1"), strict=False):
        lead.add_run("  ●\N{NO-BREAK SPACE}").font.color.theme_color = MSO_THEME_COLOR[colour]
        lead.add_run(writable(label))
    rows = (
        pages.ruled([_TEXT_SHARE, 1 - _TEXT_SHARE], len(summary.findings))
        if summary.findings
        else []
    )
    for (text, beside), card in zip(rows, summary.findings, strict=True):
        heading = pages.write(card.finding.title, "Heading 2", text).paragraph_format
        heading.keep_with_next, heading.space_before = False, Mm(1.5)
        pages.write(card.finding.text, "Table Text", text)
        if card.finding.basis:
            pages.write(card.finding.basis, "Caption", text)
        if card.chart is not None:
            size = int((1 - _TEXT_SHARE) * pages.width - Mm(4)), Mm(34)
            description = f"{card.chart.caption} {card.finding.title}"
            pages.chart(card.chart, description, pages.write("", "Table Text", beside), size, True)
    pages.write(summary.verdict, "Heading 2")
    for line in [*verdict_lines(document), *document.notes]:
        pages.write(line, "Table Text")


def _add(pages: Pages, section: Section) -> None:
    for text in filter(None, [" ".join(section.paragraphs)]):
        pages.write(text).paragraph_format.keep_with_next = bool(section.chart) or None
    if chart := section.chart:
        height = 22 + 8 * len(chart.categories) if isinstance(chart, BarChart) else 58
        size = int(0.85 * pages.width), Mm(max(height, 32))
        pages.chart(chart, f"{chart.caption} {section.title}", pages.write(""), size)
    for grid in section.grids:
        if grid.caption and section.name != "cards":
            pages.write(grid.caption, "Heading 2")
        pages.table(grid)
    if section.notes:
        pages.write(" ".join(f"{each.heading}: {each.text}" for each in section.notes), "Caption")


WRITER = Writer(_write, "body")
