"""Whether a kept column may be the response in disguise."""

from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if

RANK = 20
_TOO_GOOD = 0.99


def check(evidence: Evidence) -> Verdict:
    if not (shares := evidence.shares.of):
        return NOT_RUN
    copies = (
        each for each in evidence.run.study.doubts if each.kind == "near-copy of the response"
    )
    if names := [each.column for each in copies if each.column in shares]:
        return Verdict(Status.CAUTION, "copy", names=Columns(names))
    is_uncanny = max(evidence.accuracy.get(name, 0) for name in ("auc", "r2")) > _TOO_GOOD
    return caution_if(is_uncanny, names=Columns([max(shares, key=shares.__getitem__)]))
