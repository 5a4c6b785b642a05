"""Whether some values of a variable predict the response perfectly."""

from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 140


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    if "separation" not in run.model.family.checks:
        return NOT_RUN
    names = [name for term in run.fitted.separating for name in run.study.terms[term].variables]
    return caution_if(names, names=Columns(names))
