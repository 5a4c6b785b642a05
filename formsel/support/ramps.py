"""The basis of a piecewise-linear curve, and the prior that keeps it smooth."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from formsel.support.arrays import Floats


def ramps(x: Floats, knots: Sequence[float]) -> Floats:
    """Gives a column for each pair of neighbouring knots, which rises from 0 to 1 between them.

    A coefficient is therefore the curve's rise over that segment, and the curve is flat outside.
    """
    edges = np.asarray(knots)[:, None]
    rows = x - edges[:-1]
    rows /= np.diff(edges, axis=0)
    return np.asarray(rows.clip(0, 1, out=rows).T)


@lru_cache(maxsize=1024)
def rise_root(segments: tuple[int, ...], smooth: float) -> Floats:
    """Gives a root of the prior covariance of these segments' rises, which is autoregressive."""
    at = np.array(segments)
    return np.linalg.cholesky(smooth ** np.abs(at[:, None] - at))


def row_products(first: Floats, second: Floats) -> Floats:
    """Gives each column of one matrix times each of the other, the second varying fastest."""
    products = first.T[:, None, :] * second.T[None, :, :]
    return np.asarray(products.reshape(-1, len(first)).T)
