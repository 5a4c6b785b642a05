"""Drives the compiled searches in rounds.

A round gives each of a fixed number of lanes the same bar and the same quantum of work, and merges
what they find in lane order. So neither the number of cores nor their timing changes any result,
and Ctrl-C is seen between rounds.
"""

import heapq
import math
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from formsel.methods.all_possible.board import Board, Budget
from formsel.methods.all_possible.circuits import KnownCircuits
from formsel.methods.all_possible.descent import Tree, descend
from formsel.methods.all_possible.enumeration import enumerate_subsets, work_of
from formsel.methods.all_possible.jit import FIXED
from formsel.methods.all_possible.subproblem import Subproblem
from formsel.search.fit import LinearAlgebra
from formsel.search.space import Space
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.cores import in_parallel

_LANES = 8
_NODES_PER_LANE = 64
_WORK_PER_UNIT = 1.9e9
_FIRST_QUANTUM, _LAST_QUANTUM = 1e6, 2e7
_RELAXED_QUANTA = 5  # a node that is taken up afresh costs more to relax
_HEAD_START = 0.5  # units, in which the cheap bounds finish most searches
_NEARLY_PERFECT = 1e-4  # of the null deviance; enumeration cannot tell such fits apart
_HIGHEST_BAR = 1e150


class Unfinished(NamedTuple):
    floor: float = math.inf
    """The lowest score among the models that the budget left unexamined."""
    handed_back: tuple[tuple[Mask, Mask], ...] = ()
    """Parts that need the accurate search, each as its fixed and its allowed terms."""


def enumeration_cost(fit: LinearAlgebra, space: Space) -> float:
    """Estimates the budget that it takes to visit every subset."""
    if fit.deviance < _NEARLY_PERFECT * fit.likelihood.null_deviance:
        return math.inf
    free = ~space.forced
    room = min(space.max_terms - int(space.forced.sum()), int(free.sum()))
    widths = np.bincount(fit.remainders(free)[1], minlength=len(space))[free]
    return work_of(widths, room) / _WORK_PER_UNIT


def search(
    fixed: LinearAlgebra, undecided: Mask, board: Board, budget: Budget, enumerates: bool
) -> Unfinished:
    """Searches the models that add some of the undecided terms to the fixed ones."""
    board.offer(fixed)
    problem = Subproblem.of(fixed, undecided, board)
    budget.spend(4 * fixed.effort)
    if problem.room <= 0:
        return Unfinished()
    is_wide = fixed.rank + len(problem.owners) >= fixed.likelihood.rows
    prepared = None if is_wide or enumerates else problem.tree()
    if isinstance(prepared, tuple):
        return Unfinished(_branch_and_bound(problem, *prepared, budget))
    if prepared is None:
        return _enumerate(problem, budget)
    space, allowed = board.space, fixed.terms | undecided
    without = (fixed.terms, space.without(allowed, prepared))
    return Unfinished(handed_back=(without, (space.including(fixed.terms, prepared), allowed)))


def _bar(board: Board, rounding: float) -> float:
    bar = min(board.score.to_product(board.bar), _HIGHEST_BAR)
    return bar + abs(bar) * (1e-9 + rounding)


def _offer(
    problem: Subproblem, finds: Ints, values: Floats, rounding: float, budget: Budget
) -> None:
    """Compiled values only nominate: each model is scored again by the accurate fit."""
    for at in np.argsort(values, kind="stable"):
        model = problem.model(finds[at])
        if values[at] < _bar(problem.board, rounding) and model.tobytes() not in problem.board.seen:
            problem.board.offer(problem.fixed.with_terms(model))
            budget.spend(problem.fixed.effort)


def _statuses(nodes: list[tuple[float, int, bytes]]) -> Ints:
    """Unpacks some open nodes into a row each, which holds the status of every term."""
    packed = bytearray().join(status for _, _, status in nodes)
    return np.frombuffer(packed, np.int8).reshape(len(nodes), -1)


class _Frontier:
    """The open nodes of one branch and bound. Either of two such searches is a proof by itself."""

    def __init__(self, problem: Subproblem, tree: Tree, rounding: float, relaxes: bool) -> None:
        self.problem, self.tree, self.rounding, self.relaxes = problem, tree, rounding, relaxes
        self.spent = 0.0
        self._order = count()
        self._heap = [(-math.inf, next(self._order), bytes(len(problem.terms)))]
        self._rounds = 0

    @property
    def floor(self) -> float:
        return self._heap[0][0] if self._heap else math.inf

    def advance(self, budget: Budget) -> None:
        """Runs one round, from the lowest bounds, which narrows the gap if the budget runs out."""
        problem, heap, before = self.problem, self._heap, budget.spent
        taken = [heapq.heappop(heap) for _ in range(min(len(heap), _LANES * _NODES_PER_LANE))]
        lanes = [taken[lane::_LANES] for lane in range(min(_LANES, len(taken)))]
        batches = [_statuses(lane) for lane in lanes]
        bar = _bar(problem.board, self.rounding)
        quantum = min(_FIRST_QUANTUM * 1.5 ** min(self._rounds, 20), _LAST_QUANTUM)
        quantum *= _RELAXED_QUANTA if self.relaxes else 1
        work = partial(
            descend, self.tree, problem.scale, bar=bar, quantum=quantum, relaxes=self.relaxes
        )
        results = list(in_parallel(work, batches))
        for lane, (begun, spent, nodes, floors, finds, values) in zip(lanes, results, strict=True):
            for node in lane[begun:]:
                heapq.heappush(heap, node)
            for status, floor in zip(nodes, floors.tolist(), strict=True):
                if floor < bar:
                    node = max(floor, lane[begun - 1][0]), next(self._order), status.tobytes()
                    heapq.heappush(heap, node)
            _offer(problem, finds, values, self.rounding, budget)
            budget.spend(spent / _WORK_PER_UNIT)
        self._rounds += 1
        self.spent += budget.spent - before


def _branch_and_bound(problem: Subproblem, tree: Tree, rounding: float, budget: Budget) -> float:
    """Races the cheap bounds against the tight ones, since either can be many times faster."""
    plain, relaxed = (_Frontier(problem, tree, rounding, each) for each in (False, True))
    floor = -math.inf
    while floor < math.inf and budget.left > 0:
        # Their floors do not foretell the winner, so each gets half.
        (relaxed if relaxed.spent < plain.spent - _HEAD_START else plain).advance(budget)
        floor = max(plain.floor, relaxed.floor)
    return problem.board.score.from_product(floor) if floor < math.inf else math.inf


def _enumerate(problem: Subproblem, budget: Budget) -> Unfinished:
    problem = problem.widest_first()
    products = problem.products()
    terms = len(problem.terms)
    circuits = KnownCircuits(problem)
    paths = np.full((_LANES, problem.room), -1)
    paths[:, 0] = np.arange(_LANES)
    # Sums of squares here are differences from the largest, so their rounding is absolute.
    noise = 1e-8 * problem.fixed.deviance
    products = products._replace(rss=products.rss - noise)
    while (lanes := [path for path in paths if path[0] < terms]) and budget.left > 0:
        work = partial(
            enumerate_subsets,
            products,
            circuits.packed(),
            problem.scale,
            stride=_LANES,
            bar=_bar(problem.board, 0),
            quantum=_LAST_QUANTUM,
        )
        results = list(in_parallel(work, lanes))
        for path, (spent, finds, values, doubtful) in zip(lanes, results, strict=True):
            _offer(problem, finds, values, 0, budget)
            budget.spend(spent / _WORK_PER_UNIT)
            if doubtful >= 0:
                circuits.learn(doubtful, path[path >= 0])
                budget.spend(problem.fixed.effort)
    allowed = problem.model(np.full(terms, FIXED))
    including = problem.board.space.including
    handed_back = tuple(
        (reduce(including, problem.terms[list(each)].tolist(), problem.fixed.terms), allowed)
        for each in circuits.inexact()
    )
    return Unfinished(-math.inf if lanes else math.inf, handed_back)
