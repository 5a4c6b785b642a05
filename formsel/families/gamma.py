"""The Gamma model, for positive costs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from formsel.families.base import (
    Constants,
    Derivatives,
    Loss,
    Requirement,
    Responses,
    Unbounded,
)
from formsel.support.arrays import Floats

_LOG_LARGE_SHAPE = 6.0  # from here, the terms that Stirling's series leaves out are under 1e-16


@dataclass(frozen=True)
class Gamma(Unbounded):
    title = "Gamma model"
    links = ("log", "inverse")  # R's default, the inverse, can predict a negative cost
    requirements = (
        Requirement(
            lambda y: y > 0,
            "is not positive",
            'A Gamma model needs values above 0; family="quasipoisson" allows zeros.',
        ),
    )
    checks = ("uneven error",)
    estimates_dispersion = True
    extra_parameters = 1

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def loss(self, y: Floats) -> Loss:
        return partial(_with_log, np.log(y)) if self.link == "log" else partial(_with_inverse, y)

    def saturated(self, responses: Responses) -> float:
        return 2 * float(responses.weights @ np.log(responses.y))

    def minus_two_log(self, deviance: Floats, constants: Constants) -> Floats:
        """As in R, the dispersion is taken to be the deviance over the weight."""
        each = _normaliser(np.log(constants.weight) - np.log(deviance)) - 0.5
        return np.asarray(constants.saturated - 2 * constants.weight * each)

    def quantiles(self, shares: Floats, mean: Floats, variance: Floats) -> Floats:
        return np.asarray(special.gammaincinv(mean**2 / variance, shares) * variance / mean)

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.Gamma(link, check_link=False)


def _with_log(log_y: Floats, eta: Floats) -> Derivatives:
    log_ratio = log_y - eta
    excess = np.expm1(log_ratio)
    return Derivatives(excess - log_ratio, excess, excess + 1)


def _with_inverse(y: Floats, eta: Floats) -> Derivatives:
    ratio = y * eta  # a negative one gives NaN, which halves the step
    return Derivatives(ratio - 1 - np.log(ratio), 1 / eta - y, 1 / eta**2)


def _normaliser(log_shape: Floats) -> Floats:
    """Gives k log k - k - log Gamma(k), by Stirling's series where those terms would cancel."""
    small = np.exp(np.minimum(log_shape, _LOG_LARGE_SHAPE))
    direct = small * (np.log(small) - 1) - special.gammaln(small)
    inverse = np.exp(-np.maximum(log_shape, _LOG_LARGE_SHAPE))
    series = (log_shape - math.log(2 * math.pi)) / 2 - inverse / 12 + inverse**3 / 360
    return np.asarray(np.where(log_shape < _LOG_LARGE_SHAPE, direct, series))


FAMILY = Gamma
