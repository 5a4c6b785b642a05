"""The best model of each size."""

from dataclasses import replace

from formsel import progress
from formsel.methods.all_possible.board import Budget
from formsel.methods.all_possible.branching import best_subsets
from formsel.search.fit import Fit
from formsel.search.ranking import Ranking
from formsel.search.rules import ByScore
from formsel.search.scores import Score
from formsel.search.space import Space

_ALL_SIZES_UP_TO = 40
_SIZES_PAST_BEST = 5


def best_of_each_size(
    start: Fit, best: Fit, space: Space, score: Score, work: float
) -> list[Ranking]:
    """With many candidates it stops a little past the best size, where the score only worsens."""
    smallest = int(space.forced.sum())
    largest = min(space.max_terms, len(space))
    if len(space) > _ALL_SIZES_UP_TO:
        largest = min(largest, int(best.terms.sum()) + _SIZES_PAST_BEST)
    rankings, fit = [], start
    with progress.task("Best of each size") as report:
        for size in range(smallest, largest + 1):
            if size == best.terms.sum():
                fit = best
            elif size > smallest:
                entrants = space.entrants(fit.terms)
                choice = ByScore(score).choose(fit, entrants, entrants[:0], must_move=True)
                fit = fit if choice is None else fit.toggle(choice.term)
            budget = Budget(max(work / (largest + 1 - size), 1e-9), lambda share: None)
            ranking = best_subsets(
                fit, replace(space, min_terms=size, max_terms=size), score, 1, budget
            )
            work -= min(budget.spent, budget.total)
            if ranking.entries:
                rankings.append(ranking)
                fit = fit.with_terms(ranking.entries[0].terms)
            report((size + 1 - smallest) / (largest + 1 - smallest))
    return rankings
