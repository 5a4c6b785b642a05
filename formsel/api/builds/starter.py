"""Writes a commented config for a table."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from formsel.api.checking import check
from formsel.errors import OutputError, printable
from formsel.formula.syntax import quote
from formsel.options.analysis import Options
from formsel.report.english import tidy
from formsel.report.templating import render
from formsel.support.outputs import checked_path, write_atomically


def _toml(value: Any) -> str:
    """JSON's spelling of text, numbers, flags and lists is TOML's too, but for one character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def write_starter(
    data: Path, target: str, path: Path, options: Mapping[str, Any], force: bool
) -> Path:
    path = checked_path(path, [".toml"], [data])
    if path.exists() and not force:
        raise OutputError(f"'{path}' exists already. Choose another name, or add --force.")
    audit = check(data, target, **options)
    columns = audit.columns.fillna({"kind": ""}).to_dict("records")
    response = next(each["column"] for each in columns if each["status"] == "response")
    given = {name: value for name, value in options.items() if value is not None}
    context = {
        "data": _toml(Path(os.path.relpath(data, path.parent)).as_posix()),
        "formula": _toml(f"{quote(response)} ~ {' - '.join(['.', *map(quote, audit.faults)])}"),
        "outputs": _toml([f"{path.stem}{suffix}" for suffix in (".pdf", ".html", ".json")]),
        "options": [
            {
                "name": name,
                "help": spec.described,
                "value": _toml(
                    given.get(name, "" if (default := getattr(Options, name)) is None else default)
                ),
                "is_set": name in given,
            }
            for name, spec in Options.specs().items()
        ],
        "columns": [
            {
                "name": _toml(each["column"]),
                "label": _toml(audit.labels.get(each["column"]) or tidy(each["column"])),
                "about": printable(
                    ", ".join(filter(None, (each[key] for key in ("status", "kind", "note"))))
                ),
            }
            for each in columns
        ],
    }
    write_atomically(path, render("config.toml.j2", context).encode())
    return path
