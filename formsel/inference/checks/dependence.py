"""Whether the rows are independent. If not, all else has allowed for that, so this only tells."""

from formsel.inference.evidence import Evidence
from formsel.pipeline.dependence import remarks
from formsel.results.messages import Columns, Joined, Number
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if

RANK = 15
_FEWEST_UNITS = 15


def check(evidence: Evidence) -> Verdict:
    study = evidence.run.study
    if not study.options.dependence:
        return NOT_RUN
    if not (found := list(remarks(study.dependence, lambda name: Columns([name])))):
        return Verdict(Status.PASS, "named" if study.group else "none")
    assert study.dependence is not None
    return caution_if(
        0 < study.dependence.unit_count < _FEWEST_UNITS,
        found=Joined(found, " "),
        name=Columns([study.dependence.units or ""]),
        count=Number(study.dependence.unit_count),
    )
