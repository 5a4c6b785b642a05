"""The negative binomial's shape, by maximum likelihood at fixed means."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from formsel.arrays import Floats
from formsel.caching import cached_property
from formsel.chunks.passes import Task

LARGEST_THETA = 1e8
"""Counts that vary no more than a Poisson's have no finite optimum, and get this."""
_SMALLEST_THETA = 1e-6


@dataclass(frozen=True, eq=False)
class Counts:
    y: Floats
    weights: Floats

    @cached_property
    def _distinct(self) -> tuple[Floats, Floats]:
        """The gamma functions are slow, and counts repeat."""
        values, codes = np.unique(self.y, return_inverse=True)
        return values[values > 0], np.bincount(codes, self.weights).astype(float)[values > 0]

    def saturated(self, theta: float | None) -> float:
        """-2 log likelihood where every mean equals its count; Poisson's if `theta` is None."""
        y, weights = self._distinct
        if theta is None:
            return float(-2 * weights @ (y * np.log(y) - y - special.gammaln(y + 1)))
        choose = -special.betaln(theta, y) - np.log(y)
        return float(
            -2 * weights @ (choose - theta * np.log1p(y / theta) - y * np.log1p(theta / y))
        )

    def moments(self, mean: Floats) -> tuple[float, float]:
        """Their ratio is the moment estimate of theta."""
        excess = (self.y - mean) ** 2 - self.y
        return float(self.weights @ mean**2), float(self.weights @ excess)

    def derivatives(self, theta: float, mean: Floats) -> tuple[float, float]:
        """Of the log likelihood, in log theta."""
        y, weights = self._distinct
        total = theta + mean
        ratio = (mean - self.y) / total
        first = weights @ (special.digamma(y + theta) - special.digamma(theta))
        first += self.weights @ (ratio - np.log1p(mean / theta))
        second = weights @ (special.zeta(2, y + theta) - special.zeta(2, theta))
        second += self.weights @ ((mean / theta - ratio) / total)
        return float(theta * first), float(theta * first + theta**2 * second)


def best_theta(counted: Callable[[Any], tuple[Counts, Floats]], start: float | None) -> Task[float]:
    """`counted` gives a chunk's counts and their means."""
    if start is None or start >= LARGEST_THETA:
        squares, excess = yield lambda chunk: Counts.moments(*counted(chunk))
        start = squares / excess if excess > 0 else LARGEST_THETA

    def derivatives(theta: float, chunk: Any) -> tuple[float, float]:
        counts, mean = counted(chunk)
        return counts.derivatives(theta, mean)

    low, high = math.log(_SMALLEST_THETA), math.log(LARGEST_THETA)
    at = min(max(math.log(start), low), high)
    for _ in range(100):
        if at > high - 4:  # here the slope is all rounding, and the model is Poisson's
            return LARGEST_THETA
        slope, bend = yield partial(derivatives, math.exp(at))
        step = -slope / bend if bend < 0 else math.copysign(2, slope)
        at = max(at + min(max(step, -2), 2), low)
        if abs(step) < 1e-6 or at == low:
            break
    return math.exp(at)
