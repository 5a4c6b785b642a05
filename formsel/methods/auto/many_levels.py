"""The evidence for a sparse factor, from its own diagonal information with all else held fixed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formsel.methods.auto.candidates import Factor
from formsel.methods.auto.evidence import Evidence, Scale
from formsel.support.arrays import Floats, Ints

_FINER = 1.5  # times as many levels; with fewer, the two factors are nearly one


class Judged(NamedTuple):
    evidence: Evidence
    robust: float
    """The log Bayes factor that is left once uneven noise and outliers are allowed for."""
    part: Floats
    """What the levels would add to each row."""


def judged(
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


def parents_of(units: Factor, factor: Factor) -> Ints | None:
    """Gives each unit's level, if the factor groups the units, as customers do their orders."""
    if np.count_nonzero(units.sizes) < _FINER * np.count_nonzero(factor.sizes):
        return None
    parents = np.zeros(len(units.sizes), dtype=np.intp)
    parents[units.codes] = factor.codes
    return parents if (parents[units.codes] == factor.codes).all() else None


def judged_by_units(
    units: Factor, parents: Ints, variance: float, scale: Scale, weights: Floats, residuals: Floats
) -> Judged:
    """Judges a factor by the means of the units in it, whose own effects would hide it.

    `variance` is that of those effects, and `residuals` lack both factors.
    """
    used = np.flatnonzero(information := units.sums(weights))
    means, ones = units.sums(weights * residuals)[used] / information[used], np.ones(len(used))
    scale = replace(scale, df=len(used) - 1.0, dispersion=None, periods=None)
    precisions = 1 / (1 / information[used] + variance)
    found = judged(Factor(ones, parents[used]), scale, precisions, ones, means)
    return found._replace(part=found.part[np.searchsorted(used, units.codes)])


def shrunken_part(factor: Factor, variance: float, weights: Floats, residuals: Floats) -> Floats:
    effects = factor.sums(weights * residuals) / (factor.sums(weights) + 1 / variance)
    return effects[factor.codes]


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
