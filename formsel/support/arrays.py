"""Names for the array types, and the one array function that numpy lacks."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def weighted_quantile(
    values: Floats, weights: Floats, shares: ArrayLike, order: Ints | None = None
) -> Floats:
    """Always one of the values: the first at which the weights reach each share of their sum."""
    order = np.argsort(values) if order is None else order
    reached = np.cumsum(weights[order])
    wanted = np.clip(shares, 1e-12, 1 - 1e-12) * reached[-1]
    return np.asarray(values[order[np.searchsorted(reached, wanted)]])
