"""Variance inflation, and the signs that it reverses."""

import numpy as np

from formsel.pipeline.run import Run
from formsel.support.arrays import Mask


def inflation(whole: Run) -> dict[int, float]:
    """The variance inflation factor of each of the model's one-column main effects."""
    fit = whole.quadratic.empty().with_terms(whole.kept)
    problem, terms = fit.likelihood, whole.study.terms
    found, flagged = {}, {each.flag for each in whole.training.spec.regressors}
    for term in np.flatnonzero(whole.kept).tolist():
        (name, *others), first = terms[term].variables, problem.starts[term]
        # A curve or an interaction is collinear with its own parts by design.
        is_alone = sum(name in each.variables for each in whole.model.spec.terms) == 1
        is_single = problem.widths[term] - (name in flagged) == 1
        is_single &= term not in whole.training.spec.penalised_terms
        if is_alone and is_single and not others and fit.basis[first]:
            found[term] = float(fit.vectors[:, first] @ fit.vectors[:, first])
    return found


def sign_flips(whole: Run, is_clear: Mask) -> list[str]:
    """Variables whose link with the response, taken alone, clearly runs the other way."""
    problem, estimates = whole.marginal, whole.model.estimates
    correlations = problem.summary.factor[:, -1] @ problem.x[:, whole.columns]
    raw_z = correlations * np.sqrt(problem.rows / np.maximum(1 - correlations**2, 1e-12))
    plain = {whole.study.terms[term].variables[0] for term in inflation(whole)}
    is_clear = is_clear & ~whole.model.aliases.confounded
    flips = []
    for at in np.flatnonzero((estimates.slopes * raw_z < 0) & is_clear & (np.abs(raw_z) > 2)):
        regressor = whole.model.spec.regressors[at]
        name = whole.model.spec.terms[regressor.term].variables[0]
        if regressor.flag is None and name in plain and estimates.has_intercept:
            flips.append(name)
    return flips
