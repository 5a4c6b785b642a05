"""Reading and typing a file, and the audit of a table."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import formsel
from tests.benchmarks.files import written
from tests.benchmarks.internals import typed_columns
from tests.benchmarks.peers.pandas_audit import audit
from tests.benchmarks.peers.running import InPython
from tests.benchmarks.races import Heat, race

READERS = {
    "csv": (pd.read_csv, pl.read_csv),
    "parquet": (pd.read_parquet, pl.read_parquet),
    "xlsx": (partial(pd.read_excel, engine="calamine"), pl.read_excel),
}


def reading(frame, folder, suffix, decimals=None):
    path = written(frame if decimals is None else frame.round(decimals), folder, suffix)
    numeric = list(frame.select_dtypes("number"))

    def answer(columns):
        whole = [_joined(columns[name]) for name in numeric]
        return {
            "rows": len(whole[0]),
            "sums": np.log1p([np.nansum(np.abs(each)) for each in whole]),
        }

    by_pandas, by_polars = (partial(reader, path) for reader in READERS[suffix])
    peers = [
        InPython("pandas", by_pandas, answer),
        InPython("polars", by_polars, answer, ["fastexcel"] * (suffix == "xlsx")),
    ]
    title = f"Read .{suffix}" + f", {decimals} decimals" * (decimals is not None)
    yield Heat(title, partial(typed_columns, path), peers, answer)


def _joined(column):
    return np.concatenate(column) if isinstance(column, list) else np.asarray(column, dtype=float)


def auditing(frame, folder):
    def answer(found):
        return {name: found.columns[name].tolist() for name in ("distinct", "gaps")}

    peer = InPython("pandas", partial(audit, frame))
    yield Heat("`check`", partial(formsel.check, frame, "y"), [peer], answer)


RACES = {
    "csv-small": race("ames", reading, "csv"),
    "csv-large": race("million", reading, "csv"),
    "csv-rounded": race("million", reading, "csv", decimals=4),
    "csv-text": race("mixed-long", reading, "csv", decimals=4),
    "parquet-small": race("ames", reading, "parquet"),
    "parquet-large": race("million", reading, "parquet"),
    "excel-small": race("hitters", reading, "xlsx"),
    "excel-large": race("wages", reading, "xlsx"),
    "audit-small": race("hitters", auditing),
    "audit-large": race("mixed-long", auditing),
}
