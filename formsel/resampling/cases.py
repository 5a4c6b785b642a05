"""Spreads a table of counts out into its cases, so that cases are held out and shuffled.

Each of its rows is one outcome of one pattern. To hold a row out whole would leave the model only
the other outcomes of that pattern, from which it could learn nothing but the opposite.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formsel.chunks.passes import Held
from formsel.pipeline.procedure import run
from formsel.resampling import resampler_for
from formsel.resampling.base import Resampler
from formsel.support.arrays import Ints

_MOST_PIECES = 10_000  # past this, a piece stands for several cases
_FEWEST_EACH = 1.5


class Cases(NamedTuple):
    resampler: Resampler
    origins: Ints | None = None
    """The table's row that each of the resampler's came from, if they are not the same."""


def by_cases(resampler: Resampler) -> Cases:
    study = resampler.study
    name = study.roles.get("frequencies")
    if name is None or study.groups is not None or study.splitter.time is not None:
        return Cases(resampler)
    table = study.rows.drawn
    counts = table[name].values
    pieces = np.round(counts * min(_MOST_PIECES / counts.sum(), 1)).clip(1).astype(np.intp)
    if pieces.mean() < _FEWEST_EACH:
        return Cases(resampler)
    origins = np.repeat(np.arange(len(table)), pieces)
    each = replace(table[name], values=(counts / pieces)[origins])
    table = table.take(origins).with_columns({name: each})
    return Cases(resampler_for(run(study.on(Held([table]), len(table)))), origins)
