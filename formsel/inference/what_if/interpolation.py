"""Nodes from which a factor can be interpolated at any value, such as one that fills a gap.

Each piece is a polynomial through Chebyshev points (Berrut and Trefethen 2004), and is as long as
it can be while it matches the model. So jumps and bends are found, whatever function made them.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from formsel.support.arrays import Floats

_NODES = (1, 2, 4, 9, 17)
_TOLERANCE = 1e-9  # of a column's spread
_CHECKS = 64
_MOST_CELLS = 3e7  # that the search may evaluate


def pieces_of(
    function: Callable[[Floats], Floats], low: float, high: float, hints: Iterable[float], most: int
) -> tuple[Floats, ...]:
    """Gives each piece's nodes, or nothing if more than `most` are needed.

    `function` gives a row for each value. `hints` are values at which it may break.
    """
    overview = function(np.linspace(low, high, _CHECKS))
    known = np.ma.masked_invalid(overview)
    slack = np.ma.filled(_TOLERANCE * known.ptp(axis=0) + 1e-14 * abs(known).max(axis=0), 0)
    cells = 0

    def fitted(start: float, end: float) -> Floats | None:
        nonlocal cells
        choices = [_chebyshev(start, end, count) for count in _NODES]
        checks = np.linspace(start, end, _CHECKS)
        points = np.concatenate([checks, *choices])
        wanted, *known = np.split(function(points), np.cumsum([_CHECKS, *map(len, choices[:-1])]))
        cells += max(len(points) * len(slack), 10_000)
        for nodes, values in zip(choices, known, strict=True):
            found = _lagrange(nodes, checks) @ values
            if ((np.abs(found - wanted) <= slack) | np.isnan(wanted).all(axis=0)).all():
                return nodes
        return None

    pieces: list[Floats] = []
    edges = [low, *sorted({x for x in hints if low < x <= high}), np.nextafter(high, np.inf)]
    for start, beyond in pairwise(edges):
        while start < beyond:
            good, bad = start, np.nextafter(beyond, -np.inf)
            if (nodes := fitted(start, bad)) is None:
                nodes = np.array([start])
                while good < (middle := good + (bad - good) / 2) < bad:
                    if (longer := fitted(start, middle)) is None:
                        bad = middle
                    else:
                        good, nodes = middle, longer
            else:
                good = bad
            pieces.append(nodes)
            if sum(map(len, pieces)) > most or cells > _MOST_CELLS:
                return ()
            start = np.nextafter(good, np.inf)
    # The last node marks the end of the range.
    return (*pieces, np.array([high])) if pieces[-1][-1] < high else tuple(pieces)


def _chebyshev(start: float, end: float, count: int) -> Floats:
    nodes = start + (end - start) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    nodes[1:][-1:] = end
    return np.unique(nodes.clip(start, end))


def _lagrange(nodes: Floats, points: Floats) -> Floats:
    is_own = np.eye(len(nodes), dtype=bool)
    ratios = (points[:, None, None] - nodes) / np.where(is_own, 1, nodes[:, None] - nodes)
    return np.asarray(np.where(is_own, 1, ratios).prod(axis=2))
