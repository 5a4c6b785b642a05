"""The formats. A file here is named for the ending that it writes, and defines `WRITER`."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # the command lists the endings before it has loaded numpy
    from formsel.options.style import ReportOptions
    from formsel.report.document import Document

_ALIASES = {".htm": ".html"}
REPORT_SUFFIXES = (*(f".{each.name}" for each in iter_modules(__path__)), *_ALIASES)
OUTPUT_SUFFIXES = (*REPORT_SUFFIXES, ".json")


class Writer(NamedTuple):
    write: Callable[["Document", "ReportOptions"], bytes]
    needs: Literal["summary", "body", "tables"]
    """The part of the document that it shows, so that no other is computed."""
    require: Callable[[], object] = object
    """Raises `DependencyError`, before the slow work, if something must be installed."""
    order: int = 0
    """Among several outputs, a lower one is written first."""
    runs_scripts: bool = False


def writer_for(path: Path) -> Writer:
    suffix = _ALIASES.get(path.suffix.lower(), path.suffix.lower())
    found: Writer = import_module(__name__ + suffix).WRITER
    return found
