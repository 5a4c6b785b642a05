"""The final fit of a joint model, with any penalties and with a guard against separation."""

import math
from dataclasses import replace
from functools import partial
from operator import methodcaller

import numpy as np
from scipy import linalg

from formsel.chunks.passes import Task
from formsel.families.cox import Cox
from formsel.solvers.batch import Batch
from formsel.solvers.fitted import Fitted
from formsel.solvers.generalised import Optimum
from formsel.solvers.irls import Point, irls, point_of
from formsel.solvers.joint.estimates import JointEstimates
from formsel.solvers.joint.problem import Joint
from formsel.solvers.linear import LeastSquares
from formsel.solvers.separation import (
    FINITE_PRECISION,
    drifting_slopes,
    natural_units,
    runs_away,
    separating_terms,
)
from formsel.support.arrays import Floats, Ints, Mask

_GUARD = 1e-3  # of a row's information; it keeps a penalised fit finite
_MOST_NEWTON_WORK = 1e10  # rows times parameters squared, past which each information is too slow
_MOST_APPROACHES = 60


def joint_fit(problem: Joint, regressors: Ints, optimum: Optimum | None = None) -> Fitted:
    """`optimum` is the search's own fit of them. A model that has penalties has none."""
    columns = problem.with_intercept(problem.slopes_of(regressors))
    first = problem.null_rank
    spec, count = problem.training.spec, problem.family.equations
    scales = problem.scales[columns[first:]]
    units = natural_units(scales, problem.least_squares.summary.means[columns[first:]])
    root = np.kron(spec.penalty_root[:, regressors], np.eye(count)) / scales
    penalty, beta = problem.family.penalty_scale * root.T @ root, None
    if optimum is None:
        penalty += np.diag(_guards(problem, regressors, np.asarray(root.any(axis=0))))
        beta, point, deviance = _solved(problem, columns, penalty, None)
        held = (np.linalg.inv(point.gram)[first:, first:] * penalty).sum(axis=1)
        is_loose = ~root.any(axis=0) & runs_away(held, beta[first:] / units)
        separating = np.unique(problem.least_squares.owners[columns[first:]][is_loose]).tolist()
    else:
        if optimum.solution.diverging or not np.array_equal(columns, optimum.columns):
            optimum = problem.optimum(columns)
        is_loose, separating = np.zeros(len(scales), dtype=bool), []
        beta = optimum.solution.beta
        if optimum.solution.diverging and len(regressors):
            is_loose = drifting_slopes(problem, optimum)
            separating = separating_terms(problem, optimum)
    if is_loose.any():
        is_loose = is_loose.reshape(-1, count).any(axis=1).repeat(count)
        penalty = penalty + np.diag(is_loose * FINITE_PRECISION / units**2)
        beta = None
    if optimum is not None or beta is None:
        beta, point, deviance = _solved(problem, columns, penalty, beta)
    scales = np.append(np.ones(first), scales)
    inverse = _inverse_root(point.gram)
    df = np.ones(len(beta))
    if optimum is None:
        df[first:] -= np.einsum("ij,ij->i", penalty @ inverse[first:], inverse[first:])
    else:
        deviance = optimum.deviance  # under separation, the limit that the likelihood nears
    centres = problem.training.least_squares.summary.means[regressors]
    change = problem.family.to_values(len(regressors))
    values, root = change @ (beta / scales), change @ (inverse / scales[:, None])
    estimates = JointEstimates(centres, values, root, 1.0, math.inf, problem.family)
    # A Cox model's intercept comes from its baseline, and so uses no degree of freedom.
    own = np.full(len(values), 1.0 if first else 0.0)
    own[estimates.positions(np.arange(len(regressors)))] = df[first:].reshape(-1, count).T.ravel()
    null = problem.null_deviance
    fitted = Fitted(
        estimates, problem.family, deviance, null, deviance, problem, own, tuple(separating)
    )
    if isinstance(problem.family, Cox):
        return problem.training.batches.first(partial(_with_baseline, fitted, regressors))
    return fitted


def joint_quadratic(fitted: Fitted, regressors: Ints) -> LeastSquares:
    """Gives the least-squares problem, in every candidate, that these estimates solve."""
    problem, estimates = fitted.likelihood, fitted.estimates
    assert isinstance(problem, Joint) and isinstance(estimates, JointEstimates)
    slopes, family = problem.slopes_of(regressors), problem.family
    beta = estimates.parameters * np.append(np.ones(problem.null_rank), problem.scales[slopes])
    columns = problem.with_intercept(slopes)
    every = np.arange(len(problem.scales))
    return problem.quadratic(lambda part: part.likelihood(family, columns, beta), columns, every)


def _guards(problem: Joint, regressors: Ints, is_penalised: Mask) -> Floats:
    """A flag for gaps is shrunk as if by one more row, since a few rows may be all it has."""
    spec, count = problem.training.spec, problem.family.equations
    flags = np.repeat([spec.regressors[at].flag is not None for at in regressors], count)
    one_row = 0.25 * problem.weight / problem.training.totals.cases
    scales = problem.scales[problem.slopes_of(regressors)]
    return np.asarray(one_row * np.where(flags, scales**-2, _GUARD * ~is_penalised))


def _solved(
    problem: Joint, columns: Ints, on_slopes: Floats, beta: Floats | None
) -> tuple[Floats, Point, float]:
    """Also gives the deviance without the penalty."""
    penalty, family = np.pad(on_slopes, (problem.null_rank, 0)), problem.family

    def point_at(beta: Floats) -> Task[Point]:
        plain = yield from point_of(lambda part: part.likelihood(family, columns, beta))
        if not np.isfinite(plain.deviance):
            return plain
        gradient, gram = plain.gradient - penalty @ beta, plain.gram + penalty
        deviance = plain.deviance + float(beta @ penalty @ beta)
        return Point(plain.objective, deviance, gradient, gram, partial(_step, gram, gradient))

    tolerance = 1e-19
    if beta is None:
        beta = problem.run(problem.cold_start(columns), columns)
        work = problem.training.totals.rows * len(beta) ** 2
        if problem.training.batches.is_held and work > _MOST_NEWTON_WORK:
            root = _inverse_root(problem.run(point_at(beta), columns).gram)
            beta = _approached(problem, columns, penalty, beta, root)
            tolerance = 1e-10  # which leaves some thousandths of a standard error
    found = problem.run(irls(point_at, beta, np.zeros(len(beta)), tolerance=tolerance), columns)
    return found.beta, found.point, found.point.deviance - float(found.beta @ penalty @ found.beta)


def _approached(
    problem: Joint, columns: Ints, penalty: Floats, start: Floats, root: Floats
) -> Floats:
    """Comes close to the optimum by L-BFGS (Liu and Nocedal 1989), which needs only gradients.

    `root` whitens the information at the start, so that few steps are needed.
    """
    from scipy import optimize

    def half_deviance(whitened: Floats) -> tuple[float, Floats]:
        beta = start + root @ whitened
        slope = methodcaller("slope", lambda part: part.likelihood(problem.family, columns, beta))
        deviance, gradient = problem.parts(columns).gather(slope)
        return (deviance + beta @ penalty @ beta) / 2, (penalty @ beta - gradient) @ root

    found = optimize.minimize(
        half_deviance,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _MOST_APPROACHES, "ftol": 1e-11},
    )
    return np.asarray(start + root @ found.x) if np.isfinite(found.fun) else start


def _step(gram: Floats, gradient: Floats) -> Floats:
    root = _inverse_root(gram)
    return np.asarray(root @ (gradient @ root))


def _inverse_root(gram: Floats) -> Floats:
    """A direction of which the risk sets say nothing gets a huge variance."""
    if not len(gram):
        return gram
    ridge = 1e-13 * np.maximum(gram.diagonal(), 1e-3 * gram.diagonal().max() + 1e-9)
    try:
        return np.asarray(linalg.inv(linalg.cholesky(gram + np.diag(ridge))))
    except linalg.LinAlgError:
        squares, axes = np.linalg.eigh(gram)
        return np.asarray(axes / np.sqrt(squares.clip(ridge.max())))


def _with_baseline(fitted: Fitted, regressors: Ints, batch: Batch) -> Fitted:
    """The intercept is the log of the baseline at the horizon (Breslow 1972; Tsiatis 1981)."""
    family, estimates = fitted.family, fitted.estimates
    assert isinstance(family, Cox) and isinstance(estimates, JointEstimates)
    x = batch.design.matrix(regressors) - estimates.centres
    linear = x @ estimates.slopes + (0 if batch.offset is None else batch.offset)
    family, levels, variance, gradient = family.with_baseline(batch.responses, x, linear)
    values = np.append(levels[-1], estimates.slopes)
    root = np.pad(estimates.root, ((0, 0), (1, 0)))
    root[0] = np.append(math.sqrt(variance) or 1.0, gradient @ estimates.root[1:])
    estimates = replace(estimates, values=values, root=root, family=family)
    return replace(fitted, estimates=estimates, family=family, shifts=levels[:-1] - levels[-1])
