"""The way into this package: a search's first fit, and the final fit of the terms it chose."""

from collections.abc import Callable

import numpy as np

from formsel.families.base import Family, Responses
from formsel.search.fit import Fit
from formsel.solvers.absorbed.glm import AbsorbedGeneralised, AbsorbedGlmFit
from formsel.solvers.absorbed.linear import least_squares_fit
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates, least_squares_estimates
from formsel.solvers.fitted import Fitted
from formsel.solvers.generalised import Generalised
from formsel.solvers.glm import GlmFit
from formsel.solvers.irls import inverse_root, newton_step, point_of
from formsel.solvers.joint.fitting import joint_fit
from formsel.solvers.joint.problem import Joint, problem_of
from formsel.solvers.linear import LinearFit
from formsel.solvers.parts import expected
from formsel.solvers.separation import firth, is_separated, separating_terms
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints


def empty_fit(training: TrainingSample, family: Family) -> Fit:
    """Gives the model with no terms, from which a search starts."""
    if not training.spec.absorbed:
        return dense_empty_fit(training, family)
    if family.is_least_squares:
        return least_squares_fit(training)
    return AbsorbedGlmFit.empty(AbsorbedGeneralised(training, family))


def dense_empty_fit(training: TrainingSample, family: Family) -> Fit:
    if family.is_least_squares:
        return training.least_squares.empty()
    return GlmFit.empty(problem_of(training, family))


def calibrated(family: Family, batch: Callable[[], Batch]) -> Family:
    """Lets the family settle its shared parameters. Most have none, and never ask for the rows."""

    def full_fit(trial: Family) -> tuple[Responses, Floats]:
        rows = batch()
        kind = AbsorbedGeneralised if rows.design.spec.absorbed else Generalised
        problem = kind(TrainingSample.of_batch(rows), trial)
        return rows.responses, trial.mean(problem.linear(problem.full()))

    return family.calibrated(full_fit)


def final_fit(chosen: Fit, regressors: Ints, family: Family) -> Fitted:
    """`regressors` are independent, and span what the chosen fit does."""
    if isinstance(chosen, LinearFit):
        estimates, deviance = least_squares_estimates(chosen.likelihood, regressors)
        rows, df = chosen.likelihood, np.ones(len(estimates.values))
        return Fitted(estimates, family, deviance, rows.null_deviance, deviance, rows, df)
    assert isinstance(chosen, GlmFit)
    problem, optimum = chosen.likelihood, chosen.optimum
    if isinstance(problem, Joint):
        return joint_fit(problem, regressors, optimum)
    columns = problem.with_intercept(regressors)
    if optimum.solution.diverging or not np.array_equal(columns, optimum.columns):
        optimum = problem.optimum(columns, None, optimum.family)
    separating: list[int] = []
    if len(regressors) and is_separated(problem, optimum):
        separating = separating_terms(problem, optimum)
        beta = firth(problem, optimum).beta
    else:
        start = optimum.solution.beta + problem.run(newton_step(optimum.solution.point), columns)
        optimum = problem.optimum(columns, start, optimum.family, tolerance=1e-19)
        beta = optimum.solution.beta

    family, dispersion, test_df = optimum.family, 1.0, np.inf
    point = optimum.solution.point
    if beta is not optimum.solution.beta or not family.observes_expected_information:
        point = problem.run(point_of(expected(family, columns, beta)), columns)
    if family.estimates_dispersion:
        test_df = problem.rows - len(columns)
        dispersion = max(problem.pearson(family, columns, point) / test_df, 1e-300)
    root = problem.run(inverse_root(point), columns)
    scales = np.append(problem.scales, 1)[columns]
    centres = problem.training.least_squares.summary.means[regressors]
    estimates = Estimates(
        centres, beta / scales, root / scales[:, None] * dispersion**0.5, dispersion, test_df
    )

    deviance = max(optimum.solution.point.deviance, 0.0)
    return Fitted(
        estimates,
        family,
        deviance,
        problem.null_deviance_at(family),
        optimum.deviance,
        problem,
        np.ones(len(beta)),
        tuple(separating),
    )
