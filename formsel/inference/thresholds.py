"""Selection thresholds: how weak each kept term could have been, and still have been chosen."""

import math
from dataclasses import replace

import numpy as np

from formsel.methods.base import Search, SubsetMethod
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.resampling.base import Resampler
from formsel.resampling.subsets import SubsetResampler
from formsel.solvers.linear import LinearFit
from formsel.support.arrays import Floats

_OUT_OF_REACH = 6.0  # standard errors above the threshold, past which it alters no range
_BISECTIONS = 5
_MARGIN = 0.03
# Up to these sizes, thresholds are found by rerunning the search, and past them by its rule.
_MOST_COLUMNS, _MOST_STEPS = 500, 1_000


def thresholds(resampler: Resampler) -> dict[int, float]:
    """Gives the threshold of each term that was free to go, as a share of its fitted size."""
    run = resampler.run
    if isinstance(run.search, ShapeSearch):
        return {term: share for term, share in run.search.thresholds.items() if run.kept[term]}
    assert isinstance(resampler, SubsetResampler)
    method, search, end = resampler.method, run.search, run.search.end
    if not method.selects:
        return {}
    leavers = run.study.space.leavers(end.terms)
    neighbours = end.add1_drop1(leavers)
    found = {
        int(term): _by_the_rule(method, search, float(deviance), int(rank))
        for term, deviance, rank in zip(leavers, *neighbours, strict=True)
        if rank < end.rank and run.kept[term]
    }
    if search.path is not None:
        return {term: min(share, search.path.shrinkage[term]) for term, share in found.items()}
    fit = run.quadratic.empty().with_terms(end.terms)
    parts = {term: fit.toggle(term).residual - fit.residual for term in found}
    noise = math.sqrt(run.model.estimates.dispersion)
    # In a full model a rival sets the bar, however high it is.
    is_full = end.terms.sum() >= run.study.space.max_terms
    doubtful = [
        term
        for term, part in parts.items()
        if is_full or np.linalg.norm(part) * (1 - found[term]) < _OUT_OF_REACH * noise
    ]
    is_small = len(run.training.spec.regressors) <= _MOST_COLUMNS
    is_small &= not run.training.spec.absorbed  # their quadratic holds no levels to search among
    is_small &= len(doubtful) * (len(search.moves) + 1) <= _MOST_STEPS
    if is_small and method.can_be_bisected(search) and not run.separating:
        searched = resampler.each(
            "Allowing for the search",
            lambda term: _by_rerunning(resampler, fit, term, parts[term], found[term]),
            doubtful,
        )
        found.update(
            (term, share)
            for term, share in zip(doubtful, searched, strict=True)
            if share is not None
        )
    return found


def _by_the_rule(method: SubsetMethod, found: Search, deviance: float, rank: int) -> float:
    """Finds where the rule would tip, beside the other terms. `deviance` is without this one."""
    from scipy import optimize

    def margin(share: float) -> float:
        without = found.end.deviance + share**2 * (deviance - found.end.deviance)
        return method.margin(found, without, rank)

    if not margin(1.0) > 0:
        return 1.0
    return 0.0 if margin(0.0) >= 0 else float(optimize.brentq(margin, 0, 1, xtol=1e-6))


def _by_rerunning(
    resampler: SubsetResampler, fit: LinearFit, term: int, part: Floats, guess: float
) -> float:
    """Shrinks the term's own part of the response and reruns the search, until it is dropped.

    This sees what the rule alone cannot: a rival that would take its place, or an early entry that
    did not depend on its final strength.
    """
    problem = fit.likelihood

    def survives(share: float) -> bool:
        factor = problem.summary.factor.copy(order="F")
        factor[:, -1] -= (1 - share) * part / problem.summary.scales[-1]
        shrunk = replace(problem, summary=replace(problem.summary, factor=factor))
        return bool(resampler.search_summary(shrunk).end.terms[term])

    above, below = min(guess * (1 + _MARGIN), 1.0), guess * (1 - _MARGIN)
    if not survives(above):
        low, high = above, 1.0
        if above == 1 or not survives(1.0):  # the stand-in disagrees with the real fit
            return guess
    elif survives(below):
        low, high = 0.0, below
    else:
        return guess
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if survives(middle) else (middle, high)
    return (low + high) / 2
