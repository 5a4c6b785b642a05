"""Whether a high variance inflation factor leaves a leading variable unclear."""

import numpy as np

from formsel.inference.collinearity import inflation
from formsel.inference.evidence import Evidence
from formsel.results.messages import Columns
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 120
_HIGH = 10


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    if run.kept.sum() < 2 or not run.model.estimates.has_intercept:
        return NOT_RUN
    inflated = (term for term, factor in inflation(run).items() if factor > _HIGH)
    # Near-copies are told as one factor, and a range that is clear has allowed for the rest.
    low, high = evidence.coefficient_intervals
    position, groups = np.cumsum(run.kept) - 1, run.near_copies.followers
    unclear = (x for x in inflated if (low * high)[run.model.printed_terms == position[x]][0] <= 0)
    names = [run.study.terms[term].variables[0] for term in unclear]
    names = [name for name in names if name in evidence.leading and name not in groups]
    return caution_if(names, names=Columns(names))
