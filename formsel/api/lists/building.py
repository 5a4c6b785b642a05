"""Puts predictions, reasons and the columns that identify rows into one table."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from formsel.api.lists.texts import TEXT
from formsel.api.lists.wording import Wording
from formsel.data.column import Kind
from formsel.data.dataset import Dataset
from formsel.data.held import HeldDataset
from formsel.data.naming import IDENTITIES, names_a_key, names_an_identity
from formsel.data.reading import read
from formsel.data.table import Names
from formsel.errors import OptionError
from formsel.families.joint import Classes
from formsel.formula.syntax import names_in
from formsel.options.analysis import ListOptions
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import chances, measured
from formsel.support.arrays import Floats

_MOST_REASONS = 100
_HEAD = 1_000  # the rows that are read to see whether a column tells them apart
_NEARLY_ALL = 0.9


class PredictionList(NamedTuple):
    table: pd.DataFrame
    figures: list[str]
    """The columns that hold amounts. Any other but `rank` is written as text."""
    shares: list[str]
    """The columns of amounts that are probabilities or shares."""


def read_for_list(new: Any, options: ListOptions, is_ranked: bool) -> Dataset:
    if options.reasons > _MOST_REASONS:
        raise OptionError(f"A list has at most {_MOST_REASONS} reasons. Ask for fewer.")
    if options.value is not None and options.scale == "linear":
        raise OptionError(
            "Value at risk needs predictions in the response's own units, not linear."
        )
    return read(new, options, options.include or ([IDENTITIES] if is_ranked else []))


def listed(
    predict: Callable[[Dataset, ListOptions], Any],
    wording: Wording,
    source: Dataset,
    options: ListOptions,
    is_ranked: bool,
) -> PredictionList:
    model = wording.model
    names = Names(source.names)
    copied = list(
        dict.fromkeys(names.require(name, "A column to include") for name in options.include)
    )
    value = None if options.value is None else names.require(options.value, "The column of values")
    amounts = None if value is None else _amounts(source, value)
    found = predict(source, options)
    figures = {"prediction": found} if found.ndim == 1 else dict(found.items())
    figures = {key.replace("estimate", "prediction"): x.to_numpy() for key, x in figures.items()}
    is_share = model.family.predicts_probability and options.scale != "linear"
    shares = list(figures) if is_share else []
    scores = figures["prediction"]
    if is_share and not model.family.is_row_sum:  # the highest risk comes first
        scores = 1 - scores
    if is_share and isinstance(model.family, Classes):
        every = measured(model, source, options, chances(model)).T
        figures |= {f"P({x})": each for x, each in zip(model.family.classes, every, strict=True)}
        shares = list(figures)
    texts = wording.reasons(source, options) if options.reasons else []
    reasons = {f"reason_{at}": pd.arrays.ArrowExtensionArray(x) for at, x in enumerate(texts, 1)}
    columns: dict[str, Any] = {}
    if is_ranked and not copied:
        columns["row"] = _row_names(source)
        copied = _identity(model, source)
    taken = {*columns, *figures, *reasons, *(["rank"] if is_ranked else [])}
    if value is not None and amounts is not None:
        scores = scores * amounts
        taken.add("value_at_risk")
        figures |= {_unused(value, taken): amounts, "value_at_risk": scores}
    columns |= {_unused(name, taken): _copy(source, name) for name in copied if name != value}
    table = pd.DataFrame(columns | figures | reasons, copy=False).set_axis(found.index)
    return PredictionList(_ranked(table, scores) if is_ranked else table, list(figures), shares)


def _ranked(table: pd.DataFrame, scores: Floats) -> pd.DataFrame:
    """Ties keep the table's order, and rows without a score come last."""
    order = np.argsort(-scores, kind="stable")
    table = table.take(order)
    ranks = pd.arrays.IntegerArray(np.arange(1, len(order) + 1), np.isnan(scores[order]))
    table.insert(0, "rank", pd.Series(ranks).array)
    return table


def _unused(name: str, taken: set[str]) -> str:
    return f"{name} (input)" if name in taken else name


def _amounts(source: Dataset, name: str) -> Floats:
    rows = source.rows({name: source.column(name, Kind.NUMERIC)})
    return np.concatenate(rows.gather(lambda table: [table[name].values]) or [np.empty(0)])


def _row_names(source: Dataset) -> Any:
    """Names each row as an error message would: by its line in a file, or its frame's label."""
    if not source.files and not isinstance(source.index, pd.RangeIndex):
        return source.index.to_flat_index().array
    names = pa.chunked_array(source.chunks.only([]).gather(_names_of_chunk) or [], TEXT)
    try:
        return names.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:  # they name a file too
        return pd.arrays.ArrowExtensionArray(names)


def _names_of_chunk(chunk: HeldDataset) -> list[Any]:
    return [pa.array(map(chunk.row_name, range(len(chunk))), TEXT, size=len(chunk))]


def _identity(model: Model, source: Dataset) -> list[str]:
    """Finds the column that is named like an ID and tells the first rows apart, if any does."""
    used = Names([*model.kinds, *names_in(model.response)])
    names = [name for name in source.names if names_an_identity(name) and not used.find(name)]
    if not names or not len(source):
        return []
    distinct = source.chunks.only(names).first(partial(_distinct, names))
    return sorted(distinct, key=lambda name: not names_a_key(name))[:1]


def _distinct(names: list[str], chunk: HeldDataset) -> list[str]:
    head = chunk.frame.head(_HEAD)
    return [name for name in names if len(set(map(str, head[name]))) >= _NEARLY_ALL * len(head)]


def _copy(source: Dataset, name: str) -> Any:
    pieces = source.chunks.only([name]).gather(partial(_cells, name))
    return pd.concat(pieces).array if pieces else np.empty(0, object)


def _cells(name: str, chunk: HeldDataset) -> "list[pd.Series[Any]]":
    if name not in chunk.value_labels:
        return [chunk.frame[name]]
    cells = chunk.cells(name)
    return [pd.Series(np.array([*cells.distinct, None], object)[cells.codes])]
