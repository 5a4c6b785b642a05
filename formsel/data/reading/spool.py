"""Keeps parsed text in a temporary file, so that only the first pass has to parse it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from mmap import mmap
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from formsel.chunks.spool import Spool
from formsel.data.held import HeldDataset
from formsel.data.reading.frames import frame_of

Part = Callable[[list[str]], Iterable[HeldDataset]]
"""Reads some of a file's chunks, with at least the named columns."""


class Spooled:
    """A part that cannot be kept, for its types or for lack of disk, is parsed on every pass."""

    def __init__(self, part: Part, spool: Spool) -> None:
        self._part, self._spool = part, spool
        self._kept: list[tuple[range, HeldDataset]] | None = None

    def __call__(self, names: list[str]) -> Iterator[HeldDataset]:
        if self._kept is not None:
            yield from (_load(self._spool.read(span), rest, names) for span, rest in self._kept)
            return
        kept = []
        for source in self._part(names):
            kept.append(self._keep(source))
            yield source
        if all(kept):
            self._kept = list(filter(None, kept))

    def _keep(self, source: HeldDataset) -> tuple[range, HeldDataset] | None:
        if not all(isinstance(dtype, pd.ArrowDtype) for dtype in source.frame.dtypes):
            return None
        arrays = [series.array.__arrow_array__() for _, series in source.frame.items()]
        table = pa.table([*arrays, _row_numbers(source)], [*source.names, ""])
        span = self._spool.write(partial(_write, table))
        return None if span is None else (span, replace(source, frame=pd.DataFrame(), row_name=str))


def _write(table: pa.Table, file: IO[bytes]) -> None:
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def _row_numbers(source: HeldDataset) -> pa.Array:
    ends = [int(source.row_name(row)) for row in (0, len(source) - 1) if len(source)] or [0, -1]
    if ends[1] - ends[0] == len(source) - 1:
        return pa.array(np.arange(ends[0], ends[1] + 1))
    return pa.array([int(source.row_name(row)) for row in range(len(source))])


def _load(content: mmap, rest: HeldDataset, names: list[str]) -> HeldDataset:
    table = pa.ipc.open_stream(pa.py_buffer(content)).read_all()
    numbers, wanted = table.columns[-1], set(names)
    frame = frame_of(table.select([name for name in table.column_names[:-1] if name in wanted]))
    return replace(rest, frame=frame, row_name=lambda row: str(numbers[row].as_py()))
