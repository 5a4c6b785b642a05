"""The basis of a piecewise-linear curve, and the prior that keeps it smooth."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from formsel.support.arrays import Floats

_WIDEST = 3.0  # times the median segment; a wider one counts as this wide
_POWER = 0.75  # of a segment's width, with which the spread of its rise grows


def ramps(x: Floats, knots: Sequence[float]) -> Floats:
    """Gives a column for each pair of neighbouring knots, which rises from 0 to 1 between them.

    A coefficient is therefore the curve's rise over that segment, and the curve is flat outside.
    """
    edges = np.asarray(knots)[:, None]
    rows = x - edges[:-1]
    rows /= np.diff(edges, axis=0)
    return np.asarray(rows.clip(0, 1, out=rows).T)


def rise_root(knots: tuple[float, ...], segments: tuple[int, ...], smooth: float) -> Floats:
    """Gives a root of the prior covariance of these segments' rises, which is autoregressive.

    A wide segment may rise further than a usual one, though not in proportion.
    """
    widths = [high - low for low, high in pairwise(knots)]
    usual = sorted(widths)[len(widths) // 2]
    sizes = np.array([min(max(widths[at] / usual, 1), _WIDEST) for at in segments]) ** _POWER
    return np.asarray(sizes[:, None] * _autoregressive_root(segments, smooth))


@lru_cache(maxsize=1024)
def _autoregressive_root(segments: tuple[int, ...], smooth: float) -> Floats:
    at = np.array(segments)
    return np.asarray(np.linalg.cholesky(smooth ** np.abs(at[:, None] - at)), dtype=float)


def row_products(first: Floats, second: Floats) -> Floats:
    """Gives each column of one matrix times each of the other, the second varying fastest."""
    # With each column in one piece, the product is written once and in order.
    products = np.asfortranarray(first).T[:, None, :] * np.asfortranarray(second).T[None, :, :]
    return np.asarray(products.reshape(-1, len(first)).T)
