"""Runs the method that a directive names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from formsel import progress
from formsel.errors import FitError, counted
from formsel.formula.directive import DEFAULT_BUDGET, Directive
from formsel.search.exact.board import Budget
from formsel.search.exact.branching import Ranking, best_subsets
from formsel.search.fit import Fit, Fold
from formsel.search.joint_entry import with_joint_entries
from formsel.search.rules import ByCrossValidation, ByLevels, ByScore, Rule
from formsel.search.scores import Score
from formsel.search.space import Space
from formsel.search.stepwise import Move, stepwise, without_redundant


@dataclass(frozen=True)
class Search:
    start: Fit
    end: Fit
    moves: list[Move]
    score: Score
    """The directive's, or AIC where it uses p-values or cross-validation."""
    ranking: Ranking | None = None
    """After `all_possible`."""


def search(empty: Fit, space: Space, directive: Directive, folds: Sequence[Fold] = ()) -> Search:
    method = directive.method
    starts_full = method in ("all_in", "backward")
    start = empty.with_terms(np.ones(len(space), dtype=bool) if starts_full else space.forced)
    if start.rank >= start.likelihood.rows:
        raise FitError(_too_few_rows(start, method, starts_full))
    if method == "all_possible" and directive.max_terms is None:
        _refuse_saturation(start)
    score = Score.of("aic" if directive.score in (None, "cv") else str(directive.score), start)
    if method == "all_in":
        return Search(start, start, [], score)
    if method == "backward":
        start = without_redundant(start, space)
    rule: Rule = (
        ByScore(score)
        if directive.score
        else ByLevels(directive.enter, directive.stay, *directive.tests)
    )
    if directive.score == "cv":
        rule = ByCrossValidation(list(folds))
    end, moves = stepwise(
        start, space, rule, enters=method != "backward", removes=method != "forward"
    )
    if directive.is_default:
        end, later = with_joint_entries(end, space, ByScore(score))
        moves.extend(later)
    if method == "all_possible":
        with progress.task("Searching all subsets") as report:
            budget = Budget(directive.budget or DEFAULT_BUDGET, report)
            ranking = best_subsets(
                without_redundant(end, space), space, score, directive.top or 1, budget
            )
        best = end.with_terms(ranking.entries[0].terms) if ranking.entries else end
        return Search(start, best, [], score, ranking)
    return Search(start, end, moves, score)


def _refuse_saturation(fit: Fit) -> None:
    if fit.rank_with(np.ones(len(fit.terms), dtype=bool)) >= fit.likelihood.rows:
        raise FitError(
            f"The candidates can fit the {counted(fit.likelihood.rows, 'row')} exactly, so the "
            "best of all subsets would be a near-perfect fit to noise. Add max_terms=, such as "
            "all_possible(max_terms=3), or use forward()."
        )


def _too_few_rows(fit: Fit, method: str, starts_full: bool) -> str:
    rows = counted(fit.likelihood.rows, "row")
    if not starts_full:
        return f"With {rows}, the terms in keep= leave nothing to estimate the error. Keep fewer."
    return (
        f"{method}() starts from the model with every candidate, and there are too few rows for "
        f"it: {counted(len(fit.terms), 'term')} fit the {rows} exactly, which leaves no degrees of "
        "freedom for a test. Use forward() or bidirectional(), or give fewer candidates."
    )
