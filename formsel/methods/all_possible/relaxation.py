"""Chooses a node's diagonal D together with its multipliers, for the searches that are hard.

The best D makes the perspective relaxation as tight as it can be, and solves a semidefinite
program. This is coordinate ascent on that program, with a log-determinant barrier that
keeps D - V positive definite. Each step is a rank-one update of W, the inverse of D - V. The bound
of `bounds.py` is valid wherever the ascent stops.
"""

import numpy as np

from formsel.methods.all_possible.bounds import A, B, C, D, R
from formsel.support.arrays import Floats
from formsel.support.jit import compiled

_BARRIER = 0.025  # its weight, in prices of a column
_LEAST_STRENGTH = 0.01  # which keeps the D of a useless column finite
_LEAST_PIVOT, _INFLATION = 1e-6, 1.05
_ROWS = 4


@compiled
def padded(count: int) -> int:
    """Gives the side of W. Whole vectors spare the loops their remainders."""
    return (count + 7) // 8 * 8


@compiled
def _add_outer(w: Floats, count: int, vector: Floats, factor: float) -> None:
    for first in range(0, count, _ROWS):  # a loop this short is mostly overhead for a single row
        p, q, r, s = w[first], w[first + 1], w[first + 2], w[first + 3]
        a, b = factor * vector[first], factor * vector[first + 1]
        c, d = factor * vector[first + 2], factor * vector[first + 3]
        for j in range(len(vector)):
            value = vector[j]
            p[j] += a * value
            q[j] += b * value
            r[j] += c * value
            s[j] += d * value


@compiled
def _invert(v: Floats, state: Floats, count: int, w: Floats, row: Floats) -> None:
    """Sets W by the sweep operator, and the multipliers that keep c as it was."""
    pivot = 0
    while pivot < count:
        if not pivot:
            for i in range(len(w)):
                for j in range(len(w)):
                    w[i, j] = 0
            for i in range(count):
                for j in range(count):
                    w[i, j] = v[i, j]
                w[i, i] -= state[D, i]
        if w[pivot, pivot] > -_LEAST_PIVOT * state[D, pivot]:
            for j in range(count):
                state[D, j] *= _INFLATION
            pivot = 0
            continue
        inverse = 1 / w[pivot, pivot]
        for j in range(len(row)):
            row[j] = w[pivot, j]
        _add_outer(w, count, row, -inverse)
        for j in range(count):
            w[pivot, j] = w[j, pivot] = row[j] * inverse
        w[pivot, pivot] = -inverse
        pivot += 1
    for i in range(count):
        total = 0.0
        for j in range(count):
            total += w[i, j] * (state[C, j] - state[B, j])
        state[A, i] = total


@compiled
def _ascend(v: Floats, state: Floats, count: int, price: float, w: Floats, row: Floats) -> None:
    """One pass, which sets each column's D and c to their best given all the others'."""
    for j in range(count):
        slack = 1 / w[j, j]
        least, free = max(state[D, j] - slack, v[j, j]), state[C, j] - state[A, j] * slack
        strength = max(abs(free) / np.sqrt(price * least), _LEAST_STRENGTH)
        # The best D is least * t², where t + 1/t = 2 * half. One fixed-point step finds t.
        half = (1 + strength**2 + _BARRIER) / (2 * strength)
        half -= _BARRIER * (half - np.sqrt(half**2 - 1)) ** 2 / (2 * strength)
        ratio = (half + np.sqrt(half**2 - 1)) ** 2
        state[D, j], new_slack = least * ratio, least * (ratio - 1)
        state[C, j] = np.copysign(min(np.sqrt(price * state[D, j]), abs(free) * ratio), free)
        step = ((state[C, j] - free) / new_slack - state[A, j]) * slack
        for i in range(len(row)):
            row[i] = w[j, i]
        for i in range(count):
            state[A, i] += step * row[i]
        _add_outer(w, count, row, (slack / new_slack - 1) * slack)
    for i in range(count):  # afresh, so that no rounding in W reaches the bound
        total = state[B, i]
        for j in range(count):
            total -= v[i, j] * state[A, j]
        state[R, i] = total


@compiled
def entanglement(v: Floats, state: Floats, count: int, space: Floats, merits: Floats) -> None:
    """Fills in how much of the relaxation's error a decision on each column would remove.

    That is the variance which the relaxation gives its coefficient, times its D, both over its V.
    """
    step = padded(count) + 1
    for j in range(count):
        merits[j] = (space[j * step] * state[D, j] - 1) * (state[D, j] / v[j, j]) ** 2


@compiled
def relax(
    v: Floats, state: Floats, count: int, price: float, space: Floats, is_first: bool
) -> float:
    """Makes one pass at this price for a column, and gives its work. `space` keeps W."""
    side = padded(count)
    w, row = space[: side * side].reshape(side, side), space[side * side : side * (side + 1)]
    if is_first:
        _invert(v, state, count, w, row)
    _ascend(v, state, count, price, w, row)
    return (1 + is_first) * count * (100 + side * side / 7)


@compiled
def steady_price(price: float, rss: float, rank: int, count: int, ceilings: Floats) -> float:
    """Gives a positive price that does not swing from pass to pass, as that of `shortfall` does.

    It is the mean over the numbers of columns that could still win, unless a size limit binds.
    """
    fewest = rank - count
    while rank > fewest + 1 and ceilings[rank] < rss:
        rank -= 1
    mean = (ceilings[fewest] - ceilings[rank]) / (rank - fewest)
    if ceilings[fewest + count] < 0 or ceilings[fewest] < 0:
        mean = price
    return float(min(max(mean, 1e-9 * rss), 1e9 * rss))
