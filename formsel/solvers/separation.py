"""Separation: naming the terms whose estimates diverge, and Firth's finite estimates."""

from functools import partial
from itertools import compress, pairwise
from operator import methodcaller

import numpy as np

from formsel.chunks.passes import Task
from formsel.families.base import Family
from formsel.solvers.generalised import Generalised, Optimum
from formsel.solvers.irls import Point, Solution, inverse_root, irls, newton_step, point_of
from formsel.solvers.parts import Moves, Objective, Part, Rowwise, expected
from formsel.support.arrays import Floats, Mask

_FLAT = 1e-8  # of the mean curvature; a row with less may be separated
_FREE_MOVE = 0.9  # on a log or logit scale
_DRIFTING = 1e-3  # of the fastest slope's drift
_HELD, _FAR = 0.02, 6.0  # a guard's share of a separating slope's information, and its size
_NUDGE = 1e-4  # of the linear predictor, for a central difference
_PLAIN_STEPS, _SECANTS = 30, 8  # steps before the curvature is corrected, and those that correct it

FINITE_PRECISION = 2.5**-2
"""A prior's, per natural unit, which keeps a separating slope finite (Gelman et al. 2008)."""


def natural_units(spreads: Floats, centres: Floats) -> Floats:
    """Gives each column's spread in its natural unit: a switch, or two standard deviations."""
    return np.where(np.isclose(spreads**2, centres * (1 - centres)), spreads, 0.5)


def runs_away(guard_shares: Floats, sizes: Floats) -> Mask:
    """Marks the slopes that only a slight guarding penalty keeps finite.

    It takes the guard's share of each one's information, and each one's size in natural units.
    """
    return np.asarray((guard_shares > _HELD) & (np.abs(sizes) > _FAR))


def drift(problem: Generalised, optimum: Optimum) -> Floats | None:
    """Gives a direction in which the estimates run off to infinity, or None if there is none."""
    point, family, columns = optimum.solution.point, optimum.family, optimum.columns
    if optimum.solution.diverging:
        return problem.run(newton_step(point), columns)
    if family.is_joint or "separation" not in family.checks or _is_well_curved(point):
        return None
    # Long steps can push separated rows so far out that rounding hides their pull. So they are
    # given a slight one. If the other rows leave them free, a step then moves one by 1 or more.
    probe = partial(_pulled_outwards, family, point.objective)
    pulled = problem.run(problem.point_under(probe, columns), columns)
    step = problem.run(newton_step(pulled), columns)
    found = problem.parts(columns).gather(methodcaller("reach", probe, Moves(step[:, None])))
    return step if found.every.value.max() > _FREE_MOVE else None


def is_separated(problem: Generalised, optimum: Optimum) -> bool:
    return optimum.solution.diverging or drift(problem, optimum) is not None


def _is_well_curved(point: Point) -> bool:
    """Tells from the curvature alone that no direction rests only on flat rows."""
    if point.own_step is not None:
        return False
    return bool((np.linalg.eigvalsh(point.gram) > _FLAT * point.gram.trace()).all())


def _pulled_outwards(family: Family, plain: Objective, part: Part) -> Rowwise:
    """Keeps the curvature, and has a score only in the flat rows whose response is at a bound."""
    found, y = part.under(plain), part.batch.y
    least = _FLAT * min(1.0, float(found.curvature.mean()))  # all may be in tiny units
    outwards = np.select([y == 0, (y == 1) & family.predicts_probability], [-1.0, 1.0])
    score = np.where(found.curvature < least, least * outwards, 0.0)
    return found._replace(score=score, curvature=np.maximum(found.curvature, least))


def drifting_slopes(problem: Generalised, optimum: Optimum) -> Mask:
    """Marks the slopes of a separated fit that run off to infinity."""
    step = drift(problem, optimum)
    assert step is not None
    sizes = np.abs(step[problem.null_rank :])
    return np.asarray(sizes > _DRIFTING * sizes.max(initial=0))


def separating_terms(problem: Generalised, optimum: Optimum) -> list[int]:
    """Gives those that separate the data alone, or else a smallest set that does so together."""
    regressors = optimum.columns[problem.null_rank :]
    owners = problem.least_squares.owners[regressors]
    suspects = list(dict.fromkeys(owners[drifting_slopes(problem, optimum)].tolist()))

    def separate(*groups: list[int]) -> list[bool]:
        columns = [problem.with_intercept(regressors[np.isin(owners, each)]) for each in groups]
        return [is_separated(problem, each) for each in problem.optima(columns)]

    if alone := list(compress(suspects, separate(*([term] for term in suspects)))):
        return alone
    for term in suspects.copy():
        if separate(rest := [other for other in suspects if other != term])[0]:
            suspects = rest
    return suspects


def firth(problem: Generalised, optimum: Optimum) -> Solution:
    """Fits the same columns with Jeffreys's prior as a penalty (Firth 1993)."""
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
    eta = found.eta
    leverage = found.curvature * np.square(found.x @ root).sum(axis=1)
    growth = np.log(family.information(eta + _NUDGE) / family.information(eta - _NUDGE))
    # The penalty can have several optima. With leverage per case, repeated rows and frequencies
    # take the same path, and so reach the same one.
    return found._replace(
        score=found.score + leverage * growth / (4 * _NUDGE),
        curvature=found.curvature * (1 + leverage / part.batch.repeats),
    )
