"""The cross-validated lasso. The peer's answer is glmnet's terms at the penalty that we chose."""

import formsel
from tests.benchmarks.peers.running import InR
from tests.benchmarks.races import race, selecting

FORMULA = "y ~ . | lasso()"


def cross_validated(frame, folder, family):
    penalty = formsel.select(FORMULA, frame, family=family).metrics["penalty"]
    peer = InR("cv.glmnet", frame, {"family": family, "penalty": penalty})
    yield selecting(frame, FORMULA, peer, family=family)


RACES = {
    "lasso-step-100": race("step-100", cross_validated, "gaussian"),
    "lasso-logistic-50": race("logistic-50", cross_validated, "binomial"),
    "lasso-wide": race("wide-5000", cross_validated, "gaussian"),
}
