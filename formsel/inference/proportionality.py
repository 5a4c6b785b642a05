"""Score tests of whether each term's effect is the same at every time, or at every threshold."""

from typing import NamedTuple

import numpy as np
from scipy import special

from formsel.inference.evidence import Evidence
from formsel.pipeline.run import Run
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Status, Verdict
from formsel.solvers.joint.estimates import JointEstimates

_LEVEL = 0.01  # over all the terms
_MATERIAL = 0.1  # of a term's own statistic; its effect at the ends is then half as much again


class Departure(NamedTuple):
    term: int
    """Its position in the model."""
    statistic: float
    df: int
    strength: float
    """The Wald statistic of the term itself."""


def verdict(evidence: Evidence) -> Verdict:
    """Among many rows every departure is clear, so it must also be large and in a leading term."""
    run = evidence.run
    if not (found := departures(run)):
        return NOT_RUN
    names = [
        name
        for each in sorted(found, key=lambda each: -each.statistic)
        if special.chdtrc(each.df, each.statistic) < _LEVEL / len(found)
        and each.statistic - each.df > _MATERIAL * each.strength
        for name in run.model.spec.terms[each.term].subjects
    ]
    if leading := [name for name in names if run.near_copies.leader(name) in evidence.leading]:
        return Verdict(Status.CAUTION, names=Columns(leading))
    return Verdict(Status.PASS, "minor" if names else "", names=Columns(names))


def departures(run: Run) -> list[Departure]:
    """Each term is taken as one column, its part of the linear predictor.

    For a Cox model this is the test of Grambsch and Therneau (1994), as R's `cox.zph` gives it.
    """
    estimates, spec, batch = run.model.estimates, run.model.spec, run.subsample.batch
    assert isinstance(estimates, JointEstimates)
    matrix = batch.design.matrix(run.columns)
    shifts = (matrix - estimates.centres) * estimates.slopes
    parts = shifts @ (spec.owners[:, None] == np.arange(len(spec.terms)))
    terms = np.flatnonzero(parts.std(axis=0) > 1e-9).tolist()
    if not terms:
        return []
    local = estimates.local(matrix, batch.offset, batch.responses)
    worth = _worth(run)
    gradient, information = (worth * each for each in local.departures(parts[:, terms]))
    first = estimates.family.constants + len(terms)
    inverse = np.linalg.pinv(information[:first, :first], hermitian=True)
    through = information[first:, :first] @ inverse
    scores = gradient[first:] - through @ gradient[:first]
    variances = information[first:, first:] - through @ information[:first, first:]
    found, df = [], len(scores) // len(terms)
    for at, term in enumerate(terms):
        own, place = slice(at * df, (at + 1) * df), first - len(terms) + at
        statistic = scores[own] @ np.linalg.pinv(variances[own, own], hermitian=True) @ scores[own]
        found.append(Departure(term, float(statistic), df, 1 / max(inverse[place, place], 1e-300)))
    return found


def _worth(run: Run) -> float:
    """Scales the rows' weights to what they are worth as independent cases (Kish 1965)."""
    batch = run.subsample.batch
    weights, counts = batch.repeats, batch.independent * run.subsample.chances
    return float(weights.sum() / (weights**2 @ (1 / counts)))
