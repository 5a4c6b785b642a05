"""Whether a kept column of numbers looks like a code."""

from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import Verdict, caution_if

RANK = 90


def check(evidence: Evidence) -> Verdict:
    used = evidence.run.model.spec.numeric_variables
    doubts = (each for each in evidence.run.study.doubts if each.kind == "likely code")
    names = [each.column for each in doubts if each.column in used]
    return caution_if(names, names=Columns(names))
