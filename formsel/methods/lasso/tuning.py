"""Chooses the penalty by cross-validation.

The model is the refit of the lasso's terms, so that is what each fold judges. It is the relaxed
lasso of Meinshausen (2007), with all the shrinkage taken off.
"""

from typing import NamedTuple

import numpy as np

from formsel.methods.lasso.solver import Solver
from formsel.support.arrays import Floats
from formsel.support.caching import cached_property

_TIE = 3e-14  # of the error with no terms
_MORE_TERMS, _MORE_STEPS = 10, 5
_SLIGHT, _NEGLIGIBLE = 0.3, 0.01  # penalties, in standard errors of a gradient


class Tuning(NamedTuple):
    """The penalties that were tried, from the highest down."""

    penalties: Floats
    sizes: Floats
    """The folds' mean number of terms."""
    errors: Floats
    """The deviance per case of the rows held out."""
    std_errors: Floats
    chosen: int
    work: float
    is_quadratic: bool


class Tuner:
    """Walks every fold down the penalties, until no lower one is likely to do better."""

    def __init__(self, solver: Solver) -> None:
        self._solver, self._prices = solver, solver.penalty

    def tuned(self, penalties: Floats) -> Tuning:
        """The first penalty stands for all those that leave everything out."""
        solver, prices = self._solver, self._prices
        point, most = solver.null, prices.space.max_terms
        kept = prices.kept(point.beta)
        is_done = np.zeros(len(point.beta), dtype=bool)
        errors, sizes = [point.held_out], [kept.sum(axis=1).mean()]
        for penalty in penalties[1:].tolist():
            point = solver.minimum(penalty, point)
            now = prices.kept(point.beta)
            is_over = now.sum(axis=1) > most
            if is_over.any():
                now = prices.kept(prices.trimmed(point.beta))
            width = prices.variables(now).sum(axis=1)
            if width.max() >= solver.losses.rows - 1:
                break
            is_new = (now != kept).any(axis=1) & ~is_done
            refitted = solver.refitted(point, now).held_out if is_new.any() else errors[-1]
            errors.append(np.where(is_new, refitted, errors[-1]))
            kept, is_done = np.where(is_new[:, None], now, kept), is_done | is_over
            sizes.append(kept.sum(axis=1).mean())
            is_final = (is_done | (width == point.beta.shape[1])).all()
            if is_final and not is_new.any() and (errors[-1] == errors[-_MORE_STEPS:][0]).all():
                break
            error = solver.standard_error(point) / prices.alpha
            totals, is_slight = np.sum(errors, axis=1), penalty < _SLIGHT * error
            if penalty < _NEGLIGIBLE * error or self._is_past_the_best(totals, sizes, is_slight):
                break
        return self._summary(penalties[: len(errors)], np.array(sizes), np.array(errors))

    def _is_past_the_best(self, totals: Floats, sizes: list[float], is_slight: bool) -> bool:
        """Terms that help only together enter late, but then the full model shows their gain."""
        best = int(totals.argmin())
        has_grown = is_slight or sizes[-1] >= sizes[best] + max(_MORE_TERMS, sizes[best] / 2)
        return has_grown and len(sizes) - best > _MORE_STEPS and totals[best] <= self._full_error

    @cached_property
    def _full_error(self) -> float:
        solver, null = self._solver, self._solver.null
        if 2 * null.beta.shape[1] > solver.losses.rows:
            return np.inf
        every = np.ones((len(null.beta), len(self._prices.space)), dtype=bool)
        return float(solver.refitted(null, every).held_out.sum())

    def _summary(self, penalties: Floats, sizes: Floats, errors: Floats) -> Tuning:
        solver, weights = self._solver, self._solver.losses.held_out_weights
        means = errors.sum(axis=1) / weights.sum()
        with np.errstate(all="ignore"):
            squares = np.square(errors / weights - means[:, None]) @ weights / weights.sum()
        tie = _TIE * np.nan_to_num(means[0], posinf=0)
        first = last = int((means <= means.min() + tie).argmax())
        # Over a stretch of penalties no fold changes, and its middle is the safest for all rows.
        while first and last + 1 < len(means) and means[last + 1] == means[first]:
            last += 1
        std_errors = np.sqrt(squares / max(len(weights) - 1, 1))
        work = solver.evaluations * solver.effort
        chosen, is_quadratic = (first + last + 1) // 2, solver.losses.is_quadratic
        return Tuning(penalties, sizes, means, std_errors, chosen, work, is_quadratic)
