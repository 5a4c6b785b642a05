"""Logs of p-values that stay finite, so that the strongest candidates never tie at zero."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from formsel.support.arrays import Floats, Ints

_UNDERFLOW = 1e-280
_SERIES_TERMS = 60


def log_f_tail(statistic: Floats, df: Ints, residual_df: Floats) -> Floats:
    return _log_of(special.fdtrc(df, residual_df, statistic), _far_f, statistic, df, residual_df)


def log_chi_squared_tail(statistic: Floats, df: Ints | Floats) -> Floats:
    return _log_of(special.chdtrc(df, statistic), _far_chi_squared, statistic, df)


def _log_of(p: Floats, far_tail: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    far = p < _UNDERFLOW
    if not np.count_nonzero(far):
        return np.log(p)
    log_p = np.array(np.log(np.maximum(p, _UNDERFLOW)))
    log_p[far] = far_tail(*(np.asarray(each)[far] for each in arguments))
    return log_p


def _far_f(statistic: Floats, df: Ints, residual_df: Floats) -> Floats:
    a, b = residual_df / 2, df / 2
    s = b * statistic
    lead = -a * np.log1p(s / a) - (b - 1) * np.log1p(a / s) - np.log(a) - special.betaln(a, b)
    return np.asarray(lead + _log_series(a, b, s))


def _far_chi_squared(statistic: Floats, df: Ints) -> Floats:
    b, s = df / 2, statistic / 2
    lead = (b - 1) * np.log(s) - s - special.gammaln(b)
    return np.asarray(lead + _log_series(np.full(len(s), np.inf), b, s))


def _log_series(a: Floats, b: Floats, s: Floats) -> Floats:
    """log 2F1(1, 1 - b; a + 1; -a / s), the incomplete beta function's far-tail factor.

    As `a` grows without limit it becomes the incomplete gamma function's.
    """
    k = np.arange(_SERIES_TERMS)[:, None]
    ratios = (b - 1 - k) / (s * (1 + (k + 1) / a))
    total: Floats = np.log1p(np.cumprod(ratios, axis=0).sum(axis=0))
    return total
