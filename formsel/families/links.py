"""The link functions, which join a mean to its linear predictor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from formsel.support.arrays import Floats


class Link(NamedTuple):
    """A link function, its inverse, and what follows from the choice of it."""

    linear: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    statsmodels_name: str
    is_multiplicative: bool = False
    """Whether a term multiplies the mean, so that effects are percentages."""
    is_self_concordant: bool = False
    """Whether a row's curvature changes by at most a factor e per unit of linear predictor."""
    has_response_units: bool = False
    """Whether the linear predictor's size depends on the unit of the response."""


def _probability_of_cloglog(eta: Floats) -> Floats:
    return np.asarray(-np.expm1(-np.exp(np.minimum(eta, 30))))


LINKS = {
    "identity": Link(lambda mean: mean, lambda eta: eta, "Identity", has_response_units=True),
    "logit": Link(special.logit, special.expit, "Logit", is_self_concordant=True),
    "probit": Link(special.ndtri, special.ndtr, "Probit"),
    "cloglog": Link(lambda mean: np.log(-np.log1p(-mean)), _probability_of_cloglog, "CLogLog"),
    "loglog": Link(
        lambda mean: np.log(-np.log(mean)),
        lambda eta: np.exp(-np.exp(np.minimum(eta, 30))),
        "LogLog",
        is_self_concordant=True,
    ),
    "log": Link(
        np.log,
        lambda eta: np.exp(np.minimum(eta, 700)),
        "Log",
        is_multiplicative=True,
        is_self_concordant=True,
    ),
    "inverse": Link(
        np.reciprocal,
        lambda eta: 1 / np.where(eta > 0, eta, np.nan),
        "InversePower",
        has_response_units=True,
    ),
}
