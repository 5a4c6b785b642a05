"""How often the defaults are right where rows repeat, lack values or carry weights."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np

import formsel
from tests.benchmarks.real_tables import LISTED, prepared
from tests.benchmarks.shapes import seeds
from tests.real_rows import SIMULATIONS


def simulations(bench):
    with ProcessPoolExecutor() as pool:
        for trial in SIMULATIONS:
            share = np.mean(list(pool.map(trial, seeds(bench), chunksize=10)))
            yield {"Simulation": trial.__name__.replace("_", " "), "Runs": f"{share:.1%}"}


def verdicts(bench):
    for entry in LISTED[LISTED["set"] == "main"].itertuples():
        x, y = prepared(entry)
        fit = formsel.select("y ~ .", x.assign(y=y))
        raised = fit.checks.check[fit.checks.status.isin(["stop", "caution"])]
        yield {"Table": entry.table, "Verdict": fit.verdict, "Raised": ", ".join(raised)}


RACES = {"real-rows-simulations": simulations, "real-rows-verdicts": verdicts}
