"""The Tweedie model, for costs with zeros: a Poisson number of Gamma amounts (Jørgensen 1987)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from formsel.families.base import (
    Derivatives,
    Loss,
    Requirement,
    Responses,
    Unbounded,
    log_of_positive,
)
from formsel.support.arrays import Floats

_FIRST_GUESS, _POWERS = 1.5, (1.05, 1.95)
_MOST_ROWS = 2_000  # of each kind, zero and positive, from which the power is estimated
_HALF_WINDOW = 20


@dataclass(frozen=True)
class Tweedie(Unbounded):
    power: float | None = None
    """The variance is the dispersion times the mean to this power."""

    title = "Tweedie model"
    links = ("log",)
    requirements = (Requirement(lambda y: y >= 0, "is negative", "A Tweedie model starts at 0."),)
    checks = ("separation",)
    estimates_dispersion = True
    extra_parameters = 1
    has_likelihood = False  # as in R's statmod, since its density is an infinite series

    @property
    def _power(self) -> float:
        return self.power or _FIRST_GUESS

    def variance(self, mean: Floats) -> Floats:
        return mean**self._power

    def loss(self, y: Floats) -> Loss:
        above, below, log_y = self._power - 1, 2 - self._power, log_of_positive(y)

        def derivatives(eta: Floats) -> Derivatives:
            expected, observed = np.exp(below * eta), y * np.exp(-above * eta)
            # In this form, a row that is fitted closely loses no digits.
            miss = np.where(y > 0, log_y - eta, 0)
            positive = y**below * (np.expm1(above * miss) / above + np.expm1(-below * miss) / below)
            half_deviance = np.where(y > 0, positive, expected / below)
            curvature = below * expected + above * observed
            return Derivatives(half_deviance, observed - expected, curvature)

        return derivatives

    def calibrated(self, full_fit: Callable[[Self], tuple[Responses, Floats]]) -> Self:
        """Maximises the likelihood at the full model's means, which barely depend on the power."""
        if self.power is not None:
            return self
        rough = replace(self, power=_best_power(*full_fit(self), _FIRST_GUESS))
        return replace(self, power=_best_power(*full_fit(rough), rough._power))

    def quantiles(self, shares: Floats, mean: Floats, variance: Floats) -> Floats:
        rate, shape, scale = _compound(mean, variance / self.variance(mean), self._power)
        counts, stride = _counts_near(rate, np.sqrt(rate))
        chances = stride * np.exp(_log_poisson(counts, rate))
        low = np.zeros((len(shares), len(mean)))
        high = low + mean + np.sqrt(variance * shares / (1 - shares))  # Cantelli's bound
        for _ in range(30):
            middle = (low + high) / 2
            below = special.gammainc(counts * shape, (middle / scale)[:, None])
            is_short = np.exp(-rate) + (chances * below).sum(axis=1) < shares
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return low

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.Tweedie(link, var_power=self._power)


def _compound(mean: Floats, dispersion: Floats, power: float) -> tuple[Floats, float, Floats]:
    """Gives the Poisson rate, and the shape and scale of each Gamma amount."""
    rate = mean ** (2 - power) / (dispersion * (2 - power))
    return rate, (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1)


def _counts_near(centre: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Gives the counts that matter to a series, a column per row, and their stride."""
    stride = np.ceil(spread / 2.5).clip(1)
    first = np.maximum(np.round(centre) - _HALF_WINDOW * stride, 1)
    return first + stride * np.arange(2 * _HALF_WINDOW + 1)[:, None], stride


def _log_poisson(counts: Floats, rate: Floats) -> Floats:
    return np.asarray(counts * np.log(rate) - rate - special.gammaln(counts + 1))


def _log_density(y: Floats, mean: Floats, dispersion: Floats, power: float) -> Floats:
    """Sums the series around its largest term (Dunn and Smyth 2005)."""
    rate, shape, scale = _compound(mean, dispersion, power)
    found, at = -rate, y > 0
    y, rate, scale = y[at], rate[at], scale[at]
    likeliest = _compound(y, dispersion[at], power)[0]
    counts, stride = _counts_near(likeliest, np.sqrt(likeliest * (power - 1)))
    gamma = counts * shape * np.log(y / scale) - special.gammaln(counts * shape)
    series = special.logsumexp(_log_poisson(counts, rate) + gamma, axis=0)
    found[at] = series + np.log(stride / y) - y / scale
    return found


def _best_power(responses: Responses, mean: Floats, start: float) -> float:
    from scipy import optimize

    # Even steps through the sorted rows keep their distribution, whatever order they came in.
    order = np.lexsort([mean, responses.y])
    repeats, rows = responses.weights / responses.trials, []
    for kind in np.split(order, [np.count_nonzero(responses.y == 0)]):
        if len(kind):
            step = math.ceil(len(kind) / _MOST_ROWS)
            rows.append(kind[step // 2 :: step])
            repeats[rows[-1]] *= repeats[kind].sum() / repeats[rows[-1]].sum()
    taken, unit = np.concatenate(rows), np.average(responses.y, weights=repeats)
    y, mean = responses.y[taken] / unit, np.maximum(mean[taken] / unit, 1e-12)
    shares = repeats[taken] / repeats[taken].sum()
    precisions = responses.trials[taken]
    precisions = precisions / precisions.mean()

    def cost(point: Floats) -> float:
        return -float(shares @ _log_density(y, mean, np.exp(point[1]) / precisions, point[0]))

    deviance = 2 * shares @ (precisions * Tweedie("log", start).loss(y)(np.log(mean)).loss)
    guess = np.log(max(deviance, 1e-6))
    bounds = [_POWERS, (guess - 5, guess + 5)]
    found = optimize.minimize(cost, np.array([start, guess]), method="L-BFGS-B", bounds=bounds)
    return round(float(found.x[0]), 3)


FAMILY = Tweedie
