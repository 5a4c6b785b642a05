"""The coefficient of each level of an absorbed factor, in R's treatment coding."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from formsel import progress
from formsel.pipeline import tidy
from formsel.pipeline.run import Run
from formsel.solvers.absorbed.linear import AbsorbedFit
from formsel.support.arrays import Floats, Ints
from formsel.support.level_ranks import null_vectors

_ROUNDING = 1e-6


def with_levels(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """Puts a row for each estimated level in the place of its factor's row."""
    spec, estimates, levels = run.model.spec, run.model.estimates, run.fitted.levels
    if not spec.absorbed:
        return table
    estimated, contrasts = _treatment_contrasts(run)
    rows = np.zeros((len(estimated), len(estimates.values)))
    rows[0] = estimates.printed()[0]
    values = rows @ estimates.values + contrasts @ np.hstack([x.effects for x in levels.values()])
    own = [1 + spec.absorbed[key] for key in levels]
    places = np.repeat(own, [len(each.effects) for each in levels.values()])[estimated]
    names = [f"{spec.factors[x].label}[{y}]" for x in levels for y in spec.factor_levels[x].levels]
    names[0], places[0] = str(table.index[0]), 0
    errors = _errors(run, contrasts, rows)
    found = tidy.tested(estimates, values, errors, [names[at] for at in estimated])
    dense = np.delete(np.arange(len(table)), [0, *own])
    order = np.argsort(np.append(places, dense), kind="stable")
    return pd.concat([found, table.iloc[dense]]).iloc[order]


def _treatment_contrasts(run: Run) -> tuple[Ints, Any]:
    """Gives the levels that R estimates, and each one's coefficient as a sum of effects.

    The very first level stands for the intercept. R holds the other factors' first levels at zero,
    and then the last level of each relation that is left.
    """
    assert isinstance(run.local, AbsorbedFit)
    system = run.local.within.system
    firsts = [each.start for each in run.fitted.levels.values()]
    count = len(system.diagonal)
    nullity = count - run.local.within.problem.null_rank
    order = np.append(firsts[1:], np.arange(count)[::-1]).astype(np.intp)
    relations = run.local.equations.design.ranks.plain_relations(run.local.factors)
    zeros, contrasts = _without_plain_relations(*relations, order)
    if more := nullity - len(zeros):
        others, shifts = _pivoted(contrasts @ null_vectors(system, more + 2), more, order)
        zeros = np.append(zeros, others)
        contrasts = contrasts - shifts @ contrasts[others]
    is_relative = (np.arange(count) > 0) & (np.arange(count) < [*firsts, count][1])
    contrasts -= sparse.csr_array(1.0 * is_relative[:, None]) @ contrasts[[0]]
    estimated = np.delete(np.arange(count), zeros)
    return estimated, contrasts[estimated]


def _without_plain_relations(numbers: Ints, signs: Floats, order: Ints) -> tuple[Ints, Any]:
    """Gives each relation's first level in this order, and the map that makes those zero."""
    order = order[signs[order] != 0]
    each = sparse.eye_array(len(signs), format="csr")
    distinct, firsts = np.unique(numbers[order], return_index=True)
    zeros, moved = order[firsts], np.flatnonzero(signs)
    own = zeros[np.searchsorted(distinct, numbers[moved])]
    return zeros, each - sparse.csr_array((signs[moved] * signs[own], (moved, own)), each.shape)


def _pivoted(null: Floats, nullity: int, order: Ints) -> tuple[Ints, Any]:
    """By Gauss-Jordan elimination, each null vector comes to move just one level that is zero."""
    zeros = np.empty(nullity, dtype=np.intp)
    for done in range(nullity):
        is_moved = np.abs(null[:, done:]).max(axis=1) > 100 * _ROUNDING
        zeros[done] = level = order[is_moved[order].argmax()]
        best = done + int(np.abs(null[level, done:]).argmax())
        null[:, [done, best]] = null[:, [best, done]]
        pivot = null[:, done] / null[level, done]
        null -= np.outer(pivot, null[level])
        null[:, done] = pivot
    shifts = np.where(np.abs(null - null.round()) < _ROUNDING, null.round(), null)
    return zeros, sparse.csr_array(shifts[:, :nullity])


def errors_of_gaps(run: Run, key: str, codes: Ints) -> Floats:
    """Gives the standard error of each later level's gap from the first of these.

    A gap that the rows cannot identify is compared jointly, so only the levels' own rows count.
    """
    levels, estimates = run.fitted.levels[key], run.model.estimates
    errors = np.sqrt(
        estimates.dispersion * (levels.variances[codes[1:]] + levels.variances[codes[0]])
    )
    ties = run.model.aliases.by_level.get(key, levels.loadings[:, :0])[codes]
    is_known = (np.abs(ties[1:] - ties[0]) < _ROUNDING).all(axis=1)
    each = sparse.eye_array(len(levels.system.diagonal), format="csr")
    ends = codes[1:][is_known]
    contrasts = each[levels.start + ends] - each[np.full(len(ends), levels.start + codes[0])]
    errors[is_known] = _errors(run, contrasts, np.zeros((len(ends), len(estimates.values))))
    return np.asarray(errors)


def _errors(run: Run, contrasts: Any, rows: Floats) -> Floats:
    """Gives the standard errors of contrasts of the levels, plus `rows` times the estimates."""
    levels, estimates = list(run.fitted.levels.values()), run.model.estimates
    rows = rows - contrasts @ np.vstack([each.loadings for each in levels])
    rows[:, [1 + at for at in run.model.spec.absorbed.values()]] = 0  # these are not estimates
    variances = np.empty(0)
    with progress.task("Finding the levels' errors") as report:
        for some in levels[0].system.variances(contrasts):
            variances = np.append(variances, some)
            report(len(variances) / len(rows))
    return np.asarray(np.sqrt(estimates.std_errors(rows) ** 2 + estimates.dispersion * variances))
