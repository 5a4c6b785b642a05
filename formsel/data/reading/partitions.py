"""A Dask frame as a stream. Its partitions are worked on where they are."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from formsel.chunks.cluster import Cluster
from formsel.chunks.passes import Streamed
from formsel.data.held import HeldDataset
from formsel.data.reading.frames import read_frame
from formsel.data.reading.paths import files_named, hive_keys
from formsel.data.streamed import StreamedDataset
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions


def is_dask_frame(data: Any) -> bool:
    return type(data).__name__ == "DataFrame" and type(data).__module__.startswith("dask")


def stream_of_partitions(data: Any, options: ReadOptions) -> StreamedDataset:
    from dask import config
    from dask.dataframe.utils import make_meta
    from dask.delayed import delayed
    from dask.utils import get_default_shuffle_method

    keys = _hive_keys(data)
    (dtypes,) = _Partition(0, make_meta(data), options, keys)(None)
    labels = dict(zip(dtypes.names, data.columns, strict=True))

    def pieces_with(names: frozenset[str] | None) -> list[Any]:
        wanted = [label for name, label in labels.items() if names is None or name in names]
        # Dask's shuffle on disk would give each pass another order of rows.
        method = get_default_shuffle_method().replace("disk", "tasks")
        with config.set({"dataframe.shuffle.method": method}):
            # Its full optimiser would also regroup the partitions, differently for each pass.
            narrow = data[wanted or list(data.columns[:1])].simplify()
            frames = narrow.to_delayed(optimize_graph=False)
        return [delayed(_Partition)(at, each, options, keys) for at, each in enumerate(frames)]

    cluster = Cluster(len(pieces_with(None)), pieces_with)
    reopen = partial(stream_of_partitions, data, options)
    return StreamedDataset(Streamed(cluster), dtypes.names, options, dtypes, reopen=reopen)


def _hive_keys(data: Any) -> list[str]:
    """Names the columns that come from the names of folders.

    Dask makes categories of the keys in folders' names, which would turn a year into labels.
    """
    names = [name for name, dtype in data.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    keys: set[str] = set()
    for step in data.expr.walk() if names else ():
        if type(step).__name__.startswith("ReadParquet"):
            with suppress(DataError):  # the files may be where only the workers can see them
                if listed := files_named(step.operand("path")):
                    keys.update(*hive_keys(listed.root, listed.paths))
    return [name for name in names if name in keys]


@dataclass(frozen=True, eq=False)
class _Partition:
    number: int
    frame: pd.DataFrame
    options: ReadOptions
    keys: list[str]

    def __call__(self, names: frozenset[str] | None) -> Iterator[HeldDataset]:
        texts = {key: self.frame[key].astype(object) for key in self.keys if key in self.frame}
        frame = self.frame.assign(**texts) if texts else self.frame
        yield replace(read_frame(frame, self.options), place=(self.number, 0))
