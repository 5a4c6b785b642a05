"""Whether there are ten rows, or ten events, per coefficient (Peduzzi et al. 1996)."""

from formsel.inference.evidence import Evidence
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 110
_FEWEST = 10


def check(evidence: Evidence) -> Verdict:
    run, batch = evidence.run, evidence.run.drawn.batch
    if not len(run.columns):
        return NOT_RUN
    cases, case = run.training.totals.repeats, ""
    if run.model.family.predicts_probability:
        cases, case = float(min(batch.cases @ batch.y, batch.cases @ (1 - batch.y))), "yes_no"
    each = cases / max(float(run.term_df.sum()), 1.0)
    return caution_if(each < _FEWEST, case, each=each)
