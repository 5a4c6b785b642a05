"""What the formula's functions learn of a column's numbers, exactly, from all its chunks."""

from collections.abc import Sequence

import numpy as np

from formsel.chunks import quantiles as exact
from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Average, Extent
from formsel.support.arrays import Floats


def mean(numbers: Chunks[Floats]) -> float:
    return numbers.gather(Average.of).value


def extent(numbers: Chunks[Floats]) -> Extent:
    return numbers.gather(Extent.of)


def spread(numbers: Chunks[Floats], centre: float, lost: int = 1) -> float:
    """Gives the root mean square about the centre, which has cost `lost` degrees of freedom."""
    squares = numbers.gather(lambda values: Average.of(np.square(values - centre)))
    return float(np.sqrt(squares.total / max(squares.weight - lost, 1)))


def quantiles(numbers: Chunks[Floats], shares: Sequence[float]) -> list[float]:
    """Gives the exact quantiles, or an empty list if there are no numbers."""
    count = numbers.gather(len)
    return exact.quantiles(numbers, [(np.asarray, count)], shares)[0] if count else []
