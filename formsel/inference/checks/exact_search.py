"""Whether a search of all subsets finished within its budget."""

from formsel.inference.evidence import Evidence
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 160


def check(evidence: Evidence) -> Verdict:
    ranking = evidence.run.search.ranking
    return NOT_RUN if ranking is None else caution_if(not ranking.proven)
