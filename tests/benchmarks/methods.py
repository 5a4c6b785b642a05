"""All-in, backward, forward and bidirectional selection of linear models."""

from functools import partial

import formsel
from tests.benchmarks.bench import Ratio
from tests.benchmarks.markdown import figure
from tests.benchmarks.memory import traced_peak
from tests.benchmarks.peers import selectors
from tests.benchmarks.peers.running import InR
from tests.benchmarks.peers.statsmodels_loop import LEVEL
from tests.benchmarks.races import race, selecting
from tests.benchmarks.workloads import tables


def all_in(frame, folder):
    peers = InR("lm", frame), selectors.statsmodels_loop(frame, "all_in")
    yield selecting(frame, "y ~ . | all_in()", *peers)


def by_level(frame, folder, method, *names):
    peers = [
        selectors.statsmodels_loop(frame, method)
        if name == "statsmodels"
        else InR(name, frame, {"method": method, "level": LEVEL})
        for name in names
    ]
    yield selecting(frame, f"y ~ . | {method}()", *peers)


def by_score(frame, folder, method, score, *names):
    peers = [InR(name, frame, {"method": method, "score": score}) for name in names]
    yield selecting(frame, f"y ~ . | {method}(score='{score}')", *peers)


def to_size(frame, folder, method, size):
    peer = selectors.mlxtend(frame, size, forward=method == "forward")
    yield selecting(frame, f"y ~ . | {method}(score='r2', max_terms={size})", peer)


def extra_memory(bench):
    for label, frame in tables("step-300", bench.seeds):
        size = frame.memory_usage().sum()
        extra = traced_peak(partial(formsel.select, "y ~ . | backward(score='aic')", frame))
        bench.ratios.append(Ratio(bench.race, "the table", "", size / extra))
        yield {
            "Table": label,
            "Its size (MB)": figure(size / 1e6),
            "Extra (MB)": figure(extra / 1e6),
        }


RACES = {
    "all-in-small": race("boston", all_in),
    "all-in-large": race("long", all_in),
    "backward-small": race("boston", by_level, "backward", "leaps", "olsrr", "statsmodels"),
    "backward-factors": race("hitters", by_score, "backward", "aic", "step"),
    "backward-size": race("boston", to_size, "backward", 5),
    "step-100": race("step-100", by_level, "backward", "leaps", "statsmodels"),
    "step-100-aic": race("step-100", by_score, "backward", "aic", "leaps", "step"),
    "step-300": race("step-300", by_score, "backward", "aic", "leaps"),
    "forward-small": race("boston", by_level, "forward", "leaps", "olsrr", "statsmodels"),
    "forward-large": race("step-100", by_level, "forward", "leaps"),
    "forward-size": race("medium", to_size, "forward", 6),
    "bidirectional-small": race("boston", by_level, "bidirectional", "olsrr"),
    "bidirectional-factors": race("wages", by_score, "bidirectional", "bic", "step"),
    "bidirectional-large": race("step-100", by_score, "bidirectional", "bic", "step"),
    "step-300-memory": extra_memory,
}
