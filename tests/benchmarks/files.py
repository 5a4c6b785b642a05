"""Writes a table in each format, as quickly as may be."""

import polars as pl


def written(frame, folder, suffix):
    path, table = folder / f"table.{suffix}", pl.from_pandas(frame)
    {"csv": table.write_csv, "parquet": table.write_parquet, "xlsx": table.write_excel}[suffix](
        path
    )
    return path
