"""Whether a variable's link with the response reverses once the others are held alike."""

from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Status, Verdict

RANK = 130


def check(evidence: Evidence) -> Verdict:
    if len(evidence.effects) < 2:
        return NOT_RUN
    flips = [effect.variable.name for effect in evidence.effects if effect.reverses]
    if names := [name for name in flips if name in evidence.leading]:
        return Verdict(Status.CAUTION, names=Columns(names))
    return Verdict(Status.PASS, "minor" if flips else "", names=Columns(flips))
