"""Whether each leading term moves the hazard by the same factor at every time."""

from formsel.inference.evidence import Evidence
from formsel.inference.proportionality import verdict
from formsel.results.verdicts import NOT_RUN, Verdict

RANK = 62


def check(evidence: Evidence) -> Verdict:
    return (
        verdict(evidence) if "proportional hazards" in evidence.run.model.family.checks else NOT_RUN
    )
