"""The linear model, for amounts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from formsel.families.base import Derivatives, Family, Loss
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class Gaussian(Family):
    floor: float | None = None
    ceiling: float | None = None
    """The lowest and the highest prediction. The fit itself ignores them."""

    title = "Linear model"
    links = ("identity",)
    checks = ("uneven error",)
    estimates_dispersion = True
    extra_parameters = 1
    is_least_squares = True

    def mean(self, linear: Floats) -> Floats:
        if self.floor is None and self.ceiling is None:
            return linear
        return np.clip(linear, self.floor, self.ceiling)

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def loss(self, y: Floats) -> Loss:
        return lambda eta: Derivatives((y - eta) ** 2 / 2, y - eta, np.ones_like(eta))

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        return families.Gaussian(link)


FAMILY = Gaussian
