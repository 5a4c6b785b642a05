"""The fractional logit model, for shares that count no trials (Papke and Wooldridge 1996)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from formsel.families.base import Family, Loss, Requirement
from formsel.families.binomial import Binomial
from formsel.families.links import LINKS, Link
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class QuasiBinomial(Family):
    ceiling: float = 1.0
    """The whole of which the response is a share, such as 100 for percentages."""

    title = "Quasi-binomial model"
    links = ("logit",)
    estimates_dispersion = True
    extra_parameters = 1
    has_likelihood = False

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return (
            Requirement(
                lambda y: (y >= 0) & (y <= self.ceiling),
                f"is outside 0 to {self.ceiling:g}",
                "For percentages, pass ceiling=100.",
            ),
        )

    @property
    def link_function(self) -> Link:
        return LINKS["logit"]._replace(
            linear=lambda mean: special.logit(mean / self.ceiling),
            mean=lambda linear: self.ceiling * special.expit(linear),
        )

    @property
    def statsmodels_unit(self) -> float:
        return self.ceiling

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean / self.ceiling) * self.ceiling

    def loss(self, y: Floats) -> Loss:
        return Binomial("logit").loss(y / self.ceiling)

    def quantiles(self, shares: Floats, mean: Floats, variance: Floats) -> Floats:
        """Takes the beta distribution with these moments."""
        share = mean / self.ceiling
        size = np.maximum(self.variance(mean) / variance - 1, 1e-3)
        return np.asarray(
            self.ceiling * special.betaincinv(share * size, (1 - share) * size, shares)
        )

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.Binomial(link)


FAMILY = QuasiBinomial
