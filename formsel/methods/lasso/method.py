"""`lasso()`, which chooses whole terms by a penalty (Tibshirani 1996; Zou and Hastie 2005).

The chosen terms are then fitted with no penalty (Belloni and Chernozhukov 2013).
"""

import math
from dataclasses import dataclass
from typing import Any

from formsel.errors import FitError, counted
from formsel.methods.arguments import BadArgument, argument
from formsel.methods.base import Search, SubsetMethod
from formsel.methods.lasso.path import Path, solution_at, usual_penalties
from formsel.methods.lasso.penalty import GroupPenalty
from formsel.methods.lasso.solver import EXACT, ROUGH, Solver
from formsel.methods.lasso.tuning import Tuner
from formsel.results.messages import Message
from formsel.search.fit import Fit
from formsel.search.losses import Sample
from formsel.search.scores import Score
from formsel.search.significance import likelihood_ratio
from formsel.search.space import Space

_LEVEL = 0.5  # over all the candidates; set by simulation


def _penalty(name: str, value: Any) -> float:
    if not isinstance(value, float) or not 0 <= value < math.inf:
        raise BadArgument(
            f"{name}= is a number from 0 up, such as 0.05. Leave it out to cross-validate it."
        )
    return value


def _alpha(name: str, value: Any) -> float:
    if not isinstance(value, float) or not 0 < value <= 1:
        raise BadArgument(
            f"{name}= is the lasso's share of the penalty, above 0 and at most 1. Ridge regression "
            "(0) drops no term, so use all_in() to keep them all."
        )
    return value


@dataclass(frozen=True, kw_only=True)
class Lasso(SubsetMethod):
    penalty: float | None = argument(_penalty)
    alpha: float | None = argument(_alpha)

    name = "lasso"
    arguments = ("penalty", "alpha", "keep", "max_terms")

    @property
    def score_name(self) -> str:
        return "penalty"

    @property
    def tunes(self) -> bool:
        return self.penalty is None

    def run(self, empty: Fit, space: Space, sample: Sample | None = None) -> Search:
        assert sample is not None
        start = self._smallest(empty, space)
        prices = GroupPenalty.of(sample.standardised, space, self.alpha or 1.0)
        solver = Solver(sample.loss(prices.basis), prices, EXACT)
        penalty, tuning = self.penalty, None
        if penalty is None:
            folds = Solver(sample.fold_losses(prices.basis), prices, ROUGH)
            tuning = Tuner(folds).tuned(usual_penalties(solver))
            penalty = float(tuning.penalties[tuning.chosen])
        path = Path(sample, solver, start, solution_at(solver, penalty), tuning)
        if start.rank_with(path.kept) >= start.likelihood.rows:
            raise FitError(
                f"At a penalty of {penalty:.3g}, the lasso keeps "
                f"{counted(int(path.kept.sum()), 'term')}, which fit the "
                f"{counted(start.likelihood.rows, 'row')} exactly. Give a higher penalty=, up to "
                f"{solver.highest:.3g}, or add max_terms=."
            )
        return Search(start, start.with_terms(path.kept), Score.of("aic", start), path=path)

    def margin(self, found: Search, deviance: float, rank: int) -> float:
        """Cross-validation would lower the penalty for a term that stood out from the noise."""
        end = found.end
        if not self.tunes or end.terms.sum() >= (self.max_terms or math.inf):
            return -1.0
        test = likelihood_ratio(end.likelihood, (end.deviance, end.rank), (deviance, rank))
        return math.log(_LEVEL / len(end.terms)) - float(test.log_p)

    def work(self, found: Search, per_fit: float) -> float:
        assert found.path is not None
        return found.path.work + per_fit

    def description(self) -> Message:
        kind = Message("method.lasso.pure")
        if self.alpha not in (None, 1):
            kind = Message("method.lasso.elastic_net", alpha=f"{self.alpha:g}")
        if self.penalty is None:
            return Message("method.lasso.tuned", kind=kind)
        return Message("method.lasso.given", kind=kind, penalty=f"{self.penalty:g}")
