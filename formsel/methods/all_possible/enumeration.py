"""Compiled enumeration of every small subset, for searches in which the full model bounds little.

A subset extends its parent's Cholesky factor of the cross-products. The widest terms come first, so
that the last terms of nearly every subset are single columns, which are screened all at once.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64
from scipy.special import comb

from formsel.methods.all_possible.jit import DROPPED, FIXED, MOST_FINDS, ScoreProduct
from formsel.support.arrays import Floats, Ints
from formsel.support.jit import compiled

SAFE_PIVOT = 1e-7
_MOST_SWEPT = 600  # columns, since each depth keeps a square of them
_DEEPEST_SWEPT = 12
_COUNTLESS = 1e15  # subsets
_PER_SUBSET, _PER_LOOP, _PER_CELL = 14.0, 7.0, 0.4  # work


class Products(NamedTuple):
    """The cross-products of unit-length columns, with each term's columns together."""

    gram: Floats
    with_y: Floats
    rss: float
    starts: Ints
    margins: Ints
    """A row per term, padded with -1."""
    room: int
    swept: int
    """See `swept_depths`."""


class Circuits(NamedTuple):
    """The known reasons for a pivot to be too small, sorted by its column."""

    starts: Ints
    """Where each column's circuits begin."""
    terms: Ints
    """A row per circuit, padded with -1. These terms' earlier columns explain the column."""
    is_exact: Ints
    """If so the column is aliased. If not, the models with these terms are handed back."""


def swept_depths(columns: int, room: int) -> int:
    """Gives how many of a subset's first terms are swept out of all the later cross-products."""
    return min(max(room - 2, 0), _DEEPEST_SWEPT) if columns <= _MOST_SWEPT else 0


def work_of(widths: Ints, room: int) -> float:
    """Estimates the work of a whole enumeration, as if no term needed its margins."""
    if math.comb(len(widths), min(room, len(widths) // 2)) > _COUNTLESS:
        return math.inf
    widths = np.sort(widths)[::-1]
    terms, later = np.arange(len(widths)), np.cumsum(widths[::-1])[::-1]
    swept, total = swept_depths(int(widths.sum()), room), 0.0
    for depth in range(room):
        earlier = (depth - min(depth, swept)) * np.cumsum(widths) / (terms + 1)
        loops = widths * (3 + earlier + widths / 2)
        if depth + 1 == room:
            each = np.where(widths > 1, _PER_SUBSET + loops * _PER_LOOP, _PER_CELL)
        else:
            loops += (depth < swept) * later * (1 + widths) / 1.5
            each = 2 * _PER_SUBSET + loops * (_PER_LOOP + _PER_CELL * later)
        total += float(comb(terms, depth) @ each)
    return total


@compiled
def _circuit_of(circuits: Circuits, column: int, status: Ints) -> int:
    """Gives a known circuit of this column that lies in the model, or else -1."""
    for circuit in range(circuits.starts[column], circuits.starts[column + 1]):
        is_inside = True
        for at in range(circuits.terms.shape[1]):
            term = circuits.terms[circuit, at]
            is_inside &= term < 0 or status[term] == FIXED
        if is_inside:
            return circuit
    return -1


@compiled
def enumerate_subsets(
    products: Products,
    circuits: Circuits,
    scale: ScoreProduct,
    path: Ints,
    stride: int,
    bar: float,
    quantum: float,
) -> tuple[float, Ints, Floats, int]:
    """Visits subsets in dictionary order from `path`, which it advances; -1 pads the path.

    The first term moves by `stride`, so that lanes share the work. Gives the work done, and the
    finds with their values. It stops at a small pivot that no circuit explains, and gives its
    column, or else -1.
    """
    gram, starts, margins, room = products.gram, products.starts, products.margins, products.room
    columns, terms = len(gram), len(starts) - 1
    widest, singles = 0, 0  # from `singles` on, every term is one column and has no margin
    for term in range(terms):
        widest = max(widest, starts[term + 1] - starts[term])
        if starts[term + 1] - starts[term] != 1 or (margins.shape[1] and margins[term, 0] >= 0):
            singles = term + 1
    swept = products.swept
    complements = np.empty((swept, columns, columns))  # upper triangles
    rows = np.empty((min(room * widest, columns) + 1, columns))  # of the Cholesky factor
    squares, with_y = np.empty((room + 1, columns)), np.empty((room + 1, columns))
    sums, ranks = np.empty(room + 1), np.zeros(room + 1, np.int64)
    for j in range(columns):
        squares[0, j], with_y[0, j] = gram[j, j], products.with_y[j]
    sums[0] = products.rss
    status = np.full(terms, DROPPED, np.int8)
    finds, values = np.empty((MOST_FINDS, terms), np.int8), np.empty(MOST_FINDS)
    found = depth = 0
    work, is_screened, has_moved = 0.0, False, False

    while path[0] < terms:
        term, is_last = path[depth], depth + 1 == room
        rss, rank = sums[depth], ranks[depth]
        if is_last and singles <= term < terms and depth and not is_screened:
            factor = scale.by_size[room] * scale.by_rank[rank + 1]
            needed, hopes = rss - (bar - scale.offset[rank + 1]) / factor, 0
            # Unsigned indices cannot wrap around, which lets a loop use vector instructions.
            for j in range(uint64(starts[term]), uint64(columns)):
                square = squares[depth, j]
                hopes += (square <= SAFE_PIVOT) | (with_y[depth, j] ** 2 >= needed * square)
            work += _PER_CELL * (terms - term)
            term, is_screened = term if hopes else terms, True
        if term >= terms:
            path[depth] = -1
            depth -= 1
            status[path[depth]] = DROPPED
            path[depth] += 1 if depth else stride
            work, is_screened = work + _PER_SUBSET, False
            continue
        resuming = not is_last and path[depth + 1] >= 0
        if not resuming and has_moved and (work > quantum or found == MOST_FINDS):
            break
        has_moved = not resuming  # or a path that is costly to rebuild would never advance
        work += _PER_SUBSET
        allowed = True
        for at in range(margins.shape[1]):
            allowed &= margins[term, at] < 0 or status[margins[term, at]] == FIXED
        status[term] = FIXED
        first, end = starts[term], starts[term + 1]
        stop, base = uint64(end if is_last else columns), min(depth, swept)
        for j in range(uint64(first), stop if allowed else uint64(0)):
            squares[depth + 1, j], with_y[depth + 1, j] = squares[depth, j], with_y[depth, j]
        for column in range(first, end if allowed else first):
            if squares[depth + 1, column] <= SAFE_PIVOT:
                circuit = _circuit_of(circuits, column, status)
                work += _PER_LOOP * (1 + circuits.starts[column + 1] - circuits.starts[column])
                if circuit < 0:
                    path[depth + 1 :] = -1
                    return work, finds[:found], values[:found], column
                allowed = circuits.is_exact[circuit] != 0
                if allowed:
                    continue
                break
            inverse, after = 1 / np.sqrt(squares[depth + 1, column]), uint64(column + 1)
            share = with_y[depth + 1, column] * inverse
            if after < stop:
                for j in range(after, stop):
                    own = complements[base - 1, column, j] if base else gram[column, j]
                    rows[rank, j] = own * inverse
                for earlier in range(ranks[base], rank):
                    ratio = rows[earlier, column] * inverse
                    for j in range(after, stop):
                        rows[rank, j] -= ratio * rows[earlier, j]
                for j in range(after, stop):
                    squares[depth + 1, j] -= rows[rank, j] ** 2
                    with_y[depth + 1, j] -= rows[rank, j] * share
                work += (3 + rank - ranks[base]) * (_PER_LOOP + _PER_CELL * (stop - after))
            rss -= share * share
            rank += 1
        value = max(rss, 1e-300) * scale.by_size[depth + 1] * scale.by_rank[rank]
        if allowed and not resuming and value + scale.offset[rank] < bar:
            for other in range(terms):
                finds[found, other] = status[other]
            values[found] = value + scale.offset[rank]
            found += 1
        if is_last or not allowed:
            status[term] = DROPPED
            path[depth] += 1 if depth else stride
            continue
        for i in range(end, columns if depth < swept else end):
            for j in range(uint64(i + 1), stop):
                complements[depth, i, j] = complements[depth - 1, i, j] if depth else gram[i, j]
            for own_row in range(ranks[depth], rank):
                ratio = rows[own_row, i]
                for j in range(uint64(i + 1), stop):
                    complements[depth, i, j] -= ratio * rows[own_row, j]
            work += (1 + rank - ranks[depth]) * (_PER_LOOP + _PER_CELL * (columns - i))
        depth += 1
        sums[depth], ranks[depth] = rss, rank
        if not resuming:
            path[depth] = term + 1
    return work, finds[:found], values[:found], -1
