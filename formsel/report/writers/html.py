"""The report as one HTML file."""

from formsel.options.style import ReportOptions
from formsel.report.document import Document
from formsel.report.templating import render_document
from formsel.report.writers import Writer


def _write(document: Document, options: ReportOptions) -> bytes:
    return render_document("report.html.j2", document, options).encode()


WRITER = Writer(_write, "body", runs_scripts=True)
