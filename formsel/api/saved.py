"""A model that predicts without its rows, and the JSON file that holds one."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from formsel.api.predictor import Predictor
from formsel.api.printout import model_lines
from formsel.errors import DataError, printable
from formsel.inference.populations.population import Population
from formsel.options.style import ReportOptions
from formsel.pipeline import integrity, storage
from formsel.pipeline.model import Model
from formsel.pipeline.shapes import shapes
from formsel.support.outputs import checked_path, write_atomically
from formsel.support.paths import PathLike, user_path

FORMAT = "formsel-model"
FORMAT_VERSION = 2
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class SavedModel(Predictor):
    """A selection as `load` gives it back: its tables and predictions, without its rows.

    Attributes
    ----------
    coefficients, shapes, steps, effects, dropped, checks : pandas.DataFrame
        The tables of the `Selection` that was saved.
    metrics, validation : dict
        Its measures of fit and of accuracy on unseen rows.

    Examples
    --------
    >>> import formsel
    >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
    >>> fit = formsel.select(formula, "examples/homes.csv")
    >>> formsel.load(fit.save("homes.json")).metrics["terms"]
    2
    """

    def __init__(self, record: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]]):
        is_old = record["format_version"] == 1
        stored = storage.from_version_1(record["model"]) if is_old else record["model"]
        super().__init__(storage.from_record(stored, functions))
        self.record = record
        """The file's content."""
        self.options: dict[str, Any] = dict(record["options"])
        self.candidates = _frame(record["candidates"])
        self.metrics: dict[str, Any] = {
            name: math.nan if value is None else value for name, value in record["metrics"].items()
        }
        self.shapes = _frame(record["shapes"]) if "shapes" in record else shapes(self.model)
        self.steps = _frame(record["steps"])
        self.coefficients = _frame(record["coefficients"]).set_index("term")
        self.effects = _frame(record["effects"])
        self.dropped = _frame(record["dropped"])
        self.validation: dict[str, Any] = dict(record["validation"])
        self.checks = _frame(record["checks"])
        self.period: str | None = record.get("period")
        """The period of the build that saved it, if that had one."""
        summaries = record.get("population")
        self.population = None if summaries is None else Population.of_record(summaries)
        """The internal summaries of its rows, which files of earlier releases lack."""

    def save(self, path: PathLike) -> Path:
        """Writes the model again.

        Parameters
        ----------
        path : path
            A name that ends in .json.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> formsel.load(fit.save("homes.json")).save("copy.json").name
        'copy.json'
        """
        target = checked_path(path, [".json"], [])
        text = json.dumps(self.record, indent=1, allow_nan=False)
        write_atomically(target, f"{text}\n".encode())
        return target

    def _style(self) -> tuple[ReportOptions, Mapping[str, str]]:
        options = {name: self.options.get(name) for name in ("columns", "locale")}
        return ReportOptions.of(options), {}

    def __repr__(self) -> str:
        event = "" if self.event is None else f"  (event: {self.event})"
        lines = model_lines(self.model, self.shapes, self.coefficients)
        return "\n".join([printable(self.formula + event), *lines])


def record_of(model: Model, members: Mapping[str, Any]) -> dict[str, Any]:
    head = {"format": FORMAT, "format_version": FORMAT_VERSION}
    record = dict(plain({**head, **members, "model": storage.to_record(model)}))
    return {**record, "checksum": integrity.checksum(record)}


def of_period(saved: SavedModel, period: str) -> SavedModel:
    """Gives a copy that records the period of its build."""
    record = {**saved.record, "period": period}
    record["checksum"] = integrity.checksum(record)
    return SavedModel(record, saved.model.spec.evaluator.functions)


def load(path: PathLike, functions: Mapping[str, Callable[..., Any]] | None = None) -> SavedModel:
    """Opens a saved model. It runs no code from the file.

    Parameters
    ----------
    path : path
        A file that `Selection.save` wrote, in this release or an earlier one.
    functions : mapping, optional
        The script's own functions, if the formula used any.

    Returns
    -------
    SavedModel
        The model and its tables.

    Examples
    --------
    >>> import formsel
    >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> formsel.load(fit.save("homes.json")).kept == fit.kept
    True
    """
    try:
        record = json.loads(user_path(path).read_bytes())
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']!r}")
        if record["format_version"] > FORMAT_VERSION:
            raise DataError(
                f"'{path}' was saved by a newer formsel (format {record['format_version']}; this "
                f"one reads up to {FORMAT_VERSION}). Upgrade formsel to open it."
            )
        has_checksum = record["format_version"] != 1 or "checksum" in record
        if has_checksum and record["checksum"] != integrity.checksum(record):
            raise ValueError("it has changed since it was saved")
        saved = SavedModel(record, functions or {})
        if not has_checksum:
            integrity.require_consistent(saved.model, record)
        return saved
    except OSError as error:
        raise DataError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error
    except _DAMAGE as error:
        raise DataError(
            f"'{path}' is not a formsel model, or is damaged ({type(error).__name__}: {error}). "
            "Save it again with save() or -o model.json."
        ) from error


def plain(value: Any) -> Any:
    """Converts to strict JSON: a frame is given by its columns, and NaN or infinity is null."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("list"))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is pd.NA:
        return None
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _frame(columns: Mapping[str, list[Any]]) -> pd.DataFrame:
    filled = {
        name: [math.nan if v is None else v for v in values] for name, values in columns.items()
    }
    return pd.DataFrame(filled)
