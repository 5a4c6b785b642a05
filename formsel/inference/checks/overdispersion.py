"""Whether Pearson's statistic is larger than a family with a fixed dispersion allows."""

from scipy import special

from formsel.inference.evidence import Evidence
from formsel.results.verdicts import NOT_RUN, Status, Verdict, caution_if

RANK = 40


def check(evidence: Evidence) -> Verdict:
    model = evidence.run.model
    if "overdispersion" not in model.family.checks or model.event is not None:
        return NOT_RUN
    if model.family.extra_parameters:
        return Verdict(Status.PASS, "estimated")
    df = evidence.run.training.totals.repeats - evidence.run.fitted.rank
    pearson = evidence.influence.sums.pearson
    is_over = pearson > 1.25 * df and special.chdtrc(df, pearson) < 0.01
    case = "yes_no" if is_over and model.family.predicts_probability else ""
    return caution_if(is_over, case, ratio=pearson / df)
