"""The best of all subsets."""

from tests.benchmarks.peers import selectors
from tests.benchmarks.peers.running import InR
from tests.benchmarks.races import race, selecting


def best(frame, folder, score, *further):
    peers = [
        InR("lmSubsets", frame, {"score": score}),
        *([InR("leaps", frame, {"method": "all_possible", "score": score})] * ("leaps" in further)),
        *([InR("olsrr", frame, {"method": "all_possible"})] * ("olsrr" in further)),
        selectors.abess(frame, score),
    ]
    yield selecting(frame, f"y ~ . | all_possible(score='{score}')", *peers)


def best_of_size(frame, folder, size):
    peers = selectors.mlxtend_exhaustive(frame, size), selectors.abess(frame, "deviance", size)
    yield selecting(frame, f"y ~ . | all_possible(score='r2', max_terms={size})", *peers)


RACES = {
    "subsets-tiny": race("swiss", best, "aic", "leaps", "olsrr"),
    "subsets-small": race("cars", best, "aic", "leaps"),
    "subsets-size": race("boston", best_of_size, 4),
    "subsets-35": race("subsets-35", best, "aic", "leaps"),
    "subsets-60-weak": race("subsets-60-weak", best, "aic"),
    "subsets-70-collinear": race("subsets-70-collinear", best, "bic"),
    "subsets-80": race("subsets-80", best, "aic"),
    "subsets-100": race("subsets-100", best, "bic"),
}
