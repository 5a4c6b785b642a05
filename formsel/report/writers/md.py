"""The first page as Markdown."""

from formsel.options.style import ReportOptions
from formsel.report.document import Document
from formsel.report.templating import render_document
from formsel.report.writers import Writer


def _write(document: Document, options: ReportOptions) -> bytes:
    return render_document("summary.md.j2", document, options).encode()


WRITER = Writer(_write, "summary")
