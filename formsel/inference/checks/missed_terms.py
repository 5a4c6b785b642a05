"""Whether a classic search has missed a dropped column's shape, or an untried interaction."""

import math

import numpy as np

from formsel.data.column import Kind
from formsel.design.terms import Term
from formsel.inference.evidence import Evidence
from formsel.inference.misfit import misshapes
from formsel.methods.base import SubsetMethod
from formsel.pipeline.run import Run
from formsel.results.messages import Columns, Joined
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if
from formsel.search.significance import likelihood_ratio

RANK = 65
_LEAST_GAIN = 0.02  # of what the model leaves unexplained
_LEVEL, _MOST_TRIED = 0.002, 200


def check(evidence: Evidence) -> Verdict:
    run, method = evidence.run, evidence.run.study.method
    if not isinstance(method, SubsetMethod) or not method.selects or evidence.is_perfect:
        return NOT_RUN
    if terms := _unreached(run):
        labels, parts = Joined([term.label for term in terms]), Columns(terms[0].subjects)
        return Verdict(Status.CAUTION, "interaction", terms=labels, names=parts)
    # A kept column's own check speaks for its near-copies.
    told = {copy for name in run.model.kinds for copy in run.near_copies.group(name)}
    names = [name for name in run.study.variables if name not in told]
    names = [name for name in names if run.subsample.table[name].kind in (Kind.NUMERIC, Kind.DATE)]
    found = misshapes(run, evidence.influence.residuals, names[:500], _LEAST_GAIN)
    return caution_if(found, names=Columns([each.variable for each in found]))


def _unreached(run: Run) -> list[Term]:
    """Gives the interactions that would clearly help, but whose parts were too weak to enter."""
    space, fit = run.study.space, run.local
    blocked = [
        at
        for at in np.flatnonzero(~run.kept).tolist()
        if not run.kept[list(space.margins[at])].all()
    ]
    if not blocked or run.kept.sum() >= space.max_terms:
        return []
    alone = fit.deviance - fit.add1_drop1(np.array(blocked)).deviance
    groups, found = run.study.groups, []
    rows_each = 1 if groups is None else len(groups) / (groups.max() + 1)  # at the worst
    for at in np.array(blocked)[np.argsort(-alone, kind="stable")[:_MOST_TRIED]].tolist():
        larger = fit.with_terms(space.including(run.kept, at))
        is_large = fit.deviance - larger.deviance > _LEAST_GAIN * fit.deviance
        if is_large and fit.rank < larger.rank < fit.likelihood.rows:
            after = np.array([larger.deviance]), np.array([larger.rank])
            log_p = likelihood_ratio(fit.likelihood, (fit.deviance, fit.rank), after).log_p[0]
            if log_p / rows_each < math.log(_LEVEL / len(blocked)):
                found.append(run.study.terms[at])
    return found
