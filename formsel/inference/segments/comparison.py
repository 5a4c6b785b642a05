"""How far, and how surely, some rows' outcome differs from that of others."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from formsel.inference.group_means import Sampling
from formsel.pipeline.run import Run
from formsel.results.variables import FEWEST_QUOTED
from formsel.support.arrays import Floats, Mask, weighted_quantile
from formsel.support.caching import cached_property

_FEWEST_UNITS = 5
_TAIL = 0.005
# What a group must differ by in order to stand out: in odds, or in standard deviations.
_LEAST_ODDS_RATIO, _LEAST_DISTANCE = 1.5, 0.25


@dataclass(frozen=True, eq=False)
class Outcomes:
    y: Floats
    """The outcome in its own units, allowing for any offset."""
    weights: Floats
    sampling: Sampling
    is_yes_no: bool

    @classmethod
    def of(cls, run: Run) -> Self:
        model, rows = run.model, run.drawn
        y, weights, offset = rows.actual, rows.batch.cases, rows.batch.offset
        if offset is not None and model.is_proportional:
            y, weights = y / np.exp(offset), weights * np.exp(offset)
        elif offset is not None and adds_offset(run):
            y = y - offset
        return cls(y, weights, Sampling.of(run, rows), model.family.predicts_probability)

    def take(self, rows: Mask) -> "Outcomes":
        return Outcomes(self.y[rows], self.weights[rows], self.sampling.take(rows), self.is_yes_no)

    def winsorised(self) -> "Outcomes":
        """A few extreme amounts would otherwise make a group of any rule that holds them."""
        low, high = weighted_quantile(self.y, self.weights, [_TAIL, 1 - _TAIL])
        return self if self.is_yes_no or low == high else replace(self, y=self.y.clip(low, high))

    @cached_property
    def centre(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def spread(self) -> float:
        return math.sqrt(np.average((self.y - self.centre) ** 2, weights=self.weights))

    def mean(self, rows: Mask) -> float:
        weights = self.weights * rows
        return float(weights @ self.y / weights.sum())

    def stands_out(self, rows: Mask, others: Mask) -> bool:
        """Tells whether the difference is large enough to matter, however sure it is."""
        own, usual = self.mean(rows), self.mean(others)
        if not self.is_yes_no:
            return abs(own - usual) >= _LEAST_DISTANCE * self.spread
        low, high = sorted([own * (1 - usual), usual * (1 - own)])
        return high >= _LEAST_ODDS_RATIO * low

    def z(self, rows: Mask, others: Mask) -> float:
        """Gives the normal score of the first rows' lead in the mean, or 0 if they are too few.

        Under skew, the groups' own variances flatter a low mean and the pooled one a high mean,
        so an amount takes the larger. A rate takes the blend that a likelihood ratio comes to.
        """
        sampling, both = self.sampling, rows | others
        units = min(sampling.units(rows), sampling.units(others))
        if units < _FEWEST_UNITS or sampling.repeats @ rows < FEWEST_QUOTED:
            return 0.0
        weights, own, usual = self.weights, self.mean(rows), self.mean(others)
        contrast = weights * (rows / (weights @ rows) - others / (weights @ others))
        terms = contrast * (self.y - np.where(rows, own, usual))
        robust = sampling.variance(terms) * units / (units - 1)
        design_effect = max(robust / max(sampling.plain_variance(terms), 1e-300), 1.0)
        noise = np.average((self.y - self.mean(both)) ** 2, weights=weights * both)
        pooled = noise * sampling.plain_variance(contrast) * design_effect
        is_plain_rate = self.is_yes_no and not sampling.clusterings
        variance = (2 * pooled + robust) / 3 if is_plain_rate else max(pooled, robust)
        t = (own - usual) / math.sqrt(variance) if variance > 0 else 0.0
        tail = max(float(special.stdtr(units - 1, -abs(t))), 1e-300)
        return math.copysign(float(special.ndtri(tail)), t)


def adds_offset(run: Run) -> bool:
    """Tells whether an offset is in the outcome's own units."""
    return run.model.family.is_least_squares and not run.model.scale.steps
