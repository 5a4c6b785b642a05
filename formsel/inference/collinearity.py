"""Variance inflation."""

import numpy as np

from formsel.pipeline.run import Run


def inflation(whole: Run) -> dict[int, float]:
    """Gives the variance inflation factor of each of the model's one-column main effects."""
    fit = whole.quadratic.empty().with_terms(whole.kept)
    problem, terms = fit.likelihood, whole.study.terms
    found, flagged = {}, {each.flag for each in whole.training.spec.regressors}
    for term in np.flatnonzero(whole.kept).tolist():
        (name, *others), first = terms[term].variables, problem.starts[term]
        # A curve or an interaction is collinear with its own parts by design.
        is_alone = sum(name in each.variables for each in whole.model.spec.terms) == 1
        is_single = problem.widths[term] // whole.model.estimates.equations - (name in flagged) == 1
        is_single &= term not in whole.training.spec.penalised_terms
        is_single &= first not in whole.training.spec.absorbed.values()
        if is_alone and is_single and not others and fit.basis[first]:
            found[term] = float(fit.vectors[:, first] @ fit.vectors[:, first])
    return found
