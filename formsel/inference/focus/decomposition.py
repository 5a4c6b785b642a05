"""Splits what sets a group's mean prediction apart among the factors, in no order.

Each row of the group is set against each row of the table. The difference between their
predictions is shared along the straight path between them (Aumann and Shapley 1974), so each
factor gets its part of the linear predictor times the slope of that chord. In a linear model the
slope is 1, and the difference between two groups' parts is that of Gelbach (2016).
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from formsel.data.table import Table, spaced
from formsel.inference.derivatives import nudge_for
from formsel.pipeline.offsets import total_offset
from formsel.pipeline.run import Run
from formsel.support.arrays import Floats, Ints

_BINS, _MOST_ROWS = 200, 20_000


def factors_of_columns(run: Run, varied: Collection[str]) -> list[frozenset[str]]:
    """Gives the other factors behind each regressor, and then behind each offset."""
    model, leader = run.model, run.near_copies.leader
    names = [
        (each.flag,) if each.flag else model.spec.terms[each.term].subjects
        for each in model.spec.regressors
    ]
    names += [each.variables for each in model.offsets]
    return [frozenset(map(leader, each)).difference(varied) for each in names]


@dataclass(frozen=True, eq=False)
class Contributions:
    """Each factor's part of each row's linear predictor, with the focus at one value."""

    columns: Floats
    """The centred design and offsets, with each interaction cleared of its margins."""
    slopes: Floats
    recoding: Floats
    """It turns the model's slopes into those of these columns."""
    shares: Floats
    """A row for each factor. Those of an interaction share its columns equally."""

    @classmethod
    def of(
        cls, run: Run, table: Table, owners: Sequence[frozenset[str]], factors: Sequence[str]
    ) -> Self:
        model, cases = run.model, run.subsample.batch.cases
        offsets = [total_offset((each,), table, model.spec.evaluator) for each in model.offsets]
        matrix = model.spec.design(table, allow_unseen=True).matrix()
        columns = np.column_stack([matrix, *(each for each in offsets if each is not None)])
        columns -= cases @ columns / cases.sum()
        clearing = _clearing(columns, cases, owners)
        recoding = np.linalg.inv(clearing)
        slopes = recoding @ np.append(model.estimates.slopes, np.ones(len(offsets)))
        shares = [[(name in each) / max(len(each), 1) for each in owners] for name in factors]
        shape = len(factors), len(owners)
        return cls(columns @ clearing, slopes, recoding, np.reshape(shares, shape))

    @property
    def by_row(self) -> Floats:
        return self.columns @ (self.shares * self.slopes).T

    def gradients(self, weights: Floats) -> Floats:
        """Gives the gradient of each factor's weighted sum, in the model's slopes and offsets."""
        return np.asarray(self.shares * (weights @ self.columns) @ self.recoding)


def _clearing(columns: Floats, cases: Floats, owners: Sequence[frozenset[str]]) -> Floats:
    """Gives the matrix that leaves each interaction only what its margins cannot say.

    Without it, the parts would depend on reference levels and on the origins of numbers.
    """
    clearing, rows = np.eye(len(owners)), spaced(np.arange(len(cases)), _MOST_ROWS)
    for group in {each for each in owners if len(each) > 1}:
        own = np.flatnonzero([each == group for each in owners])
        lower = np.flatnonzero([bool(each) and each < group for each in owners])
        root = np.sqrt(cases[rows])[:, None]
        x, y = (columns[np.ix_(rows, each)] * root for each in (lower, own))
        sizes = np.linalg.norm(x, axis=0)
        sizes[np.ptp(columns[:, lower], axis=0) == 0] = np.inf
        found = np.linalg.lstsq(x / sizes, y, rcond=1e-10)[0]
        clearing[np.ix_(lower, own)] = -found / sizes[:, None]
    return clearing


def chord_weights(
    mean: Callable[[Floats], Floats], linear: Floats, group: Floats, every: Floats
) -> Floats:
    """Gives the weights of rows that turn `linear` into the group's mean prediction less all's.

    `group` and `every` are shares of the rows. Rows that are predicted alike share one chord.
    """
    bins = _binned(linear)
    own, all_rows = (np.bincount(bins, each) for each in (group, every))
    centres = np.bincount(bins, every * linear) / all_rows
    nudge = nudge_for(linear)
    upper = np.maximum.outer(centres, centres) + nudge
    lower = np.minimum.outer(centres, centres) - nudge
    slopes = np.nan_to_num((mean(upper) - mean(lower)) / (upper - lower))
    return np.asarray(group * (slopes @ all_rows)[bins] - every * (slopes @ own)[bins])


def _binned(linear: Floats) -> Ints:
    """Even steps resolve the tails, and quantiles the bulk."""
    even = np.linspace(linear.min(), linear.max(), _BINS)
    edges = np.union1d(even, np.quantile(linear, np.linspace(0, 1, _BINS)))
    return np.unique(np.searchsorted(edges, linear), return_inverse=True)[1]
