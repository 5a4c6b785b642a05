"""The options that travel in a saved model. The file names no path, so opening it reads none."""

import base64
import hashlib
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from formsel.errors import DataError
from formsel.options.analysis import Options, ReadOptions
from formsel.options.style import ColumnStyle, ReportOptions
from formsel.pipeline.aspects import side_options
from formsel.pipeline.family_options import given_parameters
from formsel.pipeline.model import Model
from formsel.pipeline.study import Study
from formsel.results.labels import label_of
from formsel.support.outputs import write_atomically

_ALWAYS = (
    "missing",
    "screen",
    "categorical",
    "min_level",
    "folds",
    "seed",
    "dependence",
    "row",
    "rows",
    "locale",
)
_REPORT = tuple(each.name for each in fields(ReportOptions))
_PATHS = tuple(name for name, spec in Options.specs().items() if spec.kind is Path)
# These quote the old figures, so they must not pass to a refit.
_DATED, _DATED_IN_COLUMNS = ("headline",), ("title", "sentence")
_NEVER = (*_DATED, *_PATHS, *ReadOptions.specs(), "validate_on", "functions")
_LARGEST_FILE = 5 * 2**20
_SUFFIX = re.compile(r"\.[a-z0-9]{1,5}")


def saved_options(study: Study, model: Model) -> dict[str, Any]:
    """Gives the options that `refit` reuses."""
    given = study.options
    usual = Options()
    options = {name: getattr(given, name) for name in _ALWAYS}
    for name in (*_REPORT, "where", "focus"):
        if name not in _NEVER and getattr(given, name) != getattr(usual, name):
            options[name] = getattr(given, name)
    options |= study.roles | given_parameters(given)
    columns = {name: _saved_style(style) for name, style in given.columns.items()}
    options.update(
        family=model.family.name, link=model.family.link, event=model.event, columns=columns
    )
    return options | side_options(model)


def _saved_style(style: ColumnStyle) -> dict[str, Any]:
    return {
        key: label_of(value) if key == "reference" else value
        for key, value in vars(style).items()
        if value is not None and key not in _DATED_IN_COLUMNS
    }


def embedded_files(options: ReportOptions) -> dict[str, dict[str, str] | None]:
    """Gives the logo and the like. A folder of templates is code, so it is only noted, as None."""
    found: dict[str, dict[str, str] | None] = {}
    for name in _PATHS:
        if (path := getattr(options, name, None)) is not None:
            found[name] = None
            with suppress(OSError):
                is_small = path.is_file() and path.stat().st_size <= _LARGEST_FILE
                if is_small and _SUFFIX.fullmatch(suffix := path.suffix.lower()):
                    content = base64.b64encode(path.read_bytes()).decode()
                    found[name] = {"suffix": suffix, "base64": content}
    return found


def reused_options(record: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Gives a saved model's options, with those that are `given` in their place.

    Anyone may have written the file, so no option that names a file or a server is taken from it.
    """
    options = {name: value for name, value in record["options"].items() if name not in _NEVER}
    for name, file in record.get("files", {}).items():
        if name not in _PATHS or name in given:
            continue
        if file is not None:
            options[name] = _unpacked(name, file)
            continue
        warnings.warn(
            f"The saved model does not hold its {name}, since a folder or a file of over 5 MB "
            f"does not travel with it. Pass {name}= again to use it.",
            stacklevel=3,
        )
    return options | dict(given)


def report_options(record: Mapping[str, Any], given: Mapping[str, Any]) -> ReportOptions:
    """Gives the report's options of a saved model, with those that are `given` in their place."""
    options = reused_options(record, given)
    return ReportOptions.of({k: v for k, v in options.items() if k in _REPORT or k in given})


def _unpacked(name: str, file: Mapping[str, str]) -> Path:
    try:
        content = base64.b64decode(file["base64"], validate=True)
        suffix = file["suffix"]
        if not _SUFFIX.fullmatch(suffix):
            raise ValueError(f"its ending is {suffix!r}")
    except (LookupError, TypeError, ValueError) as error:
        raise DataError(
            f"The {name} in the saved model is damaged ({error}). Pass {name}= to replace it."
        ) from error
    path = Path(_folder().name) / f"{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
    if not path.exists():
        write_atomically(path, content)
    return path


@cache
def _folder() -> "TemporaryDirectory[str]":
    """Gives a folder that is private to the user, and is removed when Python exits."""
    return TemporaryDirectory(prefix="formsel-")
