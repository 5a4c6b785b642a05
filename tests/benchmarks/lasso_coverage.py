"""After `lasso()`, how often the ranges hold the truth, and how often pure noise is stopped."""

from itertools import product

import numpy as np
from scipy import special

import formsel
from tests.benchmarks.coverage import SCENARIOS, SEEDS, simulate

ROWS = 600
# Each family's draw from a linear predictor, and its standard error relative to the logistic's.
DRAWS = {
    "gaussian": (lambda rng, eta: eta + rng.standard_normal(ROWS), 0.5),
    "binomial": (lambda rng, eta: 1 * (rng.random(ROWS) < special.expit(eta)), 1.0),
    "poisson": (lambda rng, eta: rng.poisson(4 * np.exp(eta)), 0.25),
    "quasipoisson": (lambda rng, eta: 2 * rng.poisson(4 * np.exp(eta)), 0.25),
    "negative_binomial": (lambda rng, eta: rng.poisson(rng.gamma(4, np.exp(eta))), 0.35),
    "gamma": (lambda rng, eta: rng.gamma(4, np.exp(eta)), 0.25),
    "tweedie": (
        lambda rng, eta: rng.gamma(rng.poisson(4 * np.exp(eta / 2)), np.exp(eta / 2)),
        0.35,
    ),
    "quasibinomial": (
        lambda rng, eta: rng.beta(3 * special.expit(eta), 3 * special.expit(-eta)),
        0.5,
    ),
}
LABELS = ("weak", "strong", "correlated")


def selected(family, label, seed, directive="lasso()"):
    (frame, slopes), (draw, error) = simulate(SCENARIOS[label], True, seed), DRAWS[family]
    truth = slopes * error
    frame["y"] = draw(np.random.default_rng([seed, 1]), frame[truth.index].to_numpy() @ truth)
    options = {"power": 1.5} if family == "tweedie" else {}
    return formsel.select(f"y ~ . | {directive}", frame, family=family, **options), truth


def coverage(family, label, seeds, directive="lasso()"):
    held = []
    for seed in seeds:
        fit, truth = selected(family, label, seed, directive)
        table = fit.coefficients.iloc[1:]
        held += list(truth[table.index].between(table.low, table.high))
    return f"{np.mean(held):.1%} of {len(held)}"


def ranges(bench):
    for family in DRAWS:
        yield {"Family": family, **{x: coverage(family, x, SEEDS[:120]) for x in LABELS}}


def given_penalties(bench):
    for alpha, errors in product((1, 0.5), (1, 2, 3)):
        directive = f"lasso({errors / ROWS**0.5 / alpha:.3f}, {alpha})"
        found = {x: coverage("gaussian", x, SEEDS[:120], directive) for x in LABELS}
        yield {"Directive": f"`{directive}`", **found}


def noise(bench):
    for family in DRAWS:
        fits = [selected(family, "pure noise", seed)[0] for seed in SEEDS[:100]]
        yield {
            "Family": family,
            "Nothing kept": f"{np.mean([not fit.kept for fit in fits]):.0%}",
            "Stopped": f"{np.mean([fit.accuracy_check.status == 'stop' for fit in fits]):.0%}",
        }


RACES = {"lasso-ranges": ranges, "lasso-given-penalties": given_penalties, "lasso-noise": noise}
