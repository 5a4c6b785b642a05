"""Writes a short config for a table, with the words that its report needs first."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from formsel.api.checking import Audit, check
from formsel.api.selection import select
from formsel.errors import DependencyError, OutputError, printable
from formsel.options.style import ReportOptions
from formsel.pipeline.model import Model
from formsel.report.templating import render
from formsel.report.vocabulary import Vocabulary
from formsel.report.writers import writer_for
from formsel.results.effects import Unit
from formsel.results.results import Naming
from formsel.support.outputs import checked_path, write_atomically

_MOST_LISTED = 40
_SUFFIXES = (".pdf", ".html")


def write_starter(
    data: Path, target: str, path: Path, options: Mapping[str, Any], force: bool
) -> Path:
    """Runs the selection once, to learn the event and which columns most need a label."""
    path = checked_path(path, [".toml"], [data])
    if path.exists() and not force:
        raise OutputError(f"'{path}' exists already. Choose another name, or add --force.")
    given = {name: value for name, value in options.items() if value is not None}
    audit = check(data, target, **given)
    response = audit.columns.loc[audit.columns["status"] == "response", "column"].iloc[0]
    model = select(audit.formula, data, **given).model
    if "validate_on" in given:  # a build looks for it from the working folder
        given["validate_on"] = Path(given["validate_on"]).resolve().as_posix()
    outputs = [path.with_suffix(each) for each in (*filter(_can_write, _SUFFIXES), ".json")]
    settings = {
        "data": _relative(data, path.parent),
        "formula": audit.formula,
        "outputs": [_relative(each, path.parent) for each in outputs],
        **given,
    }
    context = {
        "response": printable(response),
        "event": model.event and printable(model.event),
        **_columns(audit, response, model),
        "settings": {name: _toml(value) for name, value in settings.items()},
    }
    write_atomically(path, render("config.toml.j2", context).encode())
    return path


def _columns(audit: Audit, response: str, model: Model) -> dict[str, Any]:
    """Gives each column the label and unit that a report would, so no edit means no change."""
    about = {each["column"]: each for each in audit.columns.to_dict("records")}
    naming = Naming(response, Unit.RESPONSE, model.event, audit.labels, (), {}, list(about))
    words = Vocabulary.of(naming, {}, ReportOptions())

    def line(name: str) -> dict[str, str]:
        is_amount = about[name]["kind"] == "numeric" and about[name]["distinct"] > 2
        unit = words.style(name).unit
        status = about[name]["status"]
        return {
            "key": name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name),
            "label": _toml(words.label(name)),
            "unit": _toml(unit) if unit or is_amount else "",
            "note": printable(f"{status}, {about[name]['note']}") if status == "held out" else "",
        }

    used = {name for term in model.spec.terms for name in term.variables}
    kept = [name for name in about if name in used][:_MOST_LISTED]
    others = [name for name in about if name != response and name not in kept]
    is_short = len(kept) + len(others) <= _MOST_LISTED
    return {
        "leading": list(map(line, [response, *kept])),
        "others": list(map(line, others)) if is_short else [],
        "unlisted": 0 if is_short else len(others),
    }


def _can_write(suffix: str) -> bool:
    try:
        writer_for(Path(f"report{suffix}")).require()
    except DependencyError:
        return False
    return True


def _relative(path: Path, folder: Path) -> str:
    found = path.resolve()
    with suppress(ValueError):  # Windows has no way from one drive to another
        found = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
    text = found.as_posix()
    return f"./{text}" if text.startswith("~") else text  # else it would be a home folder


def _toml(value: Any) -> str:
    """JSON's spelling of text, numbers, flags and lists is TOML's too, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
