"""`all_possible()`, which finds the best of all subsets."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from formsel import progress
from formsel.errors import FitError, counted
from formsel.methods.all_possible.board import Budget
from formsel.methods.all_possible.branching import best_subsets
from formsel.methods.all_possible.sizes import best_of_each_size
from formsel.methods.arguments import BadArgument, argument, count
from formsel.methods.base import Method, Search
from formsel.methods.scored import Scored
from formsel.search.fit import Fit
from formsel.search.losses import Sample
from formsel.search.ranking import Ranking
from formsel.search.rules import ByScore
from formsel.search.scores import Score
from formsel.search.space import Space
from formsel.search.stepwise import stepwise, without_redundant

DEFAULT_BUDGET = 60.0
_MOST_TOP = 1_000
_MOST_BISECTED = 30  # candidates


def _top(name: str, value: Any) -> int:
    if not 1 <= (models := count(name, value)) <= _MOST_TOP:
        raise BadArgument(f"{name}= is the number of models to list, from 1 to {_MOST_TOP:,}.")
    return models


def _budget(name: str, value: Any) -> float:
    if not isinstance(value, float) or not 0 < value < math.inf:
        raise BadArgument(f"{name}= is an amount of work above 0; 60 is about a minute.")
    return value


@dataclass(frozen=True, kw_only=True)
class AllPossible(Scored):
    top: int | None = argument(_top)
    budget: float | None = argument(_budget)

    name = "all_possible"
    aliases = ("best_subset",)
    arguments = ("score", "keep", "max_terms", "top", "budget")

    @classmethod
    def of(cls, **given: Any) -> Self:
        if given.get("score") == "cv":
            raise BadArgument(
                'score="cv" gives no bound to search by. Use bidirectional(score="cv").'
            )
        return super().of(**{"score": "aic", **given})

    @classmethod
    def like(cls, other: Method) -> Self:
        return cls._of_usable(dict(item for item in other.given.items() if item != ("score", "cv")))

    @property
    def _work(self) -> float:
        return self.budget or DEFAULT_BUDGET

    def run(self, empty: Fit, space: Space, sample: Sample | None = None) -> Search:
        start = self._smallest(empty, space)
        if self.max_terms is None and empty.rank_with(~empty.terms) >= empty.likelihood.rows:
            raise FitError(
                f"The candidates can fit the {counted(empty.likelihood.rows, 'row')} exactly, so "
                "the best of all subsets would be a near-perfect fit to noise. Add max_terms=, "
                "such as all_possible(max_terms=3), or use forward()."
            )
        score = Score.of(self.score_name, start)
        good, _ = stepwise(start, space, ByScore(score), enters=True, removes=True)
        with progress.task("Searching all subsets") as report:
            seed, budget = without_redundant(good, space), Budget(self._work, report)
            ranking = best_subsets(seed, space, score, self.top or 1, budget)
        best = good.with_terms(ranking.entries[0].terms) if ranking.entries else good
        return Search(start, best, score, ranking=ranking)

    def for_reruns(self) -> Self:
        return replace(self, top=None, budget=self._work / 200)

    def can_be_bisected(self, found: Search) -> bool:
        return len(found.end.terms) <= _MOST_BISECTED

    def work(self, found: Search, per_fit: float) -> float:
        assert found.ranking is not None
        return per_fit * len(found.end.terms) + min(found.ranking.work, self._work)

    def best_by_size(self, found: Search, space: Space) -> list[Ranking]:
        return best_of_each_size(found.start, found.end, space, found.score, self._work / 6)
