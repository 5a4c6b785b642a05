"""Whether predicted rates match actual ones in each fifth of the unseen rows."""

import numpy as np

from formsel.inference.evidence import Evidence
from formsel.results.messages import Response
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if

RANK = 70
_MATERIAL = 0.02, 0.05  # the least error that matters: for a low rate, and for any


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    applies = "calibration" in run.model.family.checks and run.kept.any()
    if not applies or (groups := evidence.fifths) is None:
        return NOT_RUN
    rates, cases = np.clip(groups.predicted, 1e-6, 1 - 1e-6), groups.cases
    if (held := evidence.out_of_fold) and held.censored:  # some rows' outcomes are not known
        cases = cases * np.average(np.isin(held.actual, (0, 1)), weights=held.weights).clip(0.1)
    z = (groups.actual - rates) / np.sqrt(rates * (1 - rates) / cases)
    errors = groups.actual - groups.predicted
    # Two points matter at a low rate only if the event is rare in all the rows.
    scale = np.maximum(groups.predicted, np.average(groups.actual, weights=groups.cases))
    is_off = (np.abs(z) > 3) & (np.abs(errors) > np.clip(scale / 2, *_MATERIAL))
    worst = int(np.abs(z * is_off if is_off.any() else errors).argmax())
    pair = float(groups.actual[worst]), float(groups.predicted[worst])
    actual, predicted = (Response(rate, beside=pair) for rate in pair)
    return caution_if(is_off.any(), actual=actual, predicted=predicted)
