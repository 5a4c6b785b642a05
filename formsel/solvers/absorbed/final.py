"""The estimates of a chosen model that has absorbed factors."""

import math
from dataclasses import replace

import numpy as np

from formsel.families.base import Family
from formsel.solvers.absorbed.glm import AbsorbedGlmFit
from formsel.solvers.absorbed.linear import AbsorbedFit
from formsel.solvers.estimates import Estimates, least_squares_estimates
from formsel.solvers.fitted import Fitted, LevelEffects
from formsel.solvers.fitting import dense_empty_fit, final_fit
from formsel.solvers.penalised import penalised_fit
from formsel.solvers.separation import is_separated
from formsel.support.arrays import Floats, Ints


def absorbed_fit(chosen: AbsorbedFit | AbsorbedGlmFit, columns: Ints, family: Family) -> Fitted:
    """`columns` are independent. A factor's holds its levels' effects, so its coefficient is 1."""
    span = chosen if isinstance(chosen, AbsorbedFit) else chosen.span
    if not span.factors:
        plain = dense_empty_fit(span.equations.design.training, family).with_terms(chosen.terms)
        return replace(final_fit(plain, columns, family), likelihood=chosen.likelihood)
    likelihood, df = chosen.likelihood, _df(span, columns)
    test_df = likelihood.rows - span.rank if family.estimates_dispersion else np.inf
    if isinstance(chosen, AbsorbedFit):
        deviance = chosen.deviance
        estimates, levels = _estimates(chosen, columns, deviance / test_df, test_df)
        null_deviance = likelihood.null_deviance
        return Fitted(
            estimates, family, deviance, null_deviance, deviance, likelihood, df, (), levels
        )
    problem, optimum = chosen.likelihood, chosen.optimum
    separating: tuple[int, ...] = ()
    if is_separated(problem, optimum):
        estimates, levels, separating = _finite(chosen, columns)
    else:
        start = optimum.solution.beta
        optimum = problem.optimum(optimum.columns, start, optimum.family, tolerance=1e-17)
        dispersion = 1.0
        if family.estimates_dispersion:
            pearson = problem.pearson(optimum.family, optimum.columns, optimum.solution.point)
            dispersion = max(pearson / test_df, 1e-300)
        local = problem.local(optimum, chosen.terms)
        estimates, levels = _estimates(local, columns, dispersion, test_df)
    deviances = max(optimum.solution.point.deviance, 0.0), problem.null_deviance_at(optimum.family)
    return Fitted(
        estimates, optimum.family, *deviances, optimum.deviance, problem, df, separating, levels
    )


def _df(span: AbsorbedFit, columns: Ints) -> Floats:
    """Each factor counts for what it adds to those before it."""
    design, df = span.equations.design, np.ones(len(columns) + 1)
    ranks = [design.ranks.rank(span.factors[:count]) for count in range(len(span.factors) + 1)]
    df[1 + np.searchsorted(columns, design.columns[list(span.factors)])] = np.diff(ranks)
    return df


def _estimates(
    fit: AbsorbedFit, columns: Ints, dispersion: float, test_df: float
) -> tuple[Estimates, dict[str, LevelEffects]]:
    """Each factor's effects are centred on its rows, and the intercept takes the rest."""
    design, within = fit.equations.design, fit.within
    whole, spec = design.training.least_squares.summary, design.training.spec
    own = 1 + np.flatnonzero(~np.isin(columns, design.columns))
    dense = columns[own - 1]
    slopes, _ = least_squares_estimates(replace(within.problem, null_rank=0), dense)
    values, root = np.ones(len(columns) + 1), np.zeros((len(columns) + 1,) * 2)
    values[own] = slopes.values
    root[np.ix_(own, own)] = slopes.root / slopes.dispersion**0.5
    root[0, 0] = within.problem.summary.weight**-0.5
    centres = np.zeros(len(columns))
    centres[own - 1] = slopes.centres
    loadings = np.zeros((len(within.loadings), len(values)))
    coordinates = design.whitening.coordinates[:, dense] * whole.scales[dense]
    loadings[:, own] = within.loadings[:, :-1] @ coordinates
    effects = within.loadings[:, -1] - loadings @ values
    values[0], levels = fit.equations.level, {}
    for key, rows in fit.keys.items():
        mean = float(np.dot(spec.factor_levels[key].shares, effects[rows]))
        values[0] += mean
        at, centred = 1 + np.searchsorted(columns, spec.absorbed[key]), effects[rows] - mean
        precisions = within.system.diagonal[rows]
        root[at, at] = max(float(precisions @ centred**2), 1e-300) ** -0.5
        loadings[rows, 0], loadings[rows, at] = rows.start == 0, centred
        levels[key] = LevelEffects(
            centred, 1 / precisions, loadings[rows], within.system, rows.start
        )
    return Estimates(centres, values, root * math.sqrt(dispersion), dispersion, test_df), levels


def _finite(
    chosen: AbsorbedGlmFit, columns: Ints
) -> tuple[Estimates, dict[str, LevelEffects], tuple[int, ...]]:
    """Under separation the levels get a weak penalty, where dummies would get Firth's."""
    problem, design = chosen.likelihood, chosen.likelihood.design
    found = penalised_fit(problem.training, columns, chosen.optimum.family)
    inside = design.columns[list(chosen.span.factors)]
    alone = problem.optima([np.array([column]) for column in inside])
    suspects = inside[[is_separated(problem, each) for each in alone]]
    if not len(suspects) and not found.separating:
        suspects = inside
    terms = {*found.separating, *problem.least_squares.owners[suspects].tolist()}
    return found.estimates, found.levels, tuple(sorted(terms))
