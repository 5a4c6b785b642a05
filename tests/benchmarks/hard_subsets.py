"""Searches of all subsets that are slow or may not finish."""

from functools import partial
from itertools import combinations

import formsel
from tests.benchmarks.markdown import figure
from tests.benchmarks.timing import best_time, run_python
from tests.benchmarks.workloads import Workload, generate
from tests.samples import public, with_outcome

FIRST_SEARCH = (
    "import formsel, tests.samples as s; formsel.select('y ~ . | all_possible()', s.noise(99, 20))"
)


def compiling(bench):
    work = partial(run_python, "-c", FIRST_SEARCH, NUMBA_CACHE_DIR=str(bench.folder))
    for outcome in ("compiles", "uses the cache"):
        yield _row("A new process's first search", best_time(work, fewest=1)[0], outcome)


def diabetes(bench):
    from sklearn.datasets import load_diabetes

    x, y = load_diabetes(return_X_y=True, as_frame=True)
    squares = {f"{name}2": x[name] ** 2 for name in x if name != "sex"}
    frame = x.assign(**squares, **{f"{a}_{b}": x[a] * x[b] for a, b in combinations(x, 2)}, y=y)
    for score in ("bic", "aic"):
        yield _searched(f"y ~ . | all_possible(score='{score}')", frame)


def ames(bench):
    yield _searched(
        "log(price) ~ . | all_possible(score='bic', max_terms=8)", public("openintro/ames")
    )


def families(bench):
    for seed in bench.seeds:
        frame = generate(Workload(5_000, 25, 8, 0.5, 0.3), seed)
        for family in ("binomial", "negative_binomial"):
            yield _searched("y ~ . | all_possible()", with_outcome(frame, family), family)


def _searched(formula, frame, family="gaussian"):
    seconds, fit = best_time(partial(formsel.select, formula, frame, family=family), fewest=1)
    proof = "proven" if fit.metrics["proven"] else f"gap {figure(fit.metrics['gap'])}"
    return _row(f"`{formula}`, {family}", seconds, f"{len(fit.kept)} terms, {proof}")


def _row(work, seconds, outcome):
    return {"Work": work, "formsel (s)": figure(seconds), "Outcome": outcome}


RACES = {
    "hard-compiling": compiling,
    "hard-diabetes": diabetes,
    "hard-ames": ames,
    "hard-families": families,
}
