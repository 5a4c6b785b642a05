"""The evidence for a sparse factor, from its own diagonal information with all else held fixed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formsel.methods.auto.candidates import Factor
from formsel.methods.auto.evidence import Evidence, Scale
from formsel.methods.auto.posterior import Posterior
from formsel.support.arrays import Floats, Ints

_FINER = 1.5  # times as many levels; with fewer, the two factors are nearly one


class Judged(NamedTuple):
    evidence: Evidence
    robust: float
    """The log Bayes factor that is left once uneven noise and outliers are allowed for."""
    part: Floats
    """What the levels would add to each row."""


class LevelParts:
    """What each sparse factor adds to the rows, as they are judged in turn beside fixed blocks."""

    def __init__(self, posterior: Posterior, scale: Scale, repeats: Floats) -> None:
        problem = posterior.problem
        self.variances = dict(problem.absorbed)
        """The prior variance of each factor that is inside."""
        self._scale, self._weights, self._repeats = scale, problem.weights, repeats
        dense = sum(map(posterior.part, posterior.blocks))
        self._parts = problem.level_parts(problem.response - dense)
        self._residuals = posterior.residuals

    def judge(self, factor: Factor) -> Judged:
        own = self._residuals_without(factor)
        if (nested := self._units_in(factor)) is None:
            return _judged(factor, self._scale, self._weights, self._repeats, own)
        units, parents = nested
        own = own + self._parts[units]
        variance = self.variances[units]
        return _judged_by_units(units, parents, variance, self._scale, self._weights, own)

    def update(self, factor: Factor, found: Judged | None) -> None:
        """Puts a factor in as it was judged, or else takes it out."""
        self._set(factor, found.part if found else np.zeros(len(self._weights)))
        if nested := self._units_in(factor):  # they give way to it
            units = nested[0]
            scores = units.sums(self._weights * self._residuals_without(units))
            effects = scores / (units.sums(self._weights) + 1 / self.variances[units])
            self._set(units, effects[units.codes])
        if found is None:
            del self.variances[factor]
        elif not found.evidence.is_near(self.variances.get(factor, math.inf)):
            self.variances[factor] = found.evidence.variance

    def _residuals_without(self, factor: Factor) -> Floats:
        return self._residuals + self._parts.get(factor, 0)

    def _set(self, factor: Factor, part: Floats) -> None:
        self._residuals = self._residuals_without(factor) - part
        self._parts[factor] = part

    def _units_in(self, factor: Factor) -> tuple[Factor, Ints] | None:
        """Gives the finest factor inside that this one groups, and each unit's level."""
        for units in sorted(self.variances, key=lambda each: -len(each.sizes)):
            if (parents := _parents_of(units, factor)) is not None:
                return units, parents
        return None


def _judged(
    factor: Factor, scale: Scale, weights: Floats, repeats: Floats, residuals: Floats
) -> Judged:
    """`residuals` are those of the model without this factor."""
    information, score = map(factor.sums, (weights, weights * residuals))
    spectrum = scale.spectrum(information, score, float(weights @ residuals**2))
    evidence = spectrum.best()
    part = spectrum.coefficients(evidence.variance)[factor.codes]
    ends = residuals, residuals - part
    inflation = min(scale.inflations(*ends, weights, repeats, evidence.statistic))
    agreement = max(_agreement(factor, weights * residuals, np.maximum(repeats, 1)), 0)
    return Judged(
        evidence, max(spectrum.best(0.0, inflation).log_factor, agreement**2 / 2 - 1), part
    )


def _parents_of(units: Factor, factor: Factor) -> Ints | None:
    """Gives each unit's level, if the factor groups the units, as customers do their orders."""
    if np.count_nonzero(units.sizes) < _FINER * np.count_nonzero(factor.sizes):
        return None
    parents = np.zeros(len(units.sizes), dtype=np.intp)
    parents[units.codes] = factor.codes
    return parents if (parents[units.codes] == factor.codes).all() else None


def _judged_by_units(
    units: Factor, parents: Ints, variance: float, scale: Scale, weights: Floats, residuals: Floats
) -> Judged:
    """Judges a factor by the means of the units in it, whose own effects would hide it.

    `variance` is that of those effects, and `residuals` lack both factors.
    """
    used = np.flatnonzero(information := units.sums(weights))
    means, ones = units.sums(weights * residuals)[used] / information[used], np.ones(len(used))
    scale = replace(scale, df=len(used) - 1.0, dispersion=None, periods=None)
    precisions = 1 / (1 / information[used] + variance)
    found = _judged(Factor(ones, parents[used]), scale, precisions, ones, means)
    return found._replace(part=found.part[np.searchsorted(used, units.codes)])


def _agreement(factor: Factor, scores: Floats, repeats: Floats) -> float:
    """Gives a z for how far different cases of one level err in the same way.

    Unlike the sandwich, it keeps its power where each level has only a few rows.
    """
    scores = scores / (float(np.abs(scores).max()) or 1.0)
    own = scores**2 / repeats
    squares = factor.sums(own)
    products = np.sum(factor.sums(scores) ** 2 - squares)
    variance = 2 * float(squares @ squares - own @ (own / repeats))
    return float(products / math.sqrt(max(variance, 1e-12)))


def effective_df(factor: Factor, weights: Floats, variance: float) -> float:
    information = factor.sums(weights)
    return float(np.sum(information / (information + 1 / variance)))
