"""Whether a variable's link with the response reverses once the others are held alike."""

from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 130


def check(evidence: Evidence) -> Verdict:
    if evidence.run.kept.sum() < 2:
        return NOT_RUN
    return caution_if(evidence.sign_flips, names=Columns(evidence.sign_flips))
