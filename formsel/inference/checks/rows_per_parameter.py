"""Whether the model is overfitted for lack of ten rows, or events, per coefficient."""

from dataclasses import replace

from formsel.families.joint import Classes
from formsel.inference.evidence import Evidence
from formsel.pipeline.run import Run
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 110
_MOST_IF_SHRUNK = 3  # a penalty already guards against the rest
_FEWEST, _ENOUGH, _OPTIMISM = 3, 10, 0.1


def check(evidence: Evidence) -> Verdict:
    run, batch = evidence.run, evidence.run.drawn.batch
    if not len(run.columns):
        return NOT_RUN
    cases, case = run.training.totals.repeats, ""
    if run.model.family.predicts_probability:
        cases, case = float(min(batch.heads @ batch.y, batch.heads @ (1 - batch.y))), "yes_no"
    if run.model.family.is_joint:  # its whole response counts, and not only the side that is shown
        cases, case = _informative(run), "yes_no"
    df = run.term_df.copy()
    shrunk = run.model.spec.penalised_terms
    df[shrunk] = df[shrunk].clip(max=_MOST_IF_SHRUNK)
    each = cases / max(float(df.sum()), 1.0)
    optimism = run.fitted.r2 - evidence.accuracy.get("model_scale_r2", -1.0)
    return caution_if(each < _FEWEST or (each < _ENOUGH and optimism > _OPTIMISM), case, each=each)


def _informative(run: Run) -> float:
    """Counts the events, or else the rows outside the commonest class."""
    family, responses = run.model.family, run.drawn.batch.responses
    if not isinstance(family, Classes):
        return run.fitted.likelihood.rows
    totals = family.totals(replace(responses, weights=run.drawn.batch.heads))
    return float(totals.sum() - totals.max())
