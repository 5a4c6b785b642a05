"""Numerical derivatives of a model's mean, which has no formula once a response is transformed."""

from collections.abc import Callable

import numpy as np

from formsel.support.arrays import Floats


def nudge_for(linear: Floats) -> float:
    """Gives a step for a numerical slope, which rounding does not swallow."""
    return 1e-5 * (max(float(np.std(linear)), 0.01 * float(np.abs(linear).max())) or 1.0)


def slopes_of(mean: Callable[[Floats], Floats], linear: Floats, nudge: float) -> Floats:
    """Gives the central difference of the mean at each linear predictor."""
    return (mean(linear + nudge) - mean(linear - nudge)) / (2 * nudge)
