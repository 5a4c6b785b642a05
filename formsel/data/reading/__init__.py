"""From whatever the user passes as `data` to a table that is held whole or read in chunks."""

import os
from collections.abc import Collection
from typing import Any

from formsel.data.dataset import Dataset
from formsel.data.reading import files
from formsel.data.reading.frames import read_frame
from formsel.data.reading.partitions import is_dask_frame, stream_of_partitions
from formsel.data.reading.paths import files_named, is_path
from formsel.data.reading.pieces import is_large, stream_of, stream_of_listing
from formsel.data.reading.whole import explained, read_file
from formsel.errors import OptionError
from formsel.options.analysis import ReadOptions


def read(data: Any, options: ReadOptions, as_text: Collection[str] = ()) -> Dataset:
    """Opens a table, in memory or as a stream.

    `as_text` names the columns of a text file that must keep their spelling.
    """
    name = os.fsdecode(data) if is_path(data) else None
    # Of all the options, only these go with the pieces to wherever they are read.
    options = ReadOptions(**{key: getattr(options, key) for key in ReadOptions.specs()})
    with explained(name):
        if several := files_named(data):
            return stream_of_listing(several, options, as_text)
        if name is not None and name != "-":
            path = files.existing(name)
            if path.is_file() and (options.scheduler or is_large(path, options)):
                return stream_of(path.absolute(), [path.absolute()], options, as_text)
        if options.scheduler:
            raise OptionError(
                "scheduler= is for files that the workers can read. For a frame, make a "
                "distributed.Client and pass a Dask DataFrame."
            )
        if is_dask_frame(data):
            return stream_of_partitions(data, options)
        return read_frame(data, options) if name is None else read_file(name, options, as_text)
