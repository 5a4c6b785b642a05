"""The one iteratively reweighted least-squares loop, for every family.

It is a task, so that one pass over the rows can serve an iteration of many fits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack, lstsq

from formsel.chunks.passes import Task
from formsel.errors import FitError
from formsel.solvers.parts import Moves, Objective, Stacked
from formsel.support.arrays import Floats

MAX_ITERATIONS = 500
_MAX_HALVINGS = 50
_MOST_BLIND_STEPS = 60
_LONGEST_STEP = 20.0  # on a log or logit scale, further than this overshoots into flat tails
_STILL_MOVING = 0.01  # on the same scale; a settled fit moves no row this far
_FIT_FOR_A_STEP, _FIT_TO_INVERT = 3e-7, 3e-3  # Cholesky's least pivot, of its column's length


class Point(NamedTuple):
    """An objective at one set of coefficients, over all the rows."""

    objective: Any
    """The `Objective` that gave it."""
    deviance: float
    gradient: Floats
    gram: Floats
    own_step: Callable[[], Floats] | None = None
    """Gives the Newton step, where `gram` is not the whole of the curvature."""


@dataclass(frozen=True, eq=False)
class Solution:
    beta: Floats
    point: Point
    diverging: bool = False
    """The deviance has settled but the estimates have not: the data are separated."""
    floor: float | None = None
    """Set if the fit was abandoned: its deviance cannot fall below this."""


EarlyStopping = Callable[[float, float], bool]
"""Is told the least that a fit's deviance can come to, and what it is now."""


def point_of(objective: Objective) -> Task[Point]:
    return Point(objective, *(yield methodcaller("sums", objective)))


def irls(
    point_at: Callable[[Floats], Task[Point]],
    beta: Floats,
    spans: Floats | None,
    *,
    bounded_steps: bool = True,
    tolerance: float = 1e-11,
    unit: float = 1.0,
    should_stop: EarlyStopping | None = None,
) -> Task[Solution]:
    """Newton steps, halved until the deviance falls. `should_stop` needs a self-concordant loss.

    `spans` are the columns' largest values. They bound how far a step moves any row, which
    mostly spares the pass that would measure it. `unit` is a deviance that counts as small.
    """
    point = yield from point_at(beta)
    if not np.isfinite(point.deviance):
        raise _failure("its starting values give an impossible mean")
    last_gain, blind_steps, first = np.inf, 0, point.deviance
    for _ in range(MAX_ITERATIONS):
        step = yield from newton_step(point)
        gain, size = float(point.gradient @ step), abs(point.deviance) + unit
        enough = tolerance * size
        is_slow = 0.3 < gain / last_gain < 0.45  # under separation the ratio is about 1 / e
        is_lost_in_rounding = gain < 1e-9 * size
        reach = live = np.inf if spans is None else float(spans @ np.abs(step))
        furthest = 0.0
        if reach > (_STILL_MOVING if is_lost_in_rounding or is_slow else _LONGEST_STEP):
            found = yield methodcaller("reach", point.objective, Moves(step[:, None]))
            reach, live, furthest = (float(np.max(each.value)) for each in found)
        diverging = bounded_steps and reach > _STILL_MOVING
        if gain <= enough or (blind_steps and gain >= last_gain) or blind_steps > _MOST_BLIND_STEPS:
            return Solution(beta, point, diverging)
        if should_stop is not None:
            floor = point.deviance - float(most_gain(gain, live))
            if should_stop(floor, point.deviance):
                return Solution(beta, point, floor=floor)
        length = 1.0
        if diverging and 0.5 < reach < 2 and is_slow:
            # Separated rows close only a factor e of their gap per step, so take many at once.
            length = float(np.clip(np.log(gain / enough) + 0.5, 1, 12))
        last_gain = gain * np.exp(1 - length)
        if bounded_steps and reach > _LONGEST_STEP:  # rows already far out may go as far again
            length = min(1.0, (_LONGEST_STEP + furthest) / reach)
        for _ in range(_MAX_HALVINGS):
            trial = yield from point_at(beta + length * step)
            if trial.deviance < point.deviance:
                break
            # A long step among separated rows promises nothing, and may yet ruin the fit.
            most = point.deviance + 1e-9 * size if diverging else np.inf
            if is_lost_in_rounding and trial.deviance < most:
                blind_steps += 1  # from here on, only a falling gain shows progress
                break
            length /= 2
        else:
            if gain < 1e-9 * first:  # the fit is all but exact, and what is left is rounding
                return Solution(beta, point, diverging)
            raise _failure("no step, however short, improves the fit")
        beta, point = beta + length * step, trial
    raise _failure(f"it has not settled after {MAX_ITERATIONS} iterations")


def _failure(why: str) -> FitError:
    return FitError(
        f"The model could not be fitted: {why}. Look for extreme values in the response, the "
        "offset or the predictors, or try the family's default link."
    )


def newton_step(point: Point) -> Task[Floats]:
    if not len(point.gradient):
        return point.gradient
    if point.own_step is not None:
        return point.own_step()
    if (factor := _cholesky(point.gram, _FIT_FOR_A_STEP)) is not None:
        return np.asarray(lapack.dpotrs(factor, point.gradient)[0])
    stacked = (yield methodcaller("stacked", point.objective)).factor
    lengths = np.sqrt(np.maximum(point.gram.diagonal(), 1e-300))
    solved = lstsq(stacked[:, :-1] / lengths, stacked[:, -1], cond=1e-11, lapack_driver="gelsy")[0]
    return np.asarray(solved / lengths)


def inverse_root(point: Point) -> Task[Floats]:
    """The triangle R for which R R' is the inverse of the curvature matrix."""
    width = len(point.gradient)
    if not width:
        return np.eye(0)
    if (factor := _cholesky(point.gram, _FIT_TO_INVERT)) is None:
        ridge = Stacked(1e-14 * np.eye(width, width + 1))  # so that it cannot be singular
        factor = ((yield methodcaller("stacked", point.objective)) + ridge).factor[:width, :width]
    return np.asarray(lapack.dtrtri(factor)[0])


def _cholesky(gram: Floats, least_pivot: float) -> Floats | None:
    factor, failed = lapack.dpotrf(gram)
    is_safe = not failed and (factor.diagonal() ** 2 > least_pivot**2 * gram.diagonal()).all()
    return factor if is_safe else None


def most_gain(newton_gain: Floats | float, reach: Floats | float) -> Floats:
    """The most that the deviance can still fall, given what one Newton step promises.

    The step's linearised means are a feasible point of the dual problem as long as it moves no
    row by more than 1, and their dual value is within a factor 1 + reach of the promise.
    """
    return np.where(reach <= 1, newton_gain * (1 + np.minimum(reach, 1)) + 1e-4, np.inf)


def least_loss(wald: Floats, reach: Floats) -> Floats:
    """The least that the deviance rises without a term, by the same dual point, shortened."""
    length = np.minimum(1 / np.maximum(reach, 1e-9), 2 / (1 + np.sqrt(1 + 6 * reach)))
    return np.asarray(wald * length * (2 - length * (1 + length * reach)) - 1e-4).clip(0)
