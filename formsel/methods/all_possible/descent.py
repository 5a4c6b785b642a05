"""The compiled branch and bound, over a well-conditioned linear subproblem.

A node is the model with every undecided term. Fixing a column in deletes its row of V, and dropping
it is a rank-one update; both leave D valid. A column is deleted by moving it last.
"""

from typing import NamedTuple

import numpy as np

from formsel.methods.all_possible.bounds import (
    A,
    B,
    C,
    D,
    R,
    ceilings_under,
    column_costs,
    fit_diagonal,
    least_by_terms,
    pool,
    shortfall,
    tighten,
)
from formsel.methods.all_possible.jit import (
    DROPPED,
    FIXED,
    MOST_FINDS,
    UNDECIDED,
    ScoreProduct,
)
from formsel.methods.all_possible.relaxation import entanglement, padded, relax, steady_price
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.jit import compiled

_FEWEST_TO_TIGHTEN = 6
_FEWEST_TO_RELAX = 12
_PASSES_FROM_COLD, _PASSES_FROM_PARENT, _PASSES_FOR_FLOOR = 20, 2, 4


class Tree(NamedTuple):
    v: Floats
    b: Floats
    owners: Ints
    contains: Mask
    """Whether each term contains each term, itself included."""
    rss: float
    is_plain: bool
    """Every term is one column, and none contains another."""


@compiled
def _swap(v: Floats, state: Floats, owners: Ints, count: int, i: int, last: int) -> None:
    if i == last:
        return
    for j in range(count):
        v[i, j], v[last, j] = v[last, j], v[i, j]
    for j in range(count):
        v[j, i], v[j, last] = v[j, last], v[j, i]
    for row in range(len(state)):
        state[row, i], state[row, last] = state[row, last], state[row, i]
    owners[i], owners[last] = owners[last], owners[i]


@compiled
def _gather(v: Floats, state: Floats, owners: Ints, count: int, terms: Mask) -> int:
    """Moves these terms' columns to the end, and gives the number of other columns."""
    rest = count
    for i in range(count - 1, -1, -1):
        if terms[owners[i]]:
            rest -= 1
            _swap(v, state, owners, count, i, rest)
    return rest


@compiled
def _drop_state(v: Floats, state: Floats, last: int, new: Floats) -> float:
    """Gives the rise in the residual sum of squares."""
    b, r = state[B, last] / v[last, last], state[R, last] / v[last, last]
    rise = float(b * state[B, last])
    for j in range(last):
        new[B, j] = state[B, j] - b * v[last, j]
        new[R, j] = state[R, j] - r * v[last, j]
        new[A, j], new[D, j] = state[A, j], state[D, j]
    for j in range(last if len(state) > C else 0):
        new[C, j] = state[C, j]
    return rise


@compiled
def _drop_matrix(v: Floats, last: int, new: Floats) -> None:
    inverse = 1 / v[last, last]
    for i in range(last):
        ratio = v[last, i] * inverse
        for j in range(last):
            new[i, j] = v[i, j] - ratio * v[last, j]


@compiled
def _improve(
    v: Floats,
    state: Floats,
    count: int,
    rss: float,
    rank: int,
    price: float,
    ceilings: Floats,
    space: Floats,
    is_relaxed: bool,
    sweep: int,
) -> float:
    """Makes one pass towards a higher bound for a node, and gives its work."""
    if is_relaxed:
        price = steady_price(price, rss, rank, count, ceilings)
        return relax(v, state, count, price, space, sweep == 0)
    tighten(v, state, count, price)
    return count * (20 + count / 3)


@compiled
def descend(
    tree: Tree, scale: ScoreProduct, nodes: Ints, bar: float, quantum: float, relaxes: bool
) -> tuple[int, float, Ints, Floats, Ints, Floats]:
    """Searches below each node, depth first, until the quantum of work is used.

    Gives the number of nodes begun and the work done; the open nodes, with their lowest values;
    and the models whose value is under the bar, with those values. If it `relaxes`, a node costs
    far more, and is far likelier to be pruned.
    """
    columns, terms = len(tree.b), len(tree.contains)
    ceilings, slopes = ceilings_under(scale, bar)
    widths = np.bincount(tree.owners)
    # Each level's V is one smaller than its parent's, so they all fit in a sum of squares.
    store = np.empty((columns + 1) * (columns + 2) * (2 * columns + 3) // 6)
    levels = terms + 2
    states = np.empty((levels, C + 1 if relaxes else C, columns))
    sides = np.zeros(levels, np.int64)
    all_owners, statuses = np.empty((levels, columns), np.int64), np.empty((levels, terms), np.int8)
    starts, counts = np.zeros(levels, np.int64), np.zeros(levels, np.int64)
    sizes, ranks = np.zeros(levels, np.int64), np.zeros(levels, np.int64)
    sums = np.zeros(levels)
    costs, totals, chosen = np.empty(columns), np.empty(terms), np.empty(terms, np.bool_)
    finds, values = np.empty((MOST_FINDS, terms), np.int8), np.empty(MOST_FINDS)
    space = np.empty((padded(columns) + 1) ** 2 if relaxes else 0)
    found = begun = passes = 0
    level, work, has_branched = -1, 0.0, False

    while True:
        if level < 0:
            if begun == len(nodes) or work > quantum or found == MOST_FINDS:
                break
            level, count, rss = 0, columns, tree.rss
            state, owners, status = states[0], all_owners[0], statuses[0]
            v = store[: columns * columns].reshape(columns, columns)
            for i in range(columns):
                for j in range(columns):
                    v[i, j] = tree.v[i, j]
                state[B, i] = state[R, i] = tree.b[i]
                state[A, i], state[D, i], owners[i] = 0, 1, tree.owners[i]
                if relaxes:
                    state[C, i] = tree.b[i]
            sides[0] = columns
            sizes[0] = 0
            for term in range(terms):
                status[term] = nodes[begun, term]
                chosen[term] = status[term] == FIXED
                sizes[0] += status[term] != DROPPED
            count = _gather(v, state, owners, count, chosen)
            for term in range(terms):
                chosen[term] = status[term] == DROPPED
            rest = _gather(v, state, owners, count, chosen)
            for last in range(count - 1, rest - 1, -1):
                rss += _drop_state(v, state, last, state)
                _drop_matrix(v, last, v)
                work += last * last / 4
            counts[0], sums[0], ranks[0] = rest, rss, columns - (count - rest)
            if rest:
                fit_diagonal(v, state, rest)
            begun, passes = begun + 1, _PASSES_FROM_COLD
            work += columns**2 + rest**3 + 100 * rest**2

        count, rss, rank = counts[level], sums[level], ranks[level]
        start, side = starts[level], sides[level]
        v = store[start : start + side * side].reshape(side, side)
        state, owners, status = states[level], all_owners[level], statuses[level]
        alive = count > 0
        sweeps = int(count >= _FEWEST_TO_TIGHTEN)
        if is_relaxed := relaxes and count >= _FEWEST_TO_RELAX:
            sweeps, passes = passes, _PASSES_FROM_PARENT
        for sweep in range(sweeps + 1 if alive else 0):
            base = rss - column_costs(state, count, costs)
            work += 60 + 6 * count
            if not tree.is_plain:
                pool(costs, owners, count, widths, totals)
                alive = least_by_terms(totals, status, rss, base, rank - count, scale) < bar
                work += 10 * terms + 5 * count
            lowest, price = shortfall(costs, count, rss, base, rank, ceilings, slopes)
            alive &= lowest < 0
            if not alive or sweep == sweeps:
                break
            work += _improve(v, state, count, rss, rank, price, ceilings, space, is_relaxed, sweep)
        if not alive:
            level -= 1
            continue
        if not has_branched:  # so that a round always does more than rebuild its first node
            quantum, has_branched = quantum + 2 * work, True
        if work > quantum or found == MOST_FINDS:
            break

        for j in range(count):
            costs[j] = (state[R, j] + state[A, j] * v[j, j]) ** 2 / v[j, j]
        if is_relaxed:
            entanglement(v, state, count, space, costs)
        if not tree.is_plain:
            pool(costs, owners, count, widths, totals)
        strongest = 0
        for j in range(1, count):
            if costs[j] > costs[strongest]:
                strongest = j
        term = owners[strongest]

        # The child drops the term, with all that contain it.
        child = level + 1
        start += side * side
        starts[child], sides[child] = start, count - 1
        new_v = store[start : start + (count - 1) ** 2].reshape(count - 1, count - 1)
        new_state, new_status = states[child], statuses[child]
        rest, gone = count - 1, 1
        if tree.is_plain:
            _swap(v, state, owners, count, strongest, rest)
        else:
            gone = 0
            for other in range(terms):
                chosen[other] = tree.contains[other, term] and status[other] == UNDECIDED
                gone += chosen[other]
            rest = _gather(v, state, owners, count, chosen)
        rss += _drop_state(v, state, count - 1, new_state)
        rank -= count - rest
        if rest == count - 1:  # most children fall here, before their matrix is needed
            base = rss - column_costs(new_state, rest, costs)
            alive = shortfall(costs, rest, rss, base, rank, ceilings, slopes)[0] < 0
        if alive:
            _drop_matrix(v, count - 1, new_v)
            for last in range(count - 2, rest - 1, -1):
                rss += _drop_state(new_v, new_state, last, new_state)
                _drop_matrix(new_v, last, new_v)
            work += (count - rest) * count * count / 4
            for j in range(rest):
                all_owners[child, j] = owners[j]
            for other in range(terms):
                new_status[other] = status[other]
            for j in range(rest, count):
                new_status[owners[j]] = DROPPED
            counts[child], sums[child], ranks[child] = rest, rss, rank
            sizes[child] = sizes[level] - gone
            value = rss * scale.by_size[sizes[child]] * scale.by_rank[rank] + scale.offset[rank]
            if value < bar:
                for other in range(terms):
                    finds[found, other] = new_status[other]
                values[found] = value
                found += 1

        # This node goes on with the term, and its margins, fixed in.
        if not tree.is_plain:
            rest = _gather(v, state, owners, count, tree.contains[term])
        for j in range(rest, count):
            status[owners[j]] = FIXED
            for i in range(rest):
                state[R, i] += state[A, j] * v[j, i]
        counts[level] = rest
        if alive:
            level = child

    floors = np.empty(level + 1)
    for at in range(level + 1):
        count, side, state = counts[at], sides[at], states[at]
        v = store[starts[at] : starts[at] + side * side].reshape(side, side)
        floors[at] = -np.inf if count else np.inf
        rss, rank = sums[at], ranks[at]
        is_relaxed = relaxes and count >= _FEWEST_TO_RELAX
        for sweep in range(_PASSES_FOR_FLOOR if count else 0):
            base = rss - column_costs(state, count, costs)
            pool(costs, all_owners[at], count, widths, totals)
            lowest = least_by_terms(totals, statuses[at], rss, base, rank - count, scale)
            floors[at] = max(floors[at], lowest)
            price = shortfall(costs, count, rss, base, rank, ceilings, slopes)[1]
            work += _improve(v, state, count, rss, rank, price, ceilings, space, is_relaxed, sweep)
    return begun, work, statuses[: level + 1], floors, finds[:found], values[:found]
