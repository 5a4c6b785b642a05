"""Whether a variable's link with the response reverses once the others are held alike."""

from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Status, Verdict

RANK = 130


def check(evidence: Evidence) -> Verdict:
    if evidence.run.kept.sum() < 2:
        return NOT_RUN
    if names := [name for name in evidence.sign_flips if name in evidence.leading]:
        return Verdict(Status.CAUTION, names=Columns(names))
    return Verdict(
        Status.PASS, "minor" if evidence.sign_flips else "", names=Columns(evidence.sign_flips)
    )
