"""Models with more terms than the chosen one, whose ranges ours must hold too."""

import math
from typing import NamedTuple

import numpy as np

from formsel.pipeline.confounders import predictors_of
from formsel.pipeline.run import Run
from formsel.solvers.linear import LinearFit
from formsel.support.arrays import Floats, Mask
from formsel.support.linalg import orthonormal


class Wider(NamedTuple):
    """What more terms do to the model's whitened estimates."""

    move: Floats
    spread: Floats
    """The covariance that they add is this times its transpose."""

    @classmethod
    def of(cls, run: Run, fit: LinearFit, terms: Mask) -> "Wider":
        """`fit` is the chosen model on the run's quadratic, and `terms` those of the wider one."""
        problem, estimates, larger = fit.likelihood, run.model.estimates, fit.with_terms(terms)
        new = larger.basis & ~run.kept[problem.owners]
        if not new.any() or not len(run.columns) or larger.rank >= problem.rows:
            return cls(np.zeros(len(estimates.values)), np.zeros((len(estimates.values), 0)))
        basis, inverse = orthonormal(problem.x[:, run.slopes])
        standard = inverse @ (basis.T @ problem.x[:, new])
        loadings = estimates.of_slopes(standard / problem.summary.scales[run.slopes, None])
        duals = -np.linalg.solve(estimates.root, loadings) @ larger.vectors[:, new].T
        return cls(duals @ problem.y, duals * math.sqrt(estimates.dispersion))

    def limits(self, directions: Floats) -> tuple[Floats, Floats]:
        """Gives the shift of each estimate, and its new standard error, in its present ones."""
        return directions @ self.move, np.sqrt(1 + np.square(directions @ self.spread).sum(axis=1))


def double_selection(run: Run, fit: LinearFit) -> Mask:
    """Adds to the kept terms those that predict one which the author forced."""
    problem, terms, required = fit.likelihood, run.study.terms, run.study.required
    forced = {name for at in np.flatnonzero(required) for name in terms[at].variables}
    free = np.flatnonzero([forced.isdisjoint(term.variables) for term in terms])
    columns = run.slopes[required[problem.owners[run.slopes]]]
    return run.kept | predictors_of(problem, columns, free)
