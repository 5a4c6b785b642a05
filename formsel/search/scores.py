"""The scores by which models are compared. Inside the search, lower is always better."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from formsel.errors import FitError
from formsel.search.fit import Fit, Likelihood
from formsel.support.arrays import Floats, Ints

_HIGHER_IS_BETTER = ("r2", "adj_r2")
_LINEAR_IN_DEVIANCE = ("cp", *_HIGHER_IS_BETTER)


@dataclass(frozen=True)
class Score:
    """Every score rises with the deviance and, at a given size, with the rank."""

    name: str
    likelihood: Likelihood
    candidates: int
    full_dispersion: float = 1.0
    """The yardstick of Mallows's Cp."""

    @classmethod
    def of(cls, name: str, fit: Fit) -> Self:
        likelihood, candidates = fit.likelihood, len(fit.terms)
        if name != "cp" or not likelihood.estimates_dispersion:
            return cls(name, likelihood, candidates)
        full = fit.with_terms(np.ones(candidates, dtype=bool))
        if full.rank >= likelihood.rows:
            raise FitError(
                'score="cp" needs the error variance of the model with every candidate, and there '
                'are too few rows to fit that model. Use score="bic" or "ebic".'
            )
        return cls(name, likelihood, candidates, full.deviance / (likelihood.rows - full.rank))

    def __call__(self, deviance: ArrayLike, rank: ArrayLike, size: ArrayLike) -> Floats:
        """`size` counts terms. A model with no residual degree of freedom scores infinity."""
        rank = np.asarray(rank, dtype=float)
        with np.errstate(divide="ignore", invalid="ignore"):
            value = self._value(np.asarray(deviance, dtype=float), rank, np.asarray(size))
        return np.where(rank < self.likelihood.rows, value, np.inf)

    def of_fit(self, fit: Fit) -> float:
        return self.of_one(fit.deviance, fit.rank, int(np.count_nonzero(fit.terms)))

    def of_one(self, deviance: float, rank: int, size: int) -> float:
        """Arithmetic on numpy's scalars is ten times quicker than on arrays of one."""
        if rank >= self.likelihood.rows:
            return math.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self._value(np.float64(deviance), rank, size))

    def shown(self, value: Floats) -> Floats:
        """Gives a score as people quote it, so that a higher R² is better."""
        return 1 - value if self.name in _HIGHER_IS_BETTER else value

    def as_product(self, sizes: Ints, ranks: Ints) -> tuple[Floats, Floats, Floats]:
        """For least squares, `rss * by_size * by_rank + offset` has the score's order."""
        origin = self(1.0, 0, 0)
        if self.name in _LINEAR_IN_DEVIANCE:
            offset = self(0.0, ranks, 0) - self(0.0, 0, 0)
            by_rank = self(self.likelihood.null_deviance, ranks, 0) - self(0.0, 0, 0)
            possible = by_rank < np.inf
            offset = np.where(possible, offset, 0)
            return np.ones(len(sizes)), (by_rank - offset) / self.likelihood.null_deviance, offset
        by_size, by_rank = (
            np.exp(np.minimum((each - origin) / self.likelihood.rows, 300))
            for each in (self(1.0, 0, sizes), self(1.0, ranks, 0))
        )
        return by_size, by_rank, np.zeros(len(ranks))

    def to_product(self, score: float) -> float:
        if self.name in _LINEAR_IN_DEVIANCE:
            return score - float(self(0.0, 0, 0))
        return math.exp(min((score - float(self(1.0, 0, 0))) / self.likelihood.rows, 700))

    def from_product(self, value: float) -> float:
        if self.name in _LINEAR_IN_DEVIANCE:
            return value + float(self(0.0, 0, 0))
        return float(self(max(value, 0), 0, 0))

    def _value(self, deviance: Any, rank: Any, size: Any) -> Any:
        likelihood, rows = self.likelihood, self.likelihood.rows
        if self.name == "cp":
            return deviance / self.full_dispersion - rows + 2 * rank
        if self.name == "r2":
            return deviance / likelihood.null_deviance
        if self.name == "adj_r2":
            null_variance = likelihood.null_deviance / (rows - likelihood.null_rank)
            return deviance / (rows - rank) / null_variance
        parameters = rank + likelihood.extra_parameters
        penalty: Floats = parameters * (2 if self.name in ("aic", "aicc") else math.log(rows))
        if self.name == "aicc":
            correction = 2 * parameters * (parameters + 1) / np.maximum(rows - parameters - 1, 0)
            penalty = penalty + correction
        elif self.name == "ebic":  # Chen and Chen (2008), with gamma = 1
            rest = self.candidates - size
            penalty = penalty - 2 * (
                np.log(self.candidates + 1) + special.betaln(size + 1, rest + 1)
            )
        return likelihood.minus_two_log(deviance) + penalty
