"""Whether predicted rates match actual ones in each fifth of the unseen rows."""

import numpy as np

from formsel.inference.evidence import Evidence
from formsel.results.messages import Response
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 70


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    applies = "calibration" in run.model.family.checks and run.kept.any()
    if not applies or (groups := evidence.fifths) is None:
        return NOT_RUN
    from statsmodels.stats.proportion import proportions_ztest

    rates = np.clip(groups.predicted, 1e-6, 1 - 1e-6).tolist()
    tests = zip(groups.actual * groups.cases, groups.cases, rates, strict=True)
    z = np.array([proportions_ztest(count, n, rate, prop_var=rate)[0] for count, n, rate in tests])
    errors = groups.actual - groups.predicted
    is_off = (np.abs(z) > 3) & (np.abs(errors) > np.clip(groups.predicted / 2, 0.02, 0.05))
    worst = int(np.abs(z * is_off if is_off.any() else errors).argmax())
    pair = float(groups.actual[worst]), float(groups.predicted[worst])
    actual, predicted = (Response(rate, beside=pair) for rate in pair)
    return caution_if(is_off.any(), actual=actual, predicted=predicted)
