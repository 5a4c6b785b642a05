"""Proximal Newton steps (Lee, Sun and Saunders 2014), taken by several losses in lockstep."""

import math
from collections.abc import Callable

import numpy as np

from formsel import progress
from formsel.errors import FitError
from formsel.methods.lasso.penalty import GroupPenalty
from formsel.methods.lasso.quadratic import Prices
from formsel.search.losses import Evaluation, Losses
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

EXACT, ROUGH = 1e-10, 1e-2
"""How far a gradient may be from its optimality condition, as a share of the penalty."""

_MOST_STEPS, _MOST_HALVINGS = 200, 50
_ROUNDING = 1e-13
_LIKELY = 0.9  # of its price; a group with such a gradient may be drawn in by the others' moves
_REFIT_STEPS, _REFIT_GAIN = 4, 0.1
_DAMPING = 1e-10  # of the curvature, so that aliased columns still give a step
_OVERHEAD = 3e-4


class Solver:
    """Minimises each loss plus a multiple of the penalty, from a nearby solution."""

    def __init__(self, losses: Losses, penalty: GroupPenalty, tolerance: float) -> None:
        self.losses, self.penalty, self._tolerance = losses, penalty, tolerance
        self.evaluations = 0
        self.effort = losses.effort + _OVERHEAD
        """Roughly the seconds that an evaluation and its step take."""

    @cached_property
    def null(self) -> Evaluation:
        """The fit of what has no penalty."""
        return self._minimum(0.0, self._start, self._tolerance, self.penalty.lasso == 0)

    @cached_property
    def highest(self) -> float:
        """The least penalty that leaves out all that it can."""
        lengths = self.penalty.lengths(self.null.gradient)
        lasso = self.penalty.lasso
        lengths = np.where(lengths > 100 * self._noise, lengths, 0)
        return float((lengths[:, lasso > 0] / lasso[lasso > 0]).max(initial=0))

    def minimum(self, penalty: float, near: Evaluation, is_rough: bool = False) -> Evaluation:
        if penalty >= self.highest:
            return self.null
        tolerance = ROUGH if is_rough else self._tolerance
        return self._minimum(penalty, near, tolerance, np.ones(len(self.penalty.lasso), bool))

    def refitted(self, near: Evaluation, kept: Mask) -> Evaluation:
        """Fits these terms with no penalty.

        A few Newton steps settle a regular fit. They leave a separated one finite, as Firth's
        correction does the final model.
        """
        inside = self.penalty.variables(kept)
        point = self._at(near.beta * inside) if near.beta[~inside].any() else near
        for _ in range(_REFIT_STEPS):
            step = self.newton_step(point, inside)
            gain = (step * point.gradient).sum(axis=1)
            point = self._moved(point, step, lambda each: each.loss)
            is_slight = gain * self.losses.rows < _REFIT_GAIN * point.loss
            if self.losses.is_quadratic or is_slight.all():
                break
        return point

    def newton_step(self, point: Evaluation, inside: Mask) -> Floats:
        """Gives the step without the penalty, in each row's marked variables."""
        used, step = np.flatnonzero(inside.any(axis=0)), np.zeros_like(point.beta)
        if len(used):
            own, diagonal = inside[:, used], np.arange(len(used))
            curvature = point.curvature(used)
            damping = _DAMPING * curvature[:, diagonal, diagonal].max() + 1e-300
            curvature = curvature * (own[:, :, None] & own[:, None, :])
            curvature[:, diagonal, diagonal] += damping
            slope = point.gradient[:, used] * own
            step[:, used] = np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
        return step

    def standard_error(self, point: Evaluation) -> float:
        """Gives roughly that of a gradient, which is the penalty at which noise starts to enter."""
        return math.sqrt(2 * point.loss.max() * self._information / self.losses.rows)

    @cached_property
    def _start(self) -> Evaluation:
        return self._at(self.losses.start)

    @cached_property
    def _information(self) -> float:
        last = np.arange(self._start.beta.shape[1])[-1:]
        return float(self._start.curvature(last).max(initial=0))

    @cached_property
    def _noise(self) -> float:
        """A gradient that rounding alone could give."""
        return _ROUNDING * math.sqrt(2 * self._start.loss.max() * self._information)

    def _at(self, beta: Floats) -> Evaluation:
        self.evaluations += 1
        return self.losses.at(beta)

    def _minimum(
        self, penalty: float, point: Evaluation, tolerance: float, allowed: Mask
    ) -> Evaluation:
        prices, before, is_stalled = self.penalty, np.inf, False

        def objective(each: Evaluation) -> Floats:
            return each.loss + penalty * prices(each.beta)

        progress.tick()
        for _ in range(_MOST_STEPS):
            scale = penalty * prices.alpha or self.standard_error(point)
            slack = max(tolerance * scale, self._noise)
            violations = prices.violations(point.beta, point.gradient, penalty)
            worst = violations[:, allowed].max(initial=0)
            if worst <= slack or (is_stalled and worst > before / 2):
                return point
            old, before = objective(point), worst
            step = self._proximal_step(penalty, point, allowed, slack / 10)
            point = self._moved(point, step, objective)
            is_stalled = bool((objective(point) >= old * (1 - _ROUNDING)).all())
        raise FitError(
            f"The lasso has not settled at a penalty of {penalty:.3g}. Look for extreme values in "
            "the response, the offset or the predictors, or try the family's default link."
        )

    def _proximal_step(
        self, penalty: float, point: Evaluation, allowed: Mask, slack: float
    ) -> Floats:
        """Moves only the groups that are in or nearly so, which keeps a wide problem small."""
        whole = self.penalty
        lasso, ridge = penalty * whole.lasso, penalty * whole.ridge
        is_likely = whole.lengths(point.gradient) >= _LIKELY * lasso
        working = allowed & (is_likely | (whole.lengths(point.beta) > 0)).any(axis=0)
        prices = Prices(whole.widths[working], lasso[working], ridge[working])
        used = np.flatnonzero(working[whole.groups])
        step = np.zeros_like(point.beta)
        beta, gradient = point.beta.take(used, axis=1), point.gradient.take(used, axis=1)
        step[:, used] = prices.minimum(point.curvature(used), gradient, beta, slack) - beta
        return step

    def _moved(
        self, point: Evaluation, step: Floats, objective: Callable[[Evaluation], Floats]
    ) -> Evaluation:
        """Halves each row's step until its objective does not rise."""
        bar = objective(point) + _ROUNDING * (self._start.loss + point.loss)
        for _ in range(_MOST_HALVINGS):
            trial = self._at(point.beta + step)
            if (is_lower := objective(trial) <= bar).all():
                return trial
            step = step * np.where(is_lower, 1, 0.5)[:, None]
        return self._at(point.beta + step * is_lower[:, None])
