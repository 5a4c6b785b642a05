"""The predictions of rows that a model had not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from formsel.data.splitter import Folds, Split
from formsel.families.base import Family, Responses
from formsel.resampling.base import Resampler
from formsel.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """For each of the rows drawn that was predicted while held out."""

    rows: Ints
    actual: Floats
    predicted: Floats
    baseline: Floats
    """The prediction with no variable: the other rows' mean, allowing for any offset."""
    median_guess: Floats
    """The plain guess that a median miss should be set against."""
    loss: Floats
    """On the model's own scale: the squared error, or the deviance."""
    baseline_loss: Floats
    weights: Floats
    folds: int
    scheme: str
    baseline_name: str = "average"
    hits: Floats | None = None
    """For classes, whether the likeliest was the true one, and the same for the commonest."""
    censored: tuple[Family, Responses] | None = None
    """The whole responses, where `actual` is only a guess for some rows."""
    resampled: tuple[Mask, ...] = ()
    """The terms that each fold chose, if the folds may count as resamples."""

    def actual_in(self, rows: Mask) -> float:
        if self.censored and (found := self.censored[0].observed(self.censored[1].take(rows))):
            return found[0]
        return float(np.average(self.actual[rows], weights=self.weights[rows]))


class FoldResult(NamedTuple):
    """What one fold gave."""

    figures: Floats
    """It has a column for each row that was held out, and its first row is their positions."""
    resampled: Mask | None


class PooledFolds(NamedTuple):
    """What all the folds gave."""

    rows: Ints
    figures: Floats
    folds: int
    resampled: tuple[Mask, ...]


def over_folds(
    resampler: Resampler, folds: Folds, judge: Callable[[Split], FoldResult]
) -> PooledFolds | None:
    """Judges every fold. It gives None if the rows are too few for most of them to run."""
    usable = [split for split in folds.splits if folds.rows(split[0]).sum() > 2]
    results = [each for each in resampler.each("Validating", judge, usable) if each is not None]
    if 2 * len(results) <= len(folds.splits):
        return None
    figures = np.hstack([each.figures for each in results])
    resampled = tuple(each.resampled for each in results if each.resampled is not None)
    return PooledFolds(figures[0].astype(np.intp), figures[1:], len(results), resampled)
