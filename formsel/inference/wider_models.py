"""Models with more terms than the chosen one, whose ranges ours must hold too."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formsel.pipeline.run import Run
from formsel.solvers.linear import LinearFit
from formsel.support.arrays import Floats, Mask
from formsel.support.linalg import orthonormal

_MOST_FORCED_COLUMNS, _MOST_CONTROLS = 12, 50
_LINKED = 2.5**2  # chi-squared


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
        basis, inverse = orthonormal(problem.x[:, run.columns])
        loadings = (
            inverse @ (basis.T @ problem.x[:, new]) / problem.summary.scales[run.columns, None]
        )
        loadings = np.pad(loadings, ((int(estimates.has_intercept), 0), (0, 0)))
        duals = -np.linalg.solve(estimates.root, loadings) @ larger.vectors[:, new].T
        return cls(duals @ problem.y, duals * math.sqrt(estimates.dispersion))

    def limits(self, directions: Floats) -> tuple[Floats, Floats]:
        """Gives the shift of each estimate, and its new standard error, in its present ones."""
        return directions @ self.move, np.sqrt(1 + np.square(directions @ self.spread).sum(axis=1))


def double_selection(run: Run, fit: LinearFit) -> Mask:
    """Adds the terms that predict a forced one (Belloni, Chernozhukov and Hansen 2014).

    A confounder that is too weak to be kept for the response still biases the forced estimate.
    """
    problem, space, terms = fit.likelihood, run.study.space, run.kept.copy()
    forced = {name for at in np.flatnonzero(space.forced) for name in run.study.terms[at].variables}
    free = np.flatnonzero([forced.isdisjoint(term.variables) for term in run.study.terms])
    columns = run.columns[space.forced[problem.owners[run.columns]]][:_MOST_FORCED_COLUMNS]
    for column in columns.tolist():
        factor = np.asfortranarray(np.column_stack([problem.x, problem.x[:, column]]))
        scales, means = problem.summary.scales.copy(), problem.summary.means.copy()
        scales[-1], means[-1] = 1.0, 0.0
        summary = replace(problem.summary, factor=factor, scales=scales, means=means)
        own = replace(problem, summary=summary).empty()
        bar = max(_LINKED, 2 * math.log(max(len(free), 1)))
        while len(outside := free[~own.terms[free]]) and own.terms.sum() < _MOST_CONTROLS:
            deviance, rank = own.add1_drop1(outside)
            gains = problem.rows * np.log(own.deviance / deviance) - bar - 2 * (rank - own.rank - 1)
            # A term that fixes the forced one would leave nothing to estimate it from.
            gains[(rank == own.rank) | (rank >= problem.rows / 2) | (deviance < 1e-6)] = 0
            if gains.max() <= 0:
                break
            own = own.toggle(int(outside[gains.argmax()]))
        terms |= own.terms
    return terms
