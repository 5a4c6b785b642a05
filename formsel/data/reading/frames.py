"""Tables that arrive typed: pandas, Polars, Arrow, dicts, Parquet and Feather."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from formsel.data.held import HeldDataset, name_in
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions

_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def read_frame(data: Any, options: ReadOptions) -> HeldDataset:
    if isinstance(data, pd.DataFrame):
        frame = data.copy(deep=not (_COPIES_ON_WRITE or pd.options.mode.copy_on_write is True))
    elif isinstance(data, Mapping):
        is_one_row = data and all(map(pd.api.types.is_scalar, data.values()))
        try:
            frame = pd.DataFrame([dict(data)] if is_one_row else dict(data), copy=True)
        except (TypeError, ValueError) as error:
            raise _not_a_table(error) from error
    elif isinstance(data, list | tuple) and not data:
        raise DataError("The list of files is empty. Check the pattern that made it.")
    elif hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        try:
            frame = frame_of(pa.table(data))
        except pa.ArrowException as error:
            raise _not_a_table(error) from error
    else:
        raise DataError(
            "data must be the path of a file or folder, a glob, a list of one or more paths, a "
            "pandas, Polars or Dask frame, an Arrow table or a dict of columns, not "
            f"{type(data).__name__}. pandas.DataFrame(...) converts most things."
        )
    return HeldDataset(with_text_names(frame), partial(name_in, frame.index), options=options)


def _not_a_table(error: Exception) -> DataError:
    return DataError(f"data is not a table ({error}). Pass named columns of equal length.")


def count_from_one(position: int) -> str:
    return str(position + 1)


def frame_of(table: pa.Table) -> pd.DataFrame:
    """Wraps an Arrow table as a frame.

    Columns stay in Arrow until they are typed, so an unused one is never converted.
    """
    arrays = [pd.arrays.ArrowExtensionArray(_without_views(column)) for column in table.columns]
    frame = pd.DataFrame(dict(enumerate(arrays)), pd.RangeIndex(table.num_rows), copy=False)
    frame.columns = pd.Index(table.column_names, dtype=object)
    return frame


def with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Renames in place, so `frame` must not be the user's own."""
    labels = frame.columns.tolist()
    if not labels:
        raise DataError("The table has no columns. Pass one with a column for each variable.")
    if not all(type(label) is str for label in labels):
        labels = [_name(label) for label in labels]
        frame.columns = pd.Index(labels, dtype=object)
    require_distinct(labels, "The table")
    return frame


def require_distinct(names: list[str], subject: str) -> None:
    if len(set(names)) < len(names):
        name = next(name for name, count in Counter(names).items() if count > 1)
        first, second, *_ = (number for number, each in enumerate(names, 1) if each == name)
        raise DataError(
            f"{subject} has the duplicate name '{name}' for columns {first} and {second}. "
            "Rename or remove one of them."
        )


def _name(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars exports text as views and codes as unsigned, and pandas handles neither."""
    kind = column.type
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(kind):
        labels = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        return column.cast(pa.dictionary(pa.int32(), labels, kind.ordered))
    return column
