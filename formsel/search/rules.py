"""The ways to choose a stepwise move: by p-value levels, by a score, or by cross-validation."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from formsel.search.fit import Contest, Fit, Fold, Likelihood
from formsel.search.scores import Score
from formsel.search.significance import Tests, likelihood_ratio, one_step, wald_on_entry
from formsel.support.arrays import Floats, Ints

_ROUNDING = 1e-11


class Choice(NamedTuple):
    term: int
    test: tuple[float, float] | None = None
    """The statistic and log p on which it was chosen."""
    error: float | None = None
    """The cross-validated error per row after the move."""


class Standing(NamedTuple):
    """All that a score or a test needs of a model."""

    deviance: float
    rank: int
    size: int


class Rule(Protocol):
    def choose(self, fit: Fit, entrants: Ints, leavers: Ints, must_move: bool) -> Choice | None:
        """The term to flip next, if any."""

    def confirm(
        self, likelihood: Likelihood, term: int, before: Standing, after: Standing, must_move: bool
    ) -> Choice | None:
        """The removal of a linear model's weakest term, if `choose` would surely make it."""


@dataclass(frozen=True)
class ByLevels:
    enter: float | None
    stay: float | None
    enter_test: str = "lr"
    stay_test: str = "lr"

    def choose(self, fit: Fit, entrants: Ints, leavers: Ints, must_move: bool) -> Choice | None:
        if self.stay is not None and len(leavers):
            bar = _bar_to_leave(self.stay, must_move)
            # Reversed so that, of two equals, the later leaves.
            if choice := _by_test(fit, leavers[::-1], self.stay_test, bar):
                return choice
        if self.enter is not None and len(entrants):
            return _by_test(fit, entrants, self.enter_test, math.log(self.enter))
        return None

    def confirm(
        self, likelihood: Likelihood, term: int, before: Standing, after: Standing, must_move: bool
    ) -> Choice | None:
        if self.stay is None:
            return None
        test = likelihood_ratio(likelihood, before[:2], after[:2])
        bar = _bar_to_leave(self.stay, must_move)
        return _if_under(bar, -test.log_p, term, test.statistic, test.log_p)


def _bar_to_leave(stay: float, must_move: bool) -> float:
    return math.inf if must_move else -math.log(stay)


def _by_test(fit: Fit, terms: Ints, test: str, bar: float) -> Choice | None:
    """The terms are all inside the model, where the highest p wins, or all outside it."""
    leaving, here = bool(fit.terms[terms[0]]), (fit.deviance, fit.rank)

    def merits(tests: Tests) -> Floats:
        if leaving:
            return -tests.log_p
        fits = (tests.df > 0) & (fit.rank + tests.df < fit.likelihood.rows)
        return np.where(fits, tests.log_p, np.inf)

    if test == "lr":
        contest = Contest(
            lambda _, *after: merits(likelihood_ratio(fit.likelihood, here, after)), bar
        )
        deviance, rank = fit.add1_drop1(terms, contest)
        if not np.count_nonzero(rank != rank[0]):
            # Then p-values are in the deviances' order, so one test will do.
            at = _first_lowest(deviance / fit.deviance)
            one = likelihood_ratio(fit.likelihood, here, (deviance.item(at), rank.item(at)))
            return _if_under(bar, merits(one), terms[at], one.statistic, one.log_p)
        tests = likelihood_ratio(fit.likelihood, here, (deviance, rank))
    else:
        tests = (wald_on_entry if test == "wald" and not leaving else one_step)(fit, terms)
    merit = merits(tests)
    best = _first_lowest(merit)
    return _if_under(bar, merit[best], terms[best], tests.statistic[best], tests.log_p[best])


def _if_under(bar: float, merit: Any, term: int, statistic: Any, log_p: Any) -> Choice | None:
    return None if merit >= bar else Choice(int(term), (float(statistic), float(log_p)))


@dataclass(frozen=True)
class ByScore:
    score: Score

    def choose(self, fit: Fit, entrants: Ints, leavers: Ints, must_move: bool) -> Choice | None:
        terms = np.concatenate([leavers[::-1], entrants])
        if not len(terms):
            return None
        sizes = np.full(len(terms), np.count_nonzero(fit.terms) + 1)
        sizes[: len(leavers)] -= 2

        def merit(at: Ints | slice, deviance: Floats, rank: Ints) -> Floats:
            return np.where(rank == fit.rank, np.inf, self.score(deviance, rank, sizes[at]))

        bar = _bar_to_improve(self.score.of_fit(fit), must_move)
        neighbours = fit.add1_drop1(terms, Contest(merit, bar))
        # As in R, a term that others have made redundant goes first.
        if len(idle := (neighbours.rank[: len(leavers)] == fit.rank).nonzero()[0]):
            return Choice(int(terms[idle[0]]))
        scores = merit(slice(None), *neighbours)
        best = _first_lowest(scores)
        return Choice(int(terms[best])) if must_move or scores[best] < bar else None

    def confirm(
        self, likelihood: Likelihood, term: int, before: Standing, after: Standing, must_move: bool
    ) -> Choice | None:
        bar = _bar_to_improve(self.score.of_one(*before), must_move)
        return Choice(term) if self.score.of_one(*after) < bar else None


def _bar_to_improve(score: float, must_move: bool) -> float:
    return math.inf if must_move or score == math.inf else score - _ROUNDING * abs(score)


@dataclass
class ByCrossValidation:
    folds: list[Fold]

    def choose(self, fit: Fit, entrants: Ints, leavers: Ints, must_move: bool) -> Choice | None:
        terms = np.concatenate([leavers[::-1], entrants])
        if not len(terms):
            return None
        self.folds = [fold.with_terms(fit.terms) for fold in self.folds]
        rank, rows = fit.add1_drop1_bounds(terms).rank, fit.likelihood.rows
        errors = np.sum([fold.errors(terms) for fold in self.folds], axis=0)
        errors[(rank >= rows) | ((rank == fit.rank) & ~fit.terms[terms])] = np.inf
        best = _first_lowest(errors)
        current = sum(fold.error() for fold in self.folds)
        if must_move or errors[best] < current * (1 - 1e-9) - 1e-20 * fit.likelihood.null_deviance:
            return Choice(int(terms[best]), error=float(errors[best]) / rows)
        return None

    def confirm(
        self, likelihood: Likelihood, term: int, before: Standing, after: Standing, must_move: bool
    ) -> Choice | None:
        """The weakest term on these rows need not be the weakest on held-out ones."""
        return None


def _first_lowest(values: Floats) -> int:
    """Ties go by position, not by rounding noise, which changes with units."""
    lowest = values.item(values.argmin())  # argmin has a fraction of min's overhead
    return int((values <= lowest + _ROUNDING * max(abs(lowest), 1e-3)).argmax())
