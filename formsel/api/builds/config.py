"""Reads and validates a config, before any work is done."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from formsel.errors import FormselError, OptionError, suggestion
from formsel.formula.plan import Plan, parse
from formsel.options.analysis import Options
from formsel.report.writers import OUTPUT_SUFFIXES
from formsel.support.outputs import checked_path
from formsel.support.paths import user_path

_OWN_KEYS = ("data", "formula", "outputs", "by")
_OPTION_KEYS = tuple(each.name for each in fields(Options) if each.name != "functions")
_LARGEST = 2**22


@dataclass(frozen=True)
class Job:
    """One report, or one for each segment."""

    data: Path
    plan: Plan
    options: Options
    outputs: tuple[Path, ...]
    by: str | None

    @property
    def inputs(self) -> list[Path]:
        return [self.data, *self.options.files]


def read_config(path: Path, data: Path | None = None) -> list[Job]:
    """`data` replaces the table of every report."""
    try:
        if path.stat().st_size > _LARGEST:
            raise OptionError(f"'{path}' is over 4 MB, so it is not a config. Give the .toml file.")
        shared = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(
            f"Cannot read '{path}': {error.strerror}. 'formsel init' writes a config."
        ) from error
    except (RecursionError, ValueError) as error:
        raise OptionError(f"'{path}' is not valid TOML in UTF-8: {error}. Correct it.") from error
    reports = shared.pop("report", [{}])
    reports = [reports] if isinstance(reports, dict) else reports
    if (
        not isinstance(reports, list)
        or not reports
        or not all(isinstance(each, dict) for each in reports)
    ):
        raise OptionError(f"In '{path}', each report must be a table that starts with [[report]].")
    jobs = []
    for number, own in enumerate(reports, 1):
        try:
            jobs.append(_job(_merged(shared, own), path.parent, data))
        except FormselError as error:
            where = f", report {number}" if len(reports) > 1 else ""
            raise type(error)(f"In '{path}'{where}: {error}") from error
    return jobs


def _merged(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**shared, **own}
    for key in shared.keys() & own.keys():
        if isinstance(shared[key], dict) and isinstance(own[key], dict):
            merged[key] = _merged(shared[key], own[key])
    return merged


def _job(given: dict[str, Any], folder: Path, data: Path | None) -> Job:
    for key in given:
        if key not in (*_OWN_KEYS, *_OPTION_KEYS):
            hint = suggestion(key, [*_OWN_KEYS, *_OPTION_KEYS, "report"], "keys")
            raise OptionError(f"there is no key '{key}'. {hint}")

    def text(key: str, value: Any) -> str:
        if not isinstance(value, str) or not value or "\0" in value:
            raise OptionError(f'{key} must be given, as text: {key} = "...".')
        return value

    def located(key: str, value: Any) -> Path:
        return folder / user_path(text(key, value))

    outputs = given.get("outputs")
    outputs = outputs if isinstance(outputs, list) and outputs else [outputs]
    options = {key: given[key] for key in _OPTION_KEYS if key in given}
    for key, spec in Options.specs().items():
        if spec.kind is Path and key in options:
            options[key] = located(key, options[key])
    return Job(
        data or located("data", given.get("data")),
        parse(text("formula", given.get("formula"))),
        Options.of(options),
        tuple(checked_path(located("outputs", each), OUTPUT_SUFFIXES, []) for each in outputs),
        text("by", given["by"]) if "by" in given else None,
    )
