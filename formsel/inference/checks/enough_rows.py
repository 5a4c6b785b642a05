"""Whether the findings rest on more than a handful of rows."""

import numpy as np

from formsel.inference.evidence import Evidence
from formsel.results.messages import Cases, Columns
from formsel.results.variables import FEWEST_QUOTED
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if

RANK = 5
_HANDFUL = 5


def check(evidence: Evidence) -> Verdict:
    run, batch = evidence.run, evidence.run.subsample.batch
    if not evidence.variables:
        return NOT_RUN
    if run.model.family.predicts_probability:
        differing = float(min(batch.heads @ batch.y, batch.heads @ (1 - batch.y)))
    else:
        sizes = np.bincount(np.unique(batch.y, return_inverse=True)[1], batch.heads)
        differing = float(sizes.sum() - sizes.max())
    unusual = {name: each.unusual_cases for name, each in evidence.variables.items()}
    if (fewest := min(differing, max(unusual.values()))) < _HANDFUL:
        return Verdict(Status.STOP, cases=Cases(fewest))
    if differing < FEWEST_QUOTED:
        return Verdict(Status.CAUTION, "outcome", cases=Cases(differing))
    sparse = [name for name, each in evidence.variables.items() if each.is_sparse]
    names = [name for name in sparse if name in evidence.leading]
    return caution_if(names, names=Columns(names))
