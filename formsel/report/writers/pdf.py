"""Turns a report's HTML into PDF."""

import contextlib
import io
import logging
import platform
import warnings
from logging.handlers import BufferingHandler
from typing import Any

from formsel import progress
from formsel.errors import DependencyError
from formsel.options.style import ReportOptions
from formsel.report.characters import writable
from formsel.report.document import Document
from formsel.report.templating import render_document
from formsel.report.writers import Writer

_INSTALL_PANGO = {
    "Darwin": "brew install pango",
    "Windows": "install MSYS2, then run: pacman -S mingw-w64-x86_64-pango",
    "debian": "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
    "fedora": "sudo dnf install pango",
    "arch": "sudo pacman -S pango",
    "alpine": "apk add pango fontconfig",
}

_VARIANT = {"pdf_variant": "pdf/ua-1"}
_SCALES = (0.94, 0.88, 0.8)
_SMALLER = """#summary {{ font-size: {0:.0%} !important }}
#summary svg {{ width: {0:.0%} !important; margin-left: auto !important }}"""


def load_weasyprint() -> Any:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its own advice before raising
            import weasyprint
    except OSError as error:
        raise DependencyError(
            f"PDF needs the Pango library, which is not installed. To get it: {_install_line()}\n"
            "An .html report needs nothing more, and a browser can print it."
        ) from error
    return weasyprint


def _install_line() -> str:
    systems = [platform.system()]
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        systems += [release["ID"], *release.get("ID_LIKE", "").split()]
    known = (_INSTALL_PANGO[system] for system in systems if system in _INSTALL_PANGO)
    return next(known, "install 'pango' with your system's package manager")


def _write(document: Document, options: ReportOptions) -> bytes:
    weasyprint, html = load_weasyprint(), render_document("report.html.j2", document, options)
    # By default it would read, and embed, any local file that the page names.
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    page = weasyprint.HTML(string=writable(html), url_fetcher=fetcher)
    fonts = weasyprint.text.fonts.FontConfiguration()
    lacking = BufferingHandler(1_000_000)
    lacking.addFilter(lambda record: ".notdef" in str(record.msg))
    logger = logging.getLogger("weasyprint")
    logger.addHandler(lacking)
    try:
        pages = _laid_out(weasyprint, page, fonts)
        progress.tick()
        content: bytes = pages.write_pdf(**_VARIANT)
    finally:
        logger.removeHandler(lacking)
    if lacking.buffer:
        warnings.warn(
            "No installed font has some of this report's letters, so the PDF shows boxes for them. "
            "Install a font for that script, such as Noto Sans CJK, and build it again.",
            stacklevel=2,
        )
    return content


def _laid_out(weasyprint: Any, page: Any, fonts: Any) -> Any:
    """Sets the summary in smaller type if that keeps it to one page."""

    def render(*styles: str) -> Any:
        progress.tick()
        sheets = [weasyprint.CSS(string=each) for each in styles]
        return page.render(font_config=fonts, stylesheets=sheets, **_VARIANT)

    def overflows(laid: Any) -> bool:
        return any("summary-end" in each.anchors for each in laid.pages[1:])

    if overflows(usual := render()):
        for style in map(_SMALLER.format, _SCALES):
            if not overflows(render(style, "#summary ~ * { display: none !important }")):
                return render(style)
    return usual


# It comes last, so that a machine without Pango still gets the other outputs.
WRITER = Writer(_write, "body", load_weasyprint, order=1)
