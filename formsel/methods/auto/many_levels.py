"""The evidence for a sparse factor, from its own diagonal information with all else held fixed."""

import math
from typing import NamedTuple

import numpy as np

from formsel.methods.auto.candidates import Factor
from formsel.methods.auto.evidence import Evidence, Scale
from formsel.support.arrays import Floats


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
