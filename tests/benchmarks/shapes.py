"""What `auto()` finds in made-up tables, and how often its ranges hold the truth."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from tests import known_shapes
from tests.known_shapes import PARTS, VARIABLES

RUNS = 200
SIZES = ((300, 0.5), (1_000, 0.25), (1_000, 0.5), (5_000, 0.25))
FAMILIES = ("gaussian", "binomial", "poisson")


def seeds(bench, count=RUNS):
    return range(1_000 * bench.seeds[0], 1_000 * bench.seeds[0] + count)


def recovery(bench):
    trials = {
        f"Three lines of 20 exactly, {rows:,} rows": partial(
            known_shapes.has_exactly_the_lines, rows=rows
        )
        for rows in (200, 500, 5_000)
    }
    for (rows, columns), is_yes_no in product(((500, 20), (300, 300), (2_000, 300)), (False, True)):
        title = f"Noise keeps nothing, {rows:,} × {columns}{', yes/no' * is_yes_no}"
        trials[title] = partial(
            known_shapes.keeps_nothing, rows=rows, columns=columns, is_yes_no=is_yes_no
        )
    with ProcessPoolExecutor() as pool:
        for title, trial in trials.items():
            share = np.mean(list(pool.map(trial, seeds(bench), chunksize=10)))
            yield {"Simulation": title, "Runs": f"{share:.1%}"}


def held(rows, strength, family, seed):
    """Each table has four of the parts."""
    parts = np.random.default_rng([seed, 1]).choice(list(PARTS), 4, replace=False)
    truth = known_shapes.shaped(parts, seed, rows, strength, family)
    return list(known_shapes.covered(truth).items())


def coverage(bench):
    every = []
    with ProcessPoolExecutor() as pool:
        for family, (rows, strength) in product(FAMILIES, SIZES):
            found = pool.map(partial(held, rows, strength, family), seeds(bench), chunksize=10)
            every.append(
                pd.DataFrame([each for run in found for each in run], columns=["name", "held"])
            )
            yield {"Family": family, "Rows": rows, "Strength": strength, **by_shape(every[-1])}
    yield {"Family": "all", "Rows": "", "Strength": "", **by_shape(pd.concat(every))}


def by_shape(found):
    shares = found.held.groupby(found.name.map(VARIABLES)).mean()
    shapes = ("line", "curve", "step", "levels", "pair")
    return {**{name: f"{shares[name]:.1%}" for name in shapes}, "all": f"{found.held.mean():.1%}"}


RACES = {"shapes-recovery": recovery, "shapes-coverage": coverage}
