"""Reads and validates a config, before any work is done."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from formsel.api.builds import periods
from formsel.data.reading import read
from formsel.errors import FormselError, OptionError, suggestion
from formsel.formula.plan import Plan, parse
from formsel.options.analysis import Options
from formsel.report.writers import OUTPUT_SUFFIXES, REPORT_SUFFIXES
from formsel.support.outputs import checked_path
from formsel.support.paths import user_path

_OWN_KEYS = ("data", "formula", "outputs", "by", "period", "changes", "previous")
_PROSE_KEYS = ("title", "notes", "headline")
_PERIOD_KEYS = (*_PROSE_KEYS, "where", "outputs", "changes", "previous")
_OPTION_KEYS = tuple(each.name for each in fields(Options) if each.name != "functions")
_LARGEST = 4 * 2**20


@dataclass(frozen=True)
class Job:
    """One report, or one for each segment."""

    data: Path
    plan: Plan
    options: Options
    outputs: tuple[Path, ...]
    by: str | None
    period: str | None
    changes: tuple[Path, ...]
    """These are the reports of what changed since the previous build."""
    previous: Path | None
    model_pattern: Path | None
    """It is the first saved model among the outputs, with any `{period}` still in it."""

    @property
    def inputs(self) -> list[Path]:
        return [self.data, *self.options.files]


def read_config(path: Path, data: Path | None = None, period: Any = None) -> list[Job]:
    """`data` and `period` replace those of every report."""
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
            given = _merged(shared, own) | ({} if period is None else {"period": period})
            jobs.append(_job(given, path.parent, data))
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

    period = periods.period_of(given["period"]) if "period" in given else None
    if data is None:
        data = _located(folder, "data", given.get("data"), period)
        if period is None and _has_slot(given["data"]):
            raise OptionError(
                f"data has {{period}} in it, and no period is given. {periods.ADVICE}"
            )
    plan = parse(_text("formula", given.get("formula")))
    if period is None and any(_has_slot(given.get(key)) for key in _PERIOD_KEYS):
        period = _period_from_table(given, folder, data)

    def targets(key: str, suffixes: tuple[str, ...]) -> tuple[Path, ...]:
        paths = (_located(folder, key, each, period) for each in _listed(given.get(key)))
        return tuple(checked_path(each, suffixes, []) for each in paths)

    outputs = targets("outputs", OUTPUT_SUFFIXES)
    patterns = (_located(folder, "outputs", each, None) for each in _listed(given["outputs"]))
    model = next((each for each in patterns if each.suffix.lower() == ".json"), None)
    changes = targets("changes", REPORT_SUFFIXES) if "changes" in given else ()
    previous = (
        _located(folder, "previous", given["previous"], period) if "previous" in given else None
    )
    if previous is not None and not changes:
        raise OptionError('previous needs a report to write. Add changes = ["changes.pdf"].')
    if changes and previous is None and model is None:
        raise OptionError(
            "changes needs a saved model to compare with. Add a .json file to outputs, or give "
            'previous = "model.json".'
        )
    if previous is not None and previous.resolve() in (each.resolve() for each in outputs):
        # This build will replace that file, so it must be set aside as any saved model is.
        model = previous
        previous = None
    by = _text("by", given["by"]) if "by" in given else None
    options = _options(given, folder, period)
    return Job(data, plan, options, outputs, by, period, changes, previous, model)


def _options(given: dict[str, Any], folder: Path, period: str | None) -> Options:
    options = {key: given[key] for key in _OPTION_KEYS if key in given}
    for key, spec in Options.specs().items():
        if (spec.kind is Path or key == "validate_on") and key in options:
            options[key] = _located(folder, key, options[key], None)
    for key in (*_PROSE_KEYS, "where"):
        if isinstance(options.get(key), str):
            options[key] = periods.filled(options[key], period, "" if key in _PROSE_KEYS else key)
    return Options.of(options)


def _period_from_table(given: dict[str, Any], folder: Path, data: Path) -> str:
    if given.get("where") and not _has_slot(given["where"]):
        raise OptionError(
            f"{{period}} is used, and where may leave out the table's latest date. {periods.ADVICE}"
        )
    options = _options(given | {"where": ""}, folder, None)
    return periods.latest_month(read(data, options), options.time)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) and value else [value]


def _has_slot(value: Any) -> bool:
    return any(isinstance(each, str) and periods.SLOT.search(each) for each in _listed(value))


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise OptionError(f'{key} must be given, as text: {key} = "...".')
    return value


def _located(folder: Path, key: str, value: Any, period: str | None) -> Path:
    return folder / user_path(periods.filled(_text(key, value), period, key))
