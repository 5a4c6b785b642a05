"""The highest prediction that the rows bear out, for a model whose factors multiply.

A row that is high in every factor gets their product, which may be many times any outcome seen.
"""

import math

import numpy as np

from formsel.methods.auto.responses import Target
from formsel.support.arrays import Floats, weighted_quantile
from formsel.support.rounding import significant

_CLOSE_FIT = 0.7  # from this R² on, the largest predictions can be trusted
_SHARES = (0.99, 0.995, 1.0)
_TOLERANCE = 4.0  # squared errors of a high row; the fit flatters its own highest rows


def ceiling_of(target: Target, means: Floats) -> float | None:
    """Gives the lowest of a few high fitted means at which stopping fits about as well."""
    y, weights = target.y, target.weights
    errors = weights * (y - means) ** 2
    top, *levels = weighted_quantile(means, target.repeats, [0.9, *_SHARES]).tolist()
    # A few huge rows hold most of the variance, and a curve can pass through them by luck.
    is_usual = means < levels[0]
    if np.ptp(means) <= 1e-9 * top or all(
        _fits_closely(y, means, each) for each in (weights, weights * is_usual)
    ):
        return None
    misfits = np.array([weights @ (y - np.minimum(means, level)) ** 2 for level in levels])
    noise = errors[means >= top].sum() / target.repeats[means >= top].sum()
    level = levels[int(np.argmax(misfits <= misfits.min() + _TOLERANCE * noise))]
    unit = 10.0 ** (math.floor(math.log10(level)) - 1)
    # It is rounded up past the slight difference between the search's fit and the final one.
    return significant(math.ceil(1.01 * level / unit) * unit, 3)


def _fits_closely(y: Floats, means: Floats, weights: Floats) -> bool:
    level = weights @ y / max(weights.sum(), 1e-300)
    return bool(weights @ (y - means) ** 2 <= (1 - _CLOSE_FIT) * (weights @ (y - level) ** 2))
