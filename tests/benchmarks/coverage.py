"""How often the ranges hold the truth, and how often pure noise is stopped."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

import formsel

CANDIDATES = 20
SEEDS = range(10_000, 10_400)
MODELS = {"linear": False, "logistic": True}
RULES = {"p-value": "backward(stay=0.05)", "BIC": "bidirectional(score='bic')"}


class Scenario(NamedTuple):
    strengths: tuple[float, ...]
    """True slopes, in standard errors of a lone predictor."""
    correlation: float = 0.0
    uneven: bool = False


SCENARIOS = {
    "pure noise": Scenario(()),
    "weak": Scenario((1, 1.5, 2, 2.5, 3)),
    "strong": Scenario((8, 8, 10)),
    "correlated": Scenario((2, 3, 4, 6, 8), correlation=0.7),
    "unequal variance": Scenario((0, 2, 3, 8), uneven=True),
}


def simulate(scenario, logistic, seed):
    rng, rows = np.random.default_rng(seed), 600 if logistic else 200
    distance = np.abs(np.subtract.outer(*[np.arange(CANDIDATES)] * 2))
    x = (
        rng.standard_normal((rows, CANDIDATES))
        @ np.linalg.cholesky(scenario.correlation**distance).T
    )
    slopes = np.zeros(CANDIDATES)
    slopes[: 4 * len(scenario.strengths) : 4] = (
        np.array(scenario.strengths) * (1 + logistic) / rows**0.5
    )
    noise = rng.standard_normal(rows)
    if scenario.uneven:
        spread = np.exp(0.5 * x[:, 0]) * (0.3 + np.abs(x[:, 4]))
        noise *= spread / np.sqrt(np.mean(spread**2))
    y = 1 * (rng.random(rows) < special.expit(x @ slopes)) if logistic else x @ slopes + noise
    names = [f"x{j}" for j in range(CANDIDATES)]
    return pd.DataFrame(x, columns=names).assign(y=y), pd.Series(slopes, names)


def trial(scenario, logistic, rule, seed):
    """For each kept term: whether our range and the ordinary one hold, and their widths' ratio."""
    frame, truth = simulate(scenario, logistic, seed)
    fit = formsel.select(f"y ~ . | {rule}", frame)
    table = fit.coefficients.iloc[1:]
    true, df = truth[table.index], 1e9 if logistic else fit.metrics["residual_df"]
    margin = stats.t.ppf(0.975, df) * table.std_error
    is_strong = true * len(frame) ** 0.5 / (1 + logistic) > 7.5
    columns = {
        "ours": true.between(table.low, table.high),
        "ordinary": (table.estimate - true).abs() <= margin,
        "width": ((table.high - table.low) / (2 * margin)).where(is_strong),
    }
    return pd.DataFrame(columns, dtype=float)


def is_stopped(logistic, rule, seed):
    frame, _ = simulate(SCENARIOS["pure noise"], logistic, seed)
    return formsel.select(f"y ~ . | {rule}", frame, resamples=1).verdict == "stop"


def each_seed(pool, work, seeds, *arguments):
    return list(pool.map(work, *([each] * len(seeds) for each in arguments), seeds, chunksize=20))


def ranges(bench):
    held = []
    with ProcessPoolExecutor() as pool:
        for model, rule, label in product(MODELS, RULES, SCENARIOS):
            scenario, logistic = SCENARIOS[label], MODELS[model]
            if logistic and scenario.uneven:
                continue
            found = pd.concat(each_seed(pool, trial, SEEDS, scenario, logistic, RULES[rule]))
            ours, ordinary, width = found.mean()
            held.append(ours)
            yield {
                "Model": model,
                "Rule": rule,
                "Scenario": label,
                "Ranges": len(found),
                "Ours": f"{ours:.1%}",
                "Ordinary": f"{ordinary:.1%}",
                "Strong width": "" if np.isnan(width) else f"{width:.3f}",
            }
    yield {"Lowest": f"{min(held):.1%}", "Mean": f"{np.mean(held):.1%}"}


def noise(bench):
    with ProcessPoolExecutor() as pool:
        for model, rule in product(MODELS, RULES):
            stopped = each_seed(pool, is_stopped, SEEDS[:100], MODELS[model], RULES[rule])
            yield {"Model": model, "Rule": rule, "Stopped": f"{np.mean(stopped):.0%}"}


RACES = {"coverage-ranges": ranges, "coverage-noise": noise}
