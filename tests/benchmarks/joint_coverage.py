"""For times, ratings and choices: how often the ranges hold the truth, and noise is stopped."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

import formsel
from tests.benchmarks.coverage import RULES, SCENARIOS, SEEDS, each_seed, simulate
from tests.samples import choice, rating, response_of, spell

FAMILIES = ("cox", "ordinal", "multinomial")
METHODS = RULES | {"lasso": "lasso()", "auto": "auto()"}
LABELS = ("weak", "strong", "correlated")


def selected(family, label, method, seed):
    """Also gives the true coefficients. Their scale suits each family's standard errors."""
    (frame, slopes), rng = simulate(SCENARIOS[label], True, seed), np.random.default_rng([seed, 1])
    x = frame[slopes.index].to_numpy()
    if family == "cox":
        truth = 0.7 * slopes
        frame = frame.assign(**spell(rng, x @ truth))
    elif family == "ordinal":
        truth = 0.9 * slopes
        frame["y"] = rating(rng, x @ truth)
    else:
        frame["y"] = choice(rng, np.outer(x @ slopes, [0, 1.2, 0.4]))
        truth = {f"car: {name}": 1.2 * each for name, each in slopes.items()}
        truth |= {f"tram: {name}": 0.4 * each for name, each in slopes.items()}
    formula = f"{response_of(family)} ~ . | {METHODS[method]}"
    return formsel.select(formula, frame, family=family), truth


def held(family, label, method, seed):
    fit, truth = selected(family, label, method, seed)
    ranges = fit.coefficients
    return [x.low <= truth[name] <= x.high for name, x in ranges.iterrows() if name in truth]


def is_stopped(family, method, seed):
    fit, _ = selected(family, "pure noise", method, seed)
    return not fit.kept or fit.accuracy_check.status == "stop"  # an empty model always is


def ranges(bench):
    with ProcessPoolExecutor() as pool:
        for family, method in product(FAMILIES, METHODS):
            row = {"Family": family, "Method": method}
            for label in LABELS:
                found = np.concatenate(each_seed(pool, held, SEEDS[:100], family, label, method))
                row[label] = f"{found.mean():.1%} of {len(found)}"
            yield row


def noise(bench):
    with ProcessPoolExecutor() as pool:
        for family, method in product(FAMILIES, METHODS):
            stopped = each_seed(pool, is_stopped, SEEDS[:100], family, method)
            yield {"Family": family, "Method": method, "Stopped": f"{np.mean(stopped):.0%}"}


RACES = {"joint-ranges": ranges, "joint-noise": noise}
