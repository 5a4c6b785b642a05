"""The negative binomial model, for counts that vary more than a Poisson's."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special

from formsel.chunks.passes import Task
from formsel.families.base import Derivatives, Loss, Responses, log_of_positive
from formsel.families.poisson import Poisson
from formsel.support.arrays import Floats

LARGEST_THETA = 1e8
"""Counts that vary no more than a Poisson's have no finite optimum, and get this."""
_SMALLEST_THETA = 1e-6

Fitted = Callable[[Any], tuple[Responses, Floats]]


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    theta: float | None = None
    """The variance is mean + mean² / theta. Until it is estimated, the model is Poisson's."""

    title = "Negative binomial model"
    extra_parameters = 1
    has_shape = True

    def variance(self, mean: Floats) -> Floats:
        return mean if self.theta is None else mean + mean**2 / self.theta

    def loss(self, y: Floats) -> Loss:
        if (theta := self.theta) is None:
            return super().loss(y)
        log_y, total = log_of_positive(y), y + theta

        def derivatives(eta: Floats) -> Derivatives:
            mean = np.exp(eta)
            error, share = y - mean, theta / (mean + theta)
            half_deviance = y * (log_y - eta) + total * np.log1p(-error / total)
            return Derivatives(half_deviance, error * share, mean * share**2 * (total / theta))

        return derivatives

    def saturated(self, responses: Responses) -> float:
        if (theta := self.theta) is None:
            return super().saturated(responses)
        y, weights = responses.distinct
        choose = -special.betaln(theta, y) - np.log(y)
        return float(
            -2 * weights @ (choose - theta * np.log1p(y / theta) - y * np.log1p(theta / y))
        )

    def with_best_shape(self, fitted: Fitted) -> Task[Self]:
        """Maximises the likelihood by Newton steps in log theta, from the moment estimate."""
        start = self.theta
        if start is None or start >= LARGEST_THETA:
            squares, excess = yield partial(_moments, fitted)
            start = squares / excess if excess > 0 else LARGEST_THETA
        low, high = math.log(_SMALLEST_THETA), math.log(LARGEST_THETA)
        at = min(max(math.log(start), low), high)
        for _ in range(100):
            if at > high - 4:  # here the slope is all rounding, and the model is Poisson's
                return replace(self, theta=LARGEST_THETA)
            slope, bend = yield partial(_slope_and_bend, fitted, math.exp(at))
            step = -slope / bend if bend < 0 else math.copysign(2, slope)
            at = max(at + min(max(step, -2), 2), low)
            if abs(step) < 1e-6 or at == low:
                break
        return replace(self, theta=math.exp(at))

    def distance_to(self, other: Self) -> float:
        return abs(math.log(other.theta / self.theta)) if self.theta and other.theta else math.inf

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.NegativeBinomial(link, alpha=1 / (self.theta or LARGEST_THETA))


def _moments(fitted: Fitted, chunk: Any) -> tuple[float, float]:
    counts, mean = fitted(chunk)
    excess = (counts.y - mean) ** 2 - counts.y
    return float(counts.weights @ mean**2), float(counts.weights @ excess)


def _slope_and_bend(fitted: Fitted, theta: float, chunk: Any) -> tuple[float, float]:
    """Gives the log likelihood's first two derivatives in log theta."""
    counts, mean = fitted(chunk)
    (y, weights), total = counts.distinct, theta + mean
    ratio = (mean - counts.y) / total
    first = weights @ (special.digamma(y + theta) - special.digamma(theta))
    first += counts.weights @ (ratio - np.log1p(mean / theta))
    second = weights @ (special.zeta(2, y + theta) - special.zeta(2, theta))
    second += counts.weights @ ((mean / theta - ratio) / total)
    return float(theta * first), float(theta * first + theta**2 * second)


FAMILY = NegativeBinomial
