"""The Poisson model, for counts whose variance equals their mean."""

from dataclasses import dataclass
from typing import Any, ClassVar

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


@dataclass(frozen=True)
class Poisson(Unbounded):
    title = "Poisson model"
    links = ("log",)
    requirements: ClassVar[tuple[Requirement, ...]] = (
        Requirement(lambda y: y >= 0, "is negative", "Counts start at 0."),
        Requirement(
            lambda y: np.abs(y - y.round()) < 1e-7,
            "is not a whole number",
            'For a rate, model the count with offset(log(exposure)), or use family="quasipoisson".',
        ),
    )
    checks = ("overdispersion", "separation")

    def variance(self, mean: Floats) -> Floats:
        return mean

    def loss(self, y: Floats) -> Loss:
        log_y = log_of_positive(y)

        def derivatives(eta: Floats) -> Derivatives:
            mean = np.exp(eta)
            error = y - mean
            return Derivatives(y * (log_y - eta) - error, error, mean)

        return derivatives

    def saturated(self, responses: Responses) -> float:
        y, weights = responses.distinct
        return float(-2 * weights @ (y * np.log(y) - y - special.gammaln(y + 1)))

    def quantiles(self, shares: Floats, mean: Floats, variance: Floats) -> Floats:
        from scipy import stats

        variance = np.maximum(variance, mean * (1 + 1e-9))
        return np.asarray(stats.nbinom.ppf(shares, mean**2 / (variance - mean), mean / variance))

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.Poisson(link)


FAMILY = Poisson
