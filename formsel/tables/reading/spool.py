"""Keeps parsed text in temporary Arrow files, so that only the first pass has to parse it."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from formsel.tables.reading.frames import frame_of
from formsel.tables.source import Source

Part = Callable[[list[str]], Iterable[Source]]
"""Reads some of a file's chunks, with at least the named columns."""


class Spooled:
    """A part that cannot be kept, for its types or for lack of disk, is parsed on every pass."""

    def __init__(self, part: Part, folder: "TemporaryDirectory[str]") -> None:
        self._part, self._folder = part, folder
        self._kept: list[tuple[Path, Source]] | None = None

    def __call__(self, names: list[str]) -> Iterator[Source]:
        if self._kept is not None:
            yield from (_load(*each, names) for each in self._kept)
            return
        kept = []
        for source in self._part(names):
            kept.append(self._keep(source))
            yield source
        if all(kept):
            self._kept = list(filter(None, kept))

    def _keep(self, source: Source) -> tuple[Path, Source] | None:
        if not all(isinstance(dtype, pd.ArrowDtype) for dtype in source.frame.dtypes):
            return None
        arrays = [series.array.__arrow_array__() for _, series in source.frame.items()]
        table = pa.table([*arrays, _row_numbers(source)], [*source.names, ""])
        path = Path(self._folder.name, uuid.uuid4().hex)
        with suppress(OSError), pa.ipc.new_file(str(path), table.schema) as file:
            file.write_table(table)
            file.close()
            return path, replace(source, frame=pd.DataFrame(), row_name=str)
        path.unlink(missing_ok=True)
        return None


def _row_numbers(source: Source) -> pa.Array:
    ends = [int(source.row_name(row)) for row in (0, len(source) - 1) if len(source)] or [0, -1]
    if ends[1] - ends[0] == len(source) - 1:
        return pa.array(np.arange(ends[0], ends[1] + 1))
    return pa.array([int(source.row_name(row)) for row in range(len(source))])


def _load(path: Path, rest: Source, names: list[str]) -> Source:
    with pa.memory_map(str(path)) as mapped:
        table = pa.ipc.open_file(mapped).read_all()
    numbers, wanted = table.columns[-1], set(names)
    frame = frame_of(table.select([name for name in table.column_names[:-1] if name in wanted]))
    return replace(rest, frame=frame, row_name=lambda row: str(numbers[row].as_py()))
