"""Seeded ways to divide rows into folds."""

import numpy as np

from formsel.arrays import Floats, Ints, Mask

Split = tuple[Mask, Mask]
"""The rows to fit on, and the rows to predict."""


def fold_numbers(
    rows: int, count: int, seed: int, strata: Floats | None = None, groups: Ints | None = None
) -> Ints:
    """Whole groups go to one fold, and each fold gets its share of every stratum."""
    rng = np.random.default_rng([seed, 1])
    units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(units)
    order = rng.permutation(len(sizes))
    if strata is not None:
        order = order[np.argsort((np.bincount(units, strata) / sizes)[order], kind="stable")]
    folds = np.empty(len(order), dtype=np.intp)
    folds[order] = np.arange(len(order)) % count
    return np.take(folds, units)


def by_fold(folds: Ints) -> list[Split]:
    return [(folds != fold, folds == fold) for fold in np.unique(folds)]


def time_edges(times: Floats, count: int) -> Floats:
    """Where each slice of the later half starts."""
    edges = np.unique(np.quantile(times, np.linspace(0.5, 1, count + 1)[:-1], method="higher"))
    return np.asarray(
        edges[edges > times.min()] if edges[-1] > times.min() else np.unique(times)[1:2]
    )
