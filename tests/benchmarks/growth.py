"""What ten times the rows cost, in time and in peak memory beyond the table's own."""

from functools import partial

import formsel
from tests.benchmarks.assessment import assessed
from tests.benchmarks.files import written
from tests.benchmarks.internals import typed_columns
from tests.benchmarks.markdown import figure
from tests.benchmarks.memory import resident_peak, traced_peak
from tests.benchmarks.timing import best_time, run_python
from tests.benchmarks.workloads import Workload, generate, split
from tests.samples import with_outcome

FACTOR = 10
ALLOWANCE = 1.3  # the larger table no longer fits in the processor's cache
PLAIN = Workload(20_000, 20, 6, 0.5, 2.0, (5,))
SHORT = PLAIN._replace(rows=2_000)
FAMILIES = ("binomial", "poisson", "quasipoisson", "negative_binomial", "gamma")
METHODS = ("all_in", "backward", "forward", "bidirectional", "all_possible")


def growth(workload, costs, *arguments, **options):
    """`costs(frame, folder, ...)` gives seconds and bytes."""

    def run(bench):
        for seed in bench.seeds:
            sizes = workload.rows, workload.rows * FACTOR
            frames = (generate(workload._replace(rows=rows), seed) for rows in sizes)
            found = [costs(frame, bench.folder, *arguments, **options) for frame in frames]
            yield {"Rows": f"{sizes[0]:,} to {sizes[1]:,}, seed {seed}"} | grown(found)

    return run


def grown(costs):
    """Gives the cells that compare the seconds and bytes of a smaller table and a larger one."""
    seconds, peaks = zip(*costs, strict=True)
    ratios = [large / small for small, large in (seconds, peaks)]
    return {
        "Time (s)": " to ".join(map(figure, seconds)),
        "Time ratio": f"{ratios[0]:.1f}",
        "Memory (MB)": " to ".join(figure(peak / 1e6) for peak in peaks),
        "Memory ratio": f"{ratios[1]:.1f}",
        "About ten at most": "met" if max(ratios) <= FACTOR * ALLOWANCE else "MISSED",
    }


def costs_of(work):
    peak = traced_peak(work)
    return best_time(work, fewest=1)[0], peak


def reading(frame, folder, suffix):
    """polars allocates out of tracemalloc's sight, so a process is measured, less an idle one."""
    reader = "import sys, tests.benchmarks.internals as i; i.typed_columns(sys.argv[1])"
    idle = resident_peak("-c", reader, written(frame.head(), folder, suffix))
    path = written(frame, folder, suffix)
    return best_time(partial(typed_columns, path))[0], resident_peak("-c", reader, path) - idle


def auditing(frame, folder):
    return costs_of(partial(formsel.check, frame, "y"))


def selecting(frame, folder, formula, family="gaussian"):
    work = partial(formsel.select, formula, with_outcome(frame, family), family=family)
    work()  # so that compiling and imports count as neither time nor memory
    return costs_of(work)


def assessing(frame, folder, member):
    return costs_of(lambda: getattr(formsel.select("y ~ .", frame), member))


def predicting(frame, folder):
    fit = formsel.select("y ~ . | all_in()", frame.head(1_000))
    return costs_of(partial(fit.predict, frame, interval="prediction"))


def reporting(frame, folder, suffix):
    work = partial(assessed("y ~ .", frame).report, folder / f"report.{suffix}")
    work()
    return costs_of(work)


def estimating(frame, folder):
    x, y = split(frame)
    return costs_of(partial(formsel.sklearn.FormulaRegressor().fit, x, y))


def commanding(frame, folder):
    """The whole process, with its imports."""
    arguments = "-m", "formsel", "run", written(frame, folder, "csv"), "y ~ .", "--json"
    peak = resident_peak(*arguments)
    return best_time(partial(run_python, *arguments), fewest=1)[0], peak


FEATURES = {
    "csv": growth(PLAIN._replace(rows=50_000), reading, "csv"),
    "parquet": growth(PLAIN._replace(rows=50_000), reading, "parquet"),
    "excel": growth(SHORT, reading, "xlsx"),
    "audit": growth(PLAIN, auditing),
    **{method: growth(PLAIN, selecting, f"y ~ . | {method}()") for method in METHODS},
    **{family: growth(SHORT, selecting, "y ~ .", family) for family in FAMILIES},
    "pairs": growth(PLAIN._replace(rows=5_000), selecting, "y ~ .^2"),
    "wide": growth(Workload(200, 5_000, 5, 0.5, 2.0), selecting, "y ~ . | forward(max_terms=5)"),
    "levels": growth(PLAIN._replace(rows=10_000, levels=(200,)), selecting, "y ~ ."),
    **{name: growth(SHORT, assessing, name) for name in ("coefficients", "validation", "checks")},
    "predict": growth(PLAIN, predicting),
    **{suffix: growth(SHORT, reporting, suffix) for suffix in ("html", "pdf")},
    "estimator": growth(PLAIN, estimating),
    "command": growth(PLAIN._replace(rows=10_000), commanding),
}
RACES = {f"growth-{name.replace('_', '-')}": run for name, run in FEATURES.items()}
