"""Compiled lower bounds on the score of every model below a node.

A node has the coefficients b and inverse cross-products V of its undecided columns. Take any
diagonal D with D - V positive semidefinite and any multipliers a, and let r = b - Va and
c = r + Da. Dropping a set of columns then raises the residual sum of squares by at least

    the sum over the set of c² / D,  less the rebate a'(D - V)a.

With a = 0 that is the plain sum of b² / D. The best a gives the perspective relaxation's bound.
Since every a is valid, one cheap pass from the parent's a is enough.
"""

import numpy as np

from formsel.methods.all_possible.jit import FIXED, UNDECIDED, ScoreProduct
from formsel.support.arrays import Floats, Ints
from formsel.support.jit import compiled

B, R, A, D, C = range(5)
"""The rows of a node's state. Only a search that uses `relaxation.py` keeps the last."""
_NEVER = -1e200
_RESCALINGS = 3


@compiled
def fit_diagonal(v: Floats, state: Floats, count: int) -> None:
    """Sets D afresh, large only for the columns that are entangled with others."""
    scaled, root = np.empty((count, count)), np.empty(count)
    for j in range(count):
        root[j] = np.sqrt(v[j, j])
    for remaining in range(_RESCALINGS, -1, -1):
        for i in range(count):
            for j in range(count):
                scaled[i, j] = v[i, j] / (root[i] * root[j])
        if remaining:  # even out each column's share of the largest eigenvalues
            square = scaled @ scaled
            for i in range(count):
                share = 0.0
                for j in range(count):
                    share += square[i, j] ** 2
                root[i] *= share**0.125
    largest = np.linalg.eigvalsh(scaled)[-1] * (1 + 1e-12)
    for j in range(count):
        state[D, j] = largest * root[j] ** 2


@compiled
def column_costs(state: Floats, count: int, costs: Floats) -> float:
    """Fills in what dropping each column costs at least, and gives the rebate on their sum."""
    rebate = 0.0
    for j in range(count):
        c = state[R, j] + state[D, j] * state[A, j]
        costs[j] = c * c / state[D, j]
        rebate += state[A, j] * (c - state[B, j])
    return rebate


@compiled
def tighten(v: Floats, state: Floats, count: int, price: float) -> None:
    """One pass of coordinate steps towards the best multipliers, at this price for a column."""
    for j in range(count):
        own, d = v[j, j], state[D, j]
        free = state[R, j] + own * state[A, j]
        size = min(abs(free) / own, max(np.sqrt(price * d) - abs(free), 0) / max(d - own, 1e-9 * d))
        step = np.copysign(size, free) - state[A, j]
        if step:
            state[A, j] += step
            for i in range(count):
                state[R, i] -= step * v[j, i]


@compiled
def _insert(values: Floats, count: int, value: float) -> None:
    while count and values[count - 1] > value:
        values[count] = values[count - 1]
        count -= 1
    values[count] = value


@compiled
def ceilings_under(scale: ScoreProduct, bar: float) -> tuple[Floats, Floats]:
    """The sum of squares that each number of columns must get under, and its slopes' range."""
    count = len(scale.least)
    ceilings, slopes = np.empty(count), np.empty((count, count, 2))
    for rank in range(count):
        possible = scale.least[rank] < np.inf
        ceilings[rank] = (
            (bar - scale.offset[rank]) / scale.least[rank] if possible else _NEVER * (rank + 1)
        )
        low, high = np.inf, -np.inf
        for gone in range(rank + 1):
            slopes[rank, gone, 0], slopes[rank, gone, 1] = low, high
            if gone < rank:
                slope = ceilings[rank - gone - 1] - ceilings[rank - gone]
                low, high = min(low, slope), max(high, slope)
    return ceilings, slopes


@compiled
def shortfall(
    costs: Floats, count: int, least: float, rss: float, rank: int, ceilings: Floats, slopes: Floats
) -> tuple[float, float]:
    """Gives how far under its ceiling a model below can be, and what a column is worth there.

    The first is positive if the node can be pruned. This overwrites `costs`. `least` is the node's
    own sum of squares, which rules out the models whose ceiling is lower, and `rss` has the rebate.
    Only the costs that lie within the ceilings' slopes need sorting.
    """
    low, high = slopes[rank, count, 0], slopes[rank, count, 1]
    close = 0
    for j in range(count):
        cost = costs[j]
        cheap = cost <= low
        rss += cost * cheap
        rank -= cheap
        costs[close] = cost
        close += (cost < high) & (not cheap)
    for j in range(1, close):
        _insert(costs, j, costs[j])
    lowest, gone, are_too_many = rss - ceilings[rank], 0, True
    for j in range(close):
        rss += costs[j]
        are_too_many &= ceilings[rank - j] < least
        if are_too_many or rss - ceilings[rank - j - 1] < lowest:
            lowest, gone = rss - ceilings[rank - j - 1], j + 1
    rank = max(rank - gone, 1)
    price = ceilings[rank - 1] - ceilings[rank]
    if gone:
        price = max(price, costs[gone - 1])
    if gone < close:
        price = min(price, costs[gone])
    return float(lowest), float(max(price, 0))


@compiled
def pool(costs: Floats, owners: Ints, count: int, widths: Ints, totals: Floats) -> None:
    """A term's columns go together, so each gets their mean cost."""
    totals[:] = 0
    for j in range(count):
        totals[owners[j]] += costs[j]
    for j in range(count):
        costs[j] = totals[owners[j]] / widths[owners[j]]


@compiled
def least_by_terms(
    totals: Floats, status: Ints, least: float, rss: float, fixed_rank: int, scale: ScoreProduct
) -> float:
    """The lowest value below, counting whole terms, which is what a size limit restricts."""
    fixed = undecided = 0
    for term in range(len(status)):
        fixed += status[term] == FIXED
        if status[term] == UNDECIDED:
            _insert(totals, undecided, totals[term])
            undecided += 1
    lowest = np.inf
    for kept in range(undecided, -1, -1):
        rank = fixed_rank + kept
        factor = scale.by_size[fixed + kept] * scale.by_rank[rank]
        lowest = min(lowest, max(rss, least) * factor + scale.offset[rank])
        rss += totals[undecided - kept] if kept else 0
    return float(lowest)
