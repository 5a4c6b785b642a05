"""The report as PowerPoint slides."""

from dataclasses import replace

from formsel.options.style import ReportOptions
from formsel.report.document import Document, Section
from formsel.report.english import capitalised
from formsel.report.office.layouts import add_logo, layouts_of, presentation
from formsel.report.office.logos import logo_of
from formsel.report.office.packages import saved
from formsel.report.office.shapes import Paragraph
from formsel.report.office.slides import Slides
from formsel.report.outline import of_card, outline, verdict_lines
from formsel.report.writers import Writer


def _write(document: Document, options: ReportOptions) -> bytes:
    deck = presentation(options)
    summary = document.summary
    say = document.say
    slides = Slides(deck, layouts_of(deck, options), document.footer, say)
    method = [document.body.method.text] if document.body else []
    figures = [f"{capitalised(each.caption)}: {each.number}" for each in summary.figures]
    lines = [Paragraph(document.title, True), *map(Paragraph, figures)]
    cover = slides.cover(summary.title, lines, [summary.lead, *method])
    if logo := logo_of(options):
        add_logo(deck, cover, logo)
    lines = [Paragraph(each.finding.title, is_listed=True) for each in summary.findings]
    lines = lines or [Paragraph(summary.lead)]
    lines += [
        Paragraph(summary.verdict, True),
        *map(Paragraph, [*verdict_lines(document), *document.notes]),
    ]
    slides.text(say("page.findings"), lines, [summary.lead, *method])
    # The findings of a focus or of a change have no cards.
    carded = [card.finding.title for card in document.body.cards] if document.body else []
    own = [of_card(card) for card in summary.findings if card.finding.title not in carded]
    for section in [*own, *outline(document)]:
        if section.name == "appendix":  # its long tables are for the other formats
            section = replace(section, grids=section.grids[:1])
        _add(slides, section, method if section.name != "method" else [])
    return saved(deck, document.title)


def _add(slides: Slides, section: Section, method: list[str]) -> None:
    notes = [f"{each.heading}: {each.text}" for each in section.notes]
    notes += [f"{slides.say('page.method')}: {each}" for each in method]
    paragraphs = [Paragraph(each) for each in section.paragraphs if each]
    grids = section.grids
    if section.chart is not None:
        is_small = bool(grids) and slides.fits_beside(grids[0], paragraphs)
        beside, grids = (grids[0], grids[1:]) if is_small else (None, grids)
        slides.chart(section.title, section.chart, paragraphs, beside, notes)
        paragraphs = []
    elif not grids:
        slides.text(section.title, paragraphs, notes)
    for at, grid in enumerate(grids):
        has_own_title = grid.caption and (at or section.chart) and section.name != "cards"
        title = grid.caption if has_own_title else section.title
        lead = [] if at else paragraphs
        slides.table(title, grid, lead, [*notes, *filter(None, [grid.note])])


WRITER = Writer(_write, "body")
