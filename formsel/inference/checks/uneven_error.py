"""Heteroscedasticity: whether the residuals grow or shrink with the prediction."""

import math

import numpy as np

from formsel.inference.evidence import Evidence
from formsel.inference.residuals import Residuals
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if
from formsel.support.arrays import weighted_quantile

RANK = 150
_GROSS = 3.0  # from here, one typical miss misleads


def check(evidence: Evidence) -> Verdict:
    applies = "uneven error" in evidence.run.model.family.checks and not evidence.is_perfect
    if not applies or (ratio := _ratio(evidence.influence.residuals)) is None:
        return NOT_RUN
    if ratio <= 1 / _GROSS:
        return Verdict(Status.CAUTION, "falling", ratio=1 / ratio)
    if ratio < _GROSS and not 2 / 3 < ratio < 1.5:
        return Verdict(Status.PASS, "allowed")
    return caution_if(ratio >= _GROSS, ratio=ratio)


def _ratio(residuals: Residuals) -> float | None:
    """Gives the noise in the top third of predictions over that in the bottom third.

    It is 1 if chance could explain the difference.
    """
    linear, repeats = residuals.linear, residuals.repeats
    low, high = weighted_quantile(linear, repeats, np.array([1, 2]) / 3)
    thirds = linear <= low, (linear >= high) & (linear > low)
    if min(repeats[third].sum() for third in thirds) < 10:
        return None
    sizes = np.sqrt(residuals.variances) + 1e-12
    bottom, top = (float(np.average(sizes[third], weights=repeats[third])) for third in thirds)
    error = sizes.std() * math.sqrt(sum(1 / repeats[third].sum() for third in thirds))
    return top / bottom if abs(top - bottom) > 3 * error else 1.0
