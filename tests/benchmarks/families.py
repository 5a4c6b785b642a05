"""Selection for yes/no outcomes, counts and costs."""

from functools import partial

from tests.benchmarks import answers
from tests.benchmarks.peers import selectors
from tests.benchmarks.peers.running import InR
from tests.benchmarks.peers.statsmodels_loop import LEVEL
from tests.benchmarks.races import race, selecting
from tests.samples import with_outcome


def by_bic(frame, folder, family):
    arguments = {"method": "bidirectional", "score": "bic", "family": family}
    peer = InR("step", frame, arguments)
    if family == "negative_binomial":
        # glm.nb settles theta to about four digits, and the deviance moves with it.
        peer = InR("stepAIC", frame, arguments, partial(answers.exact, tolerance=1e-4))
    yield selecting(frame, "y ~ . | bidirectional(score='bic')", peer, family=family)


def by_f_test(frame, folder, family):
    peer = InR("drop1 loop", frame, {"family": family, "level": LEVEL})
    yield selecting(frame, "y ~ . | backward()", peer, family=family)


def by_wald_test(frame, folder, family):
    peer = selectors.statsmodels_loop(frame, "backward", family)
    yield selecting(frame, "y ~ . | backward(test='wald')", peer, family=family)


def drawn(frame, folder, heats, family):
    return heats(with_outcome(frame, family), folder, family)


RACES = {
    "logistic-small": race("pima", by_bic, "binomial"),
    "logistic-50": race("logistic-50", by_bic, "binomial"),
    "logistic-wald": race("logistic-50", by_wald_test, "binomial"),
    "poisson-real": race("doctors", by_bic, "poisson"),
    "poisson-large": race("long", drawn, by_wald_test, "poisson"),
    "negative-binomial-large": race("counts", drawn, by_bic, "negative_binomial"),
    "negative-binomial-real": race("absences", by_bic, "negative_binomial"),
    "quasipoisson-small": race("small", drawn, by_f_test, "quasipoisson"),
    "quasipoisson-real": race("doctors", by_f_test, "quasipoisson"),
    "gamma-small": race("hitters", by_f_test, "gamma"),
    "gamma-large": race("medium", drawn, by_f_test, "gamma"),
}
