"""Wide designs and factors with many levels."""

from tests.benchmarks.peers import selectors
from tests.benchmarks.peers.running import InR
from tests.benchmarks.races import race, selecting


def pairs(frame, folder):
    peer = InR("step", frame, {"method": "bidirectional", "score": "bic", "scope": "y ~ .^2"})
    yield selecting(frame, "y ~ .^2 | bidirectional(score='bic')", peer)


def wide(frame, folder, size):
    peers = selectors.gram_schmidt(frame, size), selectors.abess(frame, "deviance", size)
    yield selecting(frame, f"y ~ . | forward(score='r2', max_terms={size})", *peers)


def among_factors(frame, folder):
    peer = InR("step", frame, {"method": "bidirectional", "score": "bic"})
    yield selecting(frame, "y ~ . | bidirectional(score='bic')", peer)


def with_all_factors(frame, folder):
    yield selecting(frame, "y ~ . | all_in()", InR("lm", frame))


RACES = {
    "pairs-real": race("boston", pairs),
    "pairs-100": race("pairs-100", pairs),
    "wide-5000": race("wide-5000", wide, 20),
    "levels-200": race("levels-200", among_factors),
    "levels-500": race("levels-500", with_all_factors),
}
