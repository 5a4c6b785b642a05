"""The logistic loss as one compiled loop.

The system's `exp` and `log` take one number at a time. Power series let the compiler use vector
instructions, and are accurate to rounding on the short ranges that they meet here.
"""

import math

import numpy as np

from formsel.support.arrays import Floats
from formsel.support.jit import compiled

_LOG_2 = math.log(2)
_FURTHEST = 700.0  # the odds are then 1e-304, near the least of floats
_EXP = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])
_ARTANH = 1 / np.arange(31, 0, -2)


@compiled
def logistic_loss(y: Floats, eta: Floats, loss: Floats, score: Floats, curvature: Floats) -> None:
    """Fills in each row's minus log likelihood, minus its slope in `eta`, and its curvature.

    Short loops, and series split into odd and even powers, let the processor overlap its steps.
    """
    odds = curvature  # of the less likely class, until the last loop
    for row in range(len(eta)):
        size = abs(eta[row]) if abs(eta[row]) < _FURTHEST else _FURTHEST
        halvings = np.floor(size * (1 / _LOG_2) + 0.5)
        rest, odd, even = halvings * _LOG_2 - size, 0.0, 0.0
        for at in range(0, len(_EXP), 2):
            odd, even = odd * rest**2 + _EXP[at], even * rest**2 + _EXP[at + 1]
        power_of_two = np.int64(np.int64(1023 - np.int32(halvings)) << 52).view(np.float64)
        odds[row] = (odd * rest + even) * power_of_two
    for row in range(len(eta)):  # log(1 + odds) is twice the inverse tanh of this ratio
        ratio, odd, even = odds[row] / (2 + odds[row]), 0.0, 0.0
        for at in range(0, len(_ARTANH), 2):
            odd, even = odd * ratio**4 + _ARTANH[at], even * ratio**4 + _ARTANH[at + 1]
        loss[row] = 2 * ratio * (odd * ratio**2 + even)
    for row in range(len(eta)):
        likelier, is_up = 1 / (1 + odds[row]), eta[row] >= 0
        rarer, miss = odds[row] * likelier, y[row] - 1 if is_up else y[row]
        loss[row] -= miss * eta[row]
        score[row] = miss + (rarer if is_up else -rarer)
        odds[row] = rarer * likelier
