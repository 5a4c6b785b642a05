"""Whether a kept variable has a high variance inflation factor."""

from formsel.inference.collinearity import inflation
from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 120
_HIGH = 10


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    if run.kept.sum() < 2 or not run.model.estimates.has_intercept:
        return NOT_RUN
    inflated = (term for term, factor in inflation(run).items() if factor > _HIGH)
    names = [run.study.terms[term].variables[0] for term in inflated]
    return caution_if(names, names=Columns(names))
