"""Searches of all subsets that are slow or may not finish."""

from functools import partial

import formsel
from formsel.methods.all_possible.method import DEFAULT_BUDGET
from tests.benchmarks.bench import Ratio
from tests.benchmarks.markdown import figure
from tests.benchmarks.timing import best_time, run_python
from tests.benchmarks.workloads import Workload, generate
from tests.samples import public, quadratic_diabetes, with_outcome

FIRST_SEARCH = (
    "import formsel, tests.samples as s; formsel.select('y ~ . | all_possible()', s.noise(99, 20))"
)


def compiling(bench):
    work = partial(run_python, "-c", FIRST_SEARCH, NUMBA_CACHE_DIR=str(bench.folder))
    for outcome in ("compiles", "uses the cache"):
        yield _row("A new process's first search", best_time(work, fewest=1)[0], outcome)


def diabetes(bench):
    for score in ("bic", "aic"):
        yield _searched(f"y ~ . | all_possible(score='{score}')", quadratic_diabetes(), bench)


def ames(bench):
    frame = public("openintro/ames")
    for most in (5, 6):
        yield _searched(f"price ~ . | all_possible(score='bic', max_terms={most})", frame, bench)
    yield _searched("price ~ . | all_possible(score='bic', max_terms=7)", frame)
    yield _searched("log(price) ~ . | all_possible(score='bic', max_terms=8)", frame)


def families(bench):
    for seed in bench.seeds:
        frame = generate(Workload(5_000, 25, 8, 0.5, 0.3), seed)
        for family in ("binomial", "negative_binomial"):
            yield _searched("y ~ . | all_possible()", with_outcome(frame, family), family=family)


def _searched(formula, frame, bench=None, family="gaussian"):
    """With a `bench`, a proof within the default budget is a target."""
    seconds, fit = best_time(partial(formsel.select, formula, frame, family=family), fewest=1)
    proof = "proven" if fit.metrics["proven"] else f"gap {figure(fit.metrics['gap'])}"
    if bench is not None:  # a search that is not proven has spent all its budget
        ratio = DEFAULT_BUDGET / fit._run.search.ranking.work
        bench.ratios.append(
            Ratio(bench.race, "the default budget", formula.partition("| ")[2], ratio)
        )
    return _row(f"`{formula}`, {family}", seconds, f"{len(fit.kept)} terms, {proof}")


def _row(work, seconds, outcome):
    return {"Work": work, "formsel (s)": figure(seconds), "Outcome": outcome}


RACES = {
    "hard-compiling": compiling,
    "hard-diabetes": diabetes,
    "hard-ames": ames,
    "hard-families": families,
}
