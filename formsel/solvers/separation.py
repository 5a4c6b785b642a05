"""Separation: naming the terms whose estimates diverge, and Firth's finite estimates."""

from functools import partial
from itertools import compress, pairwise

import numpy as np

from formsel.chunks.passes import Task
from formsel.families.base import Family
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.irls import Point, Solution, inverse_root, irls, newton_step, point_of
from formsel.solvers.parts import Objective, Part, Rowwise, expected
from formsel.support.arrays import Floats

_NUDGE = 1e-4
_PLAIN_STEPS = 30
_SECANTS = 8

FINITE_PRECISION = 2.5**-2
"""A prior's, per natural unit, which keeps a separating slope finite (Gelman et al. 2008)."""


def natural_units(spreads: Floats, centres: Floats) -> Floats:
    """Gives each column's spread in its natural unit: a switch, or two standard deviations."""
    return np.where(np.isclose(spreads**2, centres * (1 - centres)), spreads, 0.5)


def separating_terms(problem: Generalised, optimum: Optimum) -> list[int]:
    """Those that separate the data alone, or else a smallest set that does so together."""
    regressors = optimum.columns[problem.null_rank :]
    owners = problem.least_squares.owners[regressors]
    step = problem.run(newton_step(optimum.solution.point), optimum.columns)
    drift = np.abs(step[problem.null_rank :])
    suspects = list(dict.fromkeys(owners[drift > 1e-3 * drift.max(initial=0)].tolist()))

    def separate(*groups: list[int]) -> list[bool]:
        columns = [problem.with_intercept(regressors[np.isin(owners, each)]) for each in groups]
        return [each.solution.diverging for each in problem.optima(columns)]

    if alone := list(compress(suspects, separate(*([term] for term in suspects)))):
        return alone
    for term in suspects.copy():
        if separate(rest := [other for other in suspects if other != term])[0]:
            suspects = rest
    return suspects


def firth(problem: Generalised, optimum: Optimum) -> Solution:
    """With Jeffreys's prior as a penalty (Firth 1993)."""
    columns, family = optimum.columns, optimum.family
    visited: list[tuple[Floats, Floats]] = []

    def point_at(beta: Floats) -> Task[Point]:
        plain = yield from point_of(expected(family, columns, beta))
        if not np.isfinite(plain.deviance):
            return plain
        root = yield from inverse_root(plain)
        point = yield from point_of(partial(_penalised, family, plain.objective, root))
        penalty = 2 * float(np.log(np.abs(root.diagonal())).sum())
        visited.append((beta, point.gradient))
        gram = _secant_curvature(point.gram, visited[_PLAIN_STEPS:][-_SECANTS:])
        return point._replace(deviance=point.deviance + penalty, gram=gram)

    start = problem.run(problem.cold_start(columns), columns)
    spans = None if problem.spans is None else problem.spans[columns]
    return problem.run(irls(point_at, start, spans, tolerance=1e-23), columns)


def _secant_curvature(gram: Floats, visited: list[tuple[Floats, Floats]]) -> Floats:
    """Corrects a curvature by damped BFGS updates (Powell 1978) from coefficients and gradients.

    The penalty can all but cancel the likelihood's curvature, as it does for a level of two rows.
    Steps that ignore this are then hundreds of times too short.
    """
    for (start, before), (end, after) in pairwise(visited):
        step, change = end - start, before - after
        image = gram @ step
        assumed, found = float(step @ image), float(step @ change)
        if assumed > 0:
            share = 1.0 if found >= 0.2 * assumed else 0.8 * assumed / (assumed - found)
            change = share * change + (1 - share) * image
            gram = gram + np.outer(change, change) / (step @ change)
            gram -= np.outer(image, image) / assumed
    return gram


def _penalised(family: Family, plain: Objective, root: Floats, part: Part) -> Rowwise:
    found = part.under(plain)
    eta, leverage = found.eta, found.curvature * np.square(found.x @ root).sum(axis=1)
    growth = np.log(family.information(eta + _NUDGE) / family.information(eta - _NUDGE))
    # The penalty can have several optima. With leverage per case, repeated rows and frequencies
    # take the same path, and so reach the same one.
    return found._replace(
        score=found.score + leverage * growth / (4 * _NUDGE),
        curvature=found.curvature * (1 + leverage / part.batch.repeats),
    )
