"""Branch and bound on any `Fit`. It hands each large linear subproblem to compiled code."""

import math
from typing import NamedTuple

import numpy as np

from formsel.methods.all_possible.board import Board, Budget
from formsel.search.fit import Fit, LinearAlgebra
from formsel.search.ranking import Ranking
from formsel.search.rules import ByScore
from formsel.search.scores import Score
from formsel.search.space import Space
from formsel.search.stepwise import stepwise
from formsel.support.arrays import Ints, Mask

MOST_INTERPRETED = 10
"""Undecided terms. Up to here, the search ends sooner than numba loads."""
_TRIAL = 0.2  # of the work of an enumeration
_SHORTEST_TRIAL = 0.03


class _Node(NamedTuple):
    """All the models between `fixed` and `allowed`."""

    fixed: Mask
    allowed: Mask
    nearby: Fit
    """A warm start."""
    floor: float


def best_subsets(start: Fit, space: Space, score: Score, top: int, budget: Budget) -> Ranking:
    """`start` is any model in the space. The better it is, the more is pruned."""
    board = Board(space, score, top)
    is_large = int(np.count_nonzero(~space.forced)) > MOST_INTERPRETED
    if is_large:
        start = _swapped(start, space, score)
    board.offer(start)
    _offer_neighbours(start, board)
    root = _Node(space.forced, np.ones(len(space), dtype=bool), start, -math.inf)
    if is_large and isinstance(start, LinearAlgebra):
        from formsel.methods.all_possible import compiled

        # Bounds may take far less work than visiting every subset, or far more, so try them first.
        cost = compiled.enumeration_cost(start, space)
        if cost * (1 + _TRIAL) < budget.left:
            with budget.limited_to(max(cost * _TRIAL, _SHORTEST_TRIAL)):
                floor = _search(root, board, budget, compiles=True)
            if floor < board.bar:
                root = root._replace(floor=floor)
                floor = _search(root, board, budget, compiles=True, enumerates=True)
            return _ranking(board, floor, budget)
    return _ranking(board, _search(root, board, budget, compiles=is_large), budget)


def _ranking(board: Board, floor: float, budget: Budget) -> Ranking:
    return Ranking(board.entries, floor if floor < board.bar else math.inf, budget.spent)


def _search(
    root: _Node, board: Board, budget: Budget, *, compiles: bool, enumerates: bool = False
) -> float:
    """Gives the lowest score among the models that the budget left unexamined."""
    space, stack, unfinished = board.space, [root], math.inf
    while stack and budget.left > 0:
        node = stack.pop()
        if node.floor >= board.bar:
            continue
        fit = node.nearby.with_terms(node.allowed)
        budget.spend(fit.effort)
        board.offer(fit)
        floor, term = _bound(fit, node, board)
        if floor >= board.bar:
            continue
        if compiles and isinstance(fit, LinearAlgebra):
            from formsel.methods.all_possible import compiled

            fixed = fit.with_terms(node.fixed)
            outcome = compiled.search(fixed, node.allowed & ~node.fixed, board, budget, enumerates)
            unfinished = min(unfinished, max(outcome.floor, floor))
            stack.extend(_Node(*part, fixed, floor) for part in outcome.handed_back)
            continue
        stack.append(_Node(node.fixed, space.without(node.allowed, term), fit, floor))
        stack.append(_Node(space.including(node.fixed, term), node.allowed, fit, floor))
    return min([unfinished, *(node.floor for node in stack)])


def _bound(fit: Fit, node: _Node, board: Board) -> tuple[float, int]:
    """The lowest score of any smaller model in the node, and the strongest undecided term."""
    undecided = np.flatnonzero(node.allowed & ~node.fixed)
    held = int(node.fixed.sum())
    space = board.space
    added: Ints = np.arange(
        max(space.min_terms - held, 0), min(space.max_terms - held + 1, len(undecided))
    )
    if not len(added):
        return math.inf, -1
    bounds = fit.add1_drop1_bounds(undecided)
    # A model that keeps k of these terms lacks one of the k + 1 dearest. And it keeps every
    # direction that belongs to just one of its terms.
    deviances = np.sort(bounds.floor)[::-1][added]
    least_rank = fit.rank_with(node.fixed)
    ranks = least_rank + np.append(0, np.cumsum(np.sort(fit.rank - bounds.rank)))[added]
    floor = float(board.score(deviances * (1 - 1e-9), ranks, held + added).min())
    worth = board.score(bounds.likely, np.minimum(bounds.rank, fit.likelihood.rows - 3), held)
    return max(floor, node.floor), int(undecided[worth.argmax()])


def _offer_neighbours(fit: Fit, board: Board) -> None:
    """Offers the best models one move away, so that the runners-up start with a bar too."""
    if board.top > 1:
        moves = np.append(board.space.leavers(fit.terms), board.space.entrants(fit.terms))
        bounds = fit.add1_drop1_bounds(moves)
        scores = board.score(bounds.likely, bounds.rank, fit.terms.sum())
        for term in moves[np.argsort(scores)[: board.top]]:
            board.offer(fit.toggle(int(term)))


def _swapped(fit: Fit, space: Space, score: Score) -> Fit:
    """Improves a model by exchanging one term for another, for as long as that helps."""
    rule, tried = ByScore(score), 0
    while tried < len(leavers := space.leavers(fit.terms)):
        smaller = fit.toggle(int(leavers[tried]))
        tried += 1
        choice = rule.choose(smaller, space.entrants(smaller.terms), leavers[:0], must_move=True)
        if choice is not None and not fit.terms[choice.term]:
            other = smaller.toggle(choice.term)
            if score.of_fit(other) < score.of_fit(fit) - 1e-9 * abs(score.of_fit(fit)):
                fit, tried = other, 0
                if not space.min_terms:
                    fit, _ = stepwise(fit, space, rule, enters=True, removes=True)
    return fit
