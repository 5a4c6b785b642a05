"""From a yes/no table to its HTML report, in CPU seconds, beside 0.2.0 if `--earlier` names it."""

from functools import partial

import numpy as np

from tests.benchmarks.bench import Ratio
from tests.benchmarks.files import written
from tests.benchmarks.markdown import figure
from tests.benchmarks.timing import run_python
from tests.benchmarks.workloads import Workload, generate
from tests.samples import noise, public

# A first, small report does the imports. The time of any forked processes counts.
_TIMED = """
import os, sys, formsel
small, table, report = sys.argv[1:]
formsel.select("y ~ x1", small, folds=2, resamples=2).report(report)
start = sum(os.times()[:4])
formsel.select("y ~ .", table).report(report)
print(sum(os.times()[:4]) - start)
"""


def wide(seed):
    return generate(Workload(5_000, 500, 10, 0.5, None), seed)


def separated(seed):
    scat = public("modeldata/scat")
    return scat.assign(y=1 * (scat.pop("Species") == "bobcat"))


def rare(seed):
    frame = noise(30_000, 20, seed)
    risk = 2 * frame.x1 + np.random.default_rng(seed).gumbel(size=30_000)
    return frame.assign(y=1 * (risk >= risk.nlargest(8).min()))


def timed(table, bench):
    small = noise(200, 1).assign(y=lambda frame: 1 * (frame.x1 > frame.y))
    small.to_csv(first := bench.folder / "small.csv", index=False)
    for seed in bench.seeds:
        path = written(table(seed), bench.folder, "parquet")
        run = partial(run_python, "-P", "-c", _TIMED, first, path, bench.folder / "report.html")
        row = {"formsel (s)": figure(ours := float(run()))}
        if bench.earlier is not None:
            theirs = float(run(PYTHONPATH=str(bench.earlier)))
            bench.ratios.append(Ratio(bench.race, "0.2.0", "", theirs / ours))
            row |= {"0.2.0 (s)": figure(theirs), "Times faster": figure(theirs / ours)}
        yield row


RACES = {f"report-{each.__name__}": partial(timed, each) for each in (wide, separated, rare)}
