"""The outcome's actual mean, with an error that allows for repeated units and time order."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from formsel.data.splitter import Numbering
from formsel.data.table import Table
from formsel.design.response import ResponseScale
from formsel.inference.contrasts.actuals import counted
from formsel.inference.influence import MOST_CLUSTERS
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.run import Run
from formsel.support.arrays import Floats

_STRETCHES = 100  # of a long series


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    df: float


class _Sums(NamedTuple):
    """Sums of the cases, and of their distances from an origin near the mean."""

    cases: float
    distance: float
    repeats: float
    squares: Floats
    """The rows' squared cases, times the distance to the powers 0, 1 and 2."""
    blocks: dict[int, Floats]
    """For each way of grouping the rows, every group's cases and distance."""


def outcome_mean(run: Run) -> Mean:
    """Counts all the rows. The variance is that of a ratio of totals (Cochran 1977, ch. 11)."""
    if not run.model.family.is_row_sum:
        whole = counted(run, [()])[()]
        return Mean(whole.mean, whole.error, max(whole.cases - 1, 1))
    study, drawn, numberings = run.study, run.drawn, _numberings(run)
    origin = float(np.average(drawn.actual, weights=drawn.batch.cases))
    preprocessor = run.encoded.preprocessor
    read = [*preprocessor.needs, *(name for each in numberings for name in each.needs)]
    work = partial(_sums, preprocessor, run.model.scale, origin, numberings, read)
    rows = study.rows
    sums = rows.chunks.only(read).gather(work) if rows.is_long else work(rows.drawn)
    shift = sums.distance / sums.cases
    found = [(float(sums.squares @ [shift**2, -2 * shift, 1]), sums.repeats)]
    for cases, distances in sums.blocks.values():
        if (count := float(np.count_nonzero(cases))) > 1:
            found.append((float(np.sum((distances - shift * cases) ** 2)), count))
    squares, count = max(found, key=lambda each: each[0])
    df = max(count - 1, 1)
    return Mean(origin + shift, math.sqrt(max(squares, 0) * (df + 1) / df) / sums.cases, df)


def change_range(old: Mean, new: Mean) -> tuple[float, float, float]:
    """Gives the 95% range of the change and its p-value, for separate samples (Welch 1947)."""
    change, error = new.value - old.value, math.hypot(old.error, new.error)
    if not error:
        return change, change, float(change == 0)
    df = 1 / sum((each.error / error) ** 4 / each.df for each in (old, new))
    half = error * float(special.stdtrit(df, 0.975))
    return change - half, change + half, 2 * float(special.stdtr(df, -abs(change) / error))


def _numberings(run: Run) -> list[Numbering]:
    """Stretches of time stand in for clusters in a series (Carlstein 1986)."""
    study, found = run.study, []
    if study.cluster is not None:
        blocks = MOST_CLUSTERS if study.rows.is_long else 10 * len(study.rows)
        found.append(replace(study.splitter, group=study.cluster).at_random(blocks))
    if study.serial is not None:
        periods = len(np.unique(study.rows.drawn[study.serial].values))
        stretches = min(max(math.isqrt(periods) // 2, 4), _STRETCHES)
        splitter = replace(study.splitter, time=study.serial)
        found.append(splitter.by_time(study.rows.drawn, stretches))
    return found


def _sums(
    preprocessor: Preprocessor,
    scale: ResponseScale,
    origin: float,
    numberings: list[Numbering],
    read: list[str],
    table: Table,
) -> _Sums:
    batch = preprocessor(table.only(read))
    cases, distances = batch.cases, scale.restore(batch.y) - origin
    spread, pulls = cases**2 / batch.independent, cases * distances
    blocks = {
        at: np.array([np.bincount(each.of(table), x, each.blocks) for x in (cases, pulls)], float)
        for at, each in enumerate(numberings)
    }
    squares = np.array([spread @ distances**power for power in range(3)])
    repeats = float(batch.independent.sum())
    return _Sums(float(cases.sum()), float(pulls.sum()), repeats, squares, blocks)
