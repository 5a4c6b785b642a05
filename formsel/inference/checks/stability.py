"""Whether resamples choose each leading variable again."""

from formsel.inference.evidence import Evidence
from formsel.inference.stability import STABLE
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 100


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    if not run.kept.any() or not run.study.method.selects or not evidence.stability:
        return NOT_RUN
    shares = {name: evidence.stability_of(name) or 0.0 for name in evidence.leading}
    names = sorted((name for name in shares if shares[name] < STABLE), key=shares.__getitem__)
    count = len(evidence.stability.chosen)
    lowest = round(min(shares.values()) * count)
    case = "always" if lowest == count else ""
    return caution_if(names, case, names=Columns(names), lowest=str(lowest), resamples=str(count))
