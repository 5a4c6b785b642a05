"""How weak each kept term could have been, all else equal, and still have been chosen."""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize

from formsel.arrays import Floats
from formsel.assessment.reruns import Reruns
from formsel.models.linear import LinearFit
from formsel.procedure.run import Run
from formsel.search.scores import Score
from formsel.search.significance import likelihood_ratio

_OUT_OF_REACH = 6.0  # standard errors above the threshold, past which it alters no range
_BISECTIONS = 5
_MARGIN = 0.03
_WORK = 4.0


def thresholds(reruns: Reruns) -> dict[int, float]:
    """For each term that the search was free to drop, a share of its fitted size."""
    run = reruns.run
    directive, end = run.study.plan.directive, run.search.end
    if directive.method == "all_in":
        return {}
    leavers = run.study.space.leavers(end.terms)
    peek = end.peek(leavers)
    found = {
        int(term): _by_the_rule(run, float(deviance), int(rank))
        for term, deviance, rank in zip(leavers, *peek, strict=True)
        if rank < end.rank and run.kept[term]
    }
    fit = run.quadratic.empty().with_terms(end.terms)
    parts = {term: fit.toggle(term).residual - fit.residual for term in found}
    noise = math.sqrt(run.model.estimates.dispersion)
    is_full = (
        end.terms.sum() >= run.study.space.max_terms
    )  # then a rival sets the bar, however high
    doubtful = [
        term
        for term, part in parts.items()
        if is_full or np.linalg.norm(part) * (1 - found[term]) < _OUT_OF_REACH * noise
    ]
    effort = reruns.search_effort * (1 if reruns.by_blocks else fit.effort / end.effort)
    if directive.score != "cv" and not run.separating and 4 * len(doubtful) * effort <= _WORK:
        searched = reruns.each(
            "Ranges",
            lambda term: _by_rerunning(reruns, fit, term, parts[term], found[term]),
            doubtful,
        )
        found.update(
            (term, share)
            for term, share in zip(doubtful, searched, strict=True)
            if share is not None
        )
    return found


def _by_the_rule(run: Run, deviance: float, rank: int) -> float:
    """Where the rule itself would tip, given the other kept terms. `deviance` is without it."""
    end, directive = run.search.end, run.study.plan.directive
    size, loss = int(end.terms.sum()), deviance - end.deviance
    score = run.search.score if directive.score != "cv" else Score.of("aic", end)

    def margin(share: float) -> float:
        without = np.array([end.deviance + share**2 * loss])
        if directive.score is not None:
            return float(min(score(without, rank, size - 1)[0] - score.of_fit(end), 1e300))
        level = min(each for each in (directive.enter, directive.stay) if each)
        tests = likelihood_ratio(
            end.likelihood, (end.deviance, end.rank), (without, np.array([rank]))
        )
        return math.log(level) - float(tests.log_p[0])

    if not margin(1.0) > 0:
        return 1.0
    return 0.0 if margin(0.0) >= 0 else float(optimize.brentq(margin, 0, 1, xtol=1e-6))


def _by_rerunning(reruns: Reruns, fit: LinearFit, term: int, part: Floats, guess: float) -> float:
    """Shrinks the term's own part of the response and reruns the search, until it is dropped.

    This sees what the rule alone cannot: a rival that would take its place, or an early entry that
    did not depend on its final strength.
    """
    problem = fit.likelihood

    def survives(share: float) -> bool:
        factor = problem.summary.factor.copy(order="F")
        factor[:, -1] -= (1 - share) * part / problem.summary.scales[-1]
        shrunk = replace(problem, summary=replace(problem.summary, factor=factor))
        return bool(reruns.search_summary(shrunk).end.terms[term])

    above, below = min(guess * (1 + _MARGIN), 1.0), guess * (1 - _MARGIN)
    if not survives(above):
        low, high = above, 1.0
        if above == 1 or not survives(
            1.0
        ):  # the least-squares stand-in disagrees with the real fit
            return guess
    elif survives(below):
        low, high = 0.0, below
    else:
        return guess
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if survives(middle) else (middle, high)
    return (low + high) / 2
