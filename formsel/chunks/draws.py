"""Random numbers that belong to a row or a value, whichever chunk it lies in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from formsel.support.arrays import Floats

DRAWN_ROWS = 100_000
"""A table with more is called long, and about so many are drawn from it."""

_GOLDEN = 0x9E3779B97F4A7C15


def uniform(keys: NDArray[Any], *seed: int) -> Floats:
    """Gives each key a draw from 0 to 1, which is the same for equal keys.

    The mixing is SplitMix64's (Steele et al. 2014).
    """
    bits = (keys + 0.0).view(np.uint64) if keys.dtype.kind == "f" else keys.astype(np.uint64)
    bits = bits * np.uint64(_GOLDEN) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return (bits >> np.uint64(11)).view(np.int64) * 2.0**-53
