"""The one loop behind backward, forward and bidirectional selection."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from formsel import progress
from formsel.search.fit import CostlyNeighbours, Fit, LinearAlgebra
from formsel.search.rules import Rule, Standing
from formsel.search.space import Space
from formsel.support.arrays import Ints

_NO_TERMS = np.array([], dtype=np.intp)


@dataclass(frozen=True)
class Move:
    term: int
    enters: bool
    deviance: float
    """After the move, as is the rank."""
    rank: int
    test: tuple[float, float] | None
    error: float | None


def stepwise(
    fit: Fit, space: Space, rule: Rule, *, enters: bool, removes: bool
) -> tuple[Fit, list[Move]]:
    moves: list[Move] = []
    entered_from: set[bytes] = set()

    # With no entries and no hierarchy, a removal changes nothing about which others are allowed.
    has_runs = isinstance(fit, LinearAlgebra) and not enters and not len(space.edges[0])
    while True:
        progress.tick()
        if has_runs:
            fit = _after_run(cast(LinearAlgebra, fit), space, rule, moves)
        choice = rule.choose(
            fit,
            space.entrants(fit.terms) if enters else _NO_TERMS,
            space.leavers(fit.terms) if removes else _NO_TERMS,
            must_move=bool(np.count_nonzero(fit.terms) > space.max_terms),
        )
        if choice is None:
            return fit, moves
        term = choice.term
        entering = not fit.terms[term]
        if entering:
            # Every cycle holds an entry, and a model's best entrant is always the same.
            if fit.terms.tobytes() in entered_from:
                return fit, moves
            entered_from.add(fit.terms.tobytes())
        fit = fit.toggle(term)
        moves.append(Move(term, entering, fit.deviance, fit.rank, choice.test, choice.error))


def _after_run(fit: LinearAlgebra, space: Space, rule: Rule, moves: list[Move]) -> Fit:
    """Adds to `moves` the next removals that are in no doubt, with no fit for each of them."""
    before = Standing(fit.deviance, fit.rank, int(np.count_nonzero(fit.terms)))
    gone = []
    for term, deviance in fit.weakest_first(space.leavers(fit.terms)):
        after = Standing(deviance, before.rank - 1, before.size - 1)
        choice = rule.confirm(fit.likelihood, term, before, after, before.size > space.max_terms)
        if choice is None:
            break
        moves.append(Move(term, False, deviance, after.rank, choice.test, choice.error))
        gone.append(term)
        before = after
    return fit.without(np.array(gone)) if gone else fit


def idle_terms(fit: Fit, space: Space) -> Ints:
    """The terms whose removal would change nothing."""
    leavers = space.leavers(fit.terms)
    return np.extract(fit.add1_drop1_bounds(leavers).rank == fit.rank, leavers)


def without_redundant(fit: Fit, space: Space) -> Fit:
    while (term := _last_idle(fit, space)) is not None:
        fit = fit.toggle(term)
    return fit


def _last_idle(fit: Fit, space: Space) -> int | None:
    if isinstance(fit, CostlyNeighbours):
        return next(filter(fit.is_idle, space.leavers(fit.terms)[::-1].tolist()), None)
    return next(reversed(idle_terms(fit, space).tolist()), None)
