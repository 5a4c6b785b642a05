"""Compiled enumeration of small subsets, for tables so wide that the full model bounds nothing."""

from typing import NamedTuple

import numpy as np

from formsel.methods.all_possible.jit import DROPPED, FIXED, MOST_FINDS, ScoreProduct, compiled
from formsel.support.arrays import Floats, Ints

_SAFE_PIVOT = 1e-7


class Products(NamedTuple):
    """Of unit-length columns, with each term's columns together."""

    gram: Floats
    with_y: Floats
    rss: float
    starts: Ints
    margins: Ints
    """A row per term, padded with -1."""
    room: int


@compiled
def enumerate_subsets(
    products: Products, scale: ScoreProduct, path: Ints, stride: int, bar: float, quantum: float
) -> tuple[float, Ints, Floats, Ints]:
    """Visits subsets in dictionary order from `path`, which it advances; -1 pads the path.

    The first term moves by `stride`, so that lanes share the work. Gives the work done, the finds
    with their values, and the subsets too nearly aliased for cross-products to judge.
    """
    gram, starts, room = products.gram, products.starts, products.room
    columns, terms = len(gram), len(starts) - 1
    widest = np.max(starts[1:] - starts[:-1])
    rows = np.empty((min(room * widest, columns), columns))  # of the Cholesky factor
    squares, with_y = np.empty((room + 1, columns)), np.empty((room + 1, columns))
    sums, ranks = np.empty(room + 1), np.zeros(room + 1, np.int64)
    for j in range(columns):
        squares[0, j], with_y[0, j] = gram[j, j], products.with_y[j]
    sums[0] = products.rss
    status = np.full(terms, DROPPED, np.int8)
    finds, values = np.empty((MOST_FINDS, terms), np.int8), np.empty(MOST_FINDS)
    doubts = np.empty((MOST_FINDS, terms), np.int8)
    found = doubted = depth = 0
    work = 0.0

    while path[0] < terms:
        term = path[depth]
        if term >= terms:
            path[depth] = -1
            depth -= 1
            status[path[depth]] = DROPPED
            path[depth] += 1 if depth else stride
            continue
        resuming = depth + 1 < room and path[depth + 1] >= 0
        if not resuming and (work > quantum or max(found, doubted) == MOST_FINDS):
            break
        allowed = True
        for margin in products.margins[term]:
            allowed &= margin < 0 or status[margin] == FIXED
        first, end = starts[term], starts[term + 1]
        rss, rank, safe = sums[depth], ranks[depth], True
        is_last = depth + 1 == room
        work += 14
        if allowed and is_last and end - first == 1:  # nearly every subset is one of these
            safe = squares[depth, first] > _SAFE_PIVOT
            rss -= with_y[depth, first] ** 2 / squares[depth, first]
            rank += 1
        elif allowed:
            stop = end if is_last else columns
            new_squares, new_with_y = squares[depth + 1, :stop], with_y[depth + 1, :stop]
            for j in range(first, stop):
                new_squares[j], new_with_y[j] = squares[depth, j], with_y[depth, j]
            for column in range(first, end):
                safe = new_squares[column] > _SAFE_PIVOT
                if not safe:
                    break
                root, row = np.sqrt(new_squares[column]), rows[rank, column:stop]
                for j in range(len(row)):
                    row[j] = gram[column, column + j] / root
                for earlier in range(rank):
                    other = rows[earlier, column:stop]
                    ratio = other[0] / root
                    for j in range(len(row)):
                        row[j] -= ratio * other[j]
                share = new_with_y[column] / root
                for j in range(len(row)):
                    new_squares[column + j] -= row[j] * row[j]
                    new_with_y[column + j] -= row[j] * share
                rss -= share * share
                rank += 1
                work += (len(row) + 10) * (4 + rank / 2)
        if allowed and not resuming:
            status[term] = FIXED
            value = (
                max(rss, 1e-300) * scale.by_size[depth + 1] * scale.by_rank[rank]
                + scale.offset[rank]
            )
            if not safe:
                for other_term in range(terms):
                    doubts[doubted, other_term] = status[other_term]
                doubted += 1
            elif value < bar:
                for other_term in range(terms):
                    finds[found, other_term] = status[other_term]
                values[found] = value
                found += 1
        if allowed and safe and not is_last:
            status[term] = FIXED
            depth += 1
            sums[depth], ranks[depth] = rss, rank
            if not resuming:
                path[depth] = term + 1
        else:
            status[term] = DROPPED
            path[depth] += 1 if depth else stride
    return work, finds[:found], values[:found], doubts[:doubted]
