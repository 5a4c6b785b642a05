"""A Dask frame as a stream. Its partitions are worked on where they are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from formsel.chunks.passes import Streamed
from formsel.chunks.stores import Cluster
from formsel.options import ReadOptions
from formsel.tables.reading.frames import read_frame
from formsel.tables.source import Source
from formsel.tables.stream import Stream


def is_dask_frame(data: Any) -> bool:
    return type(data).__name__ == "DataFrame" and type(data).__module__.startswith("dask")


def stream_of_partitions(data: Any, options: ReadOptions) -> Stream:
    from dask import config
    from dask.delayed import delayed
    from dask.utils import get_default_shuffle_method

    dtypes = read_frame(data._meta, options)
    labels = dict(zip(dtypes.names, data.columns, strict=True))

    def pieces_with(names: frozenset[str] | None) -> list[Any]:
        wanted = [label for name, label in labels.items() if names is None or name in names]
        # Dask's shuffle on disk would give each pass another order of rows.
        method = get_default_shuffle_method().replace("disk", "tasks")
        with config.set({"dataframe.shuffle.method": method}):
            # Its full optimiser would also regroup the partitions, differently for each pass.
            narrow = data[wanted or list(data.columns[:1])].simplify()
            frames = narrow.to_delayed(optimize_graph=False)
        return [delayed(_Partition)(at, each, options) for at, each in enumerate(frames)]

    cluster = Cluster(len(pieces_with(None)), pieces_with)
    return Stream(Streamed(cluster), dtypes.names, options, dtypes)


@dataclass(frozen=True, eq=False)
class _Partition:
    number: int
    frame: pd.DataFrame
    options: ReadOptions

    def __call__(self, names: frozenset[str] | None) -> Iterator[Source]:
        yield replace(read_frame(self.frame, self.options), place=(self.number, 0))
