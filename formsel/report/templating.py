"""Renders the templates, with any of the author's own in front of ours."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateError,
)
from jinja2.sandbox import SandboxedEnvironment

from formsel.errors import OptionError, OutputError
from formsel.options.style import ReportOptions
from formsel.report.branding import look
from formsel.report.charts.drawing import drawn
from formsel.report.charts.kinds import Chart
from formsel.report.document import Accuracy, Document
from formsel.support.paths import TEMPLATES


def _environment(loader: BaseLoader) -> Environment:
    # Sandboxed, since a config from a colleague may name a folder of templates.
    environment = SandboxedEnvironment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["markdown"] = _as_markdown_text
    return environment


def _as_markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|#&~$!])", r"\\\1", " ".join(text.split()))
    return re.sub(r"^(\d*)([-+.)](?= ))", r"\1\\\2", escaped)


@cache
def _standard() -> Environment:
    return _environment(FileSystemLoader(TEMPLATES))


def render(name: str, context: Mapping[str, Any], folder: Path | None = None) -> str:
    if folder is None:
        return _standard().get_template(name).render(context)
    if not folder.is_dir():
        raise OptionError(f"templates='{folder}' is not a folder. Check the path.")
    ours = FileSystemLoader(TEMPLATES)
    loader = ChoiceLoader([PrefixLoader({"formsel": ours}), FileSystemLoader(folder), ours])
    try:
        return _environment(loader).get_template(name).render(context)
    except (
        TemplateError,
        ArithmeticError,
        KeyError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise OutputError(
            f"A template in '{folder}' failed{line}: {type(error).__name__}: {error}. To change "
            'only some blocks, start it with {% extends "formsel/' + name + '" %}.'
        ) from error


def render_document(name: str, document: Document, options: ReportOptions) -> str:
    """Gives a template the context that docs/reports.md lists."""
    context = {**look(options), **vars(document), "full": document.body is not None}
    context["summary"] = _with_drawings(document.summary, "small")
    context["sections"] = _with_drawings(document.sections)
    if document.body is not None:
        context |= vars(_with_drawings(document.body))
    return render(name, context, options.templates)


def _with_drawings(part: Any, size: str = "wide") -> Any:
    if isinstance(part, Chart):
        return drawn(part, size)
    if is_dataclass(part) and not isinstance(part, type):
        size = "half" if isinstance(part, Accuracy) else size
        drawings = {x.name: _with_drawings(getattr(part, x.name), size) for x in fields(part)}
        return replace(part, **drawings)
    return [_with_drawings(each, size) for each in part] if isinstance(part, list) else part
