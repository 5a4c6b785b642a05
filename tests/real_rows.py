"""Simulations of rows that repeat, follow one another, lack values or carry survey weights.

Each takes a seed, and tells whether the default options gave a true answer.
"""

import numpy as np
import pandas as pd
from scipy import special

import formsel
from tests.samples import noise

BIC = "bidirectional(score='bic')"
QUICK = {"resamples": 2, "folds": 5}


def holds(fit, name, truth):
    return bool(fit.coefficients.low[name] <= truth <= fit.coefficients.high[name])


def panel(seed, units=40, rows_each=15, slope=0.0, name="customer_no"):
    """x1 to x4 are traits of the unit, x5 and x6 vary within it, and units differ of themselves."""
    traits = noise(units, 4, [seed, 1]).assign(**{name: np.arange(units) * 7 + 3})
    traits[name] = np.random.default_rng(seed).permutation(traits[name])
    frame = traits.loc[traits.index.repeat(rows_each)].reset_index(drop=True)
    own = noise(len(frame), 2, [seed, 2])
    frame = frame.assign(x5=own.x1, x6=own.x2, y=frame.y + own.y + slope * (frame.x1 + own.x1))
    return frame.sample(frac=1, random_state=seed, ignore_index=True)


def series(seed, memory, rows=200):
    values = noise(rows, 5, seed).to_numpy(copy=True)
    for row in range(1, rows):
        values[row] += memory * values[row - 1]
    frame = pd.DataFrame(values, columns=noise(1, 5).columns)
    return frame.assign(week_ending=pd.date_range("2019-01-06", periods=rows, freq="7D"))


def unit_trait_is_covered(seed):
    return holds(formsel.select("y ~ x1 + x2 + x5 | all_in()", panel(seed)), "x1", 0)


def units_give_no_false_finding(seed):
    return set(formsel.select("y ~ .", panel(seed)).kept) <= {"customer_no"}


def two_samples_of_units_agree(seed, method=BIC):
    old, new = (panel(2 * seed + at, slope=0.6) for at in (0, 1))
    new["customer_no"] += 1  # so that they are other units
    fits = (formsel.select(f"y ~ . | {method}", each, resamples=1, folds=2) for each in (old, new))
    return not formsel.diff(*fits).table.beyond_chance.any()


def two_samples_of_units_agree_under_auto(seed):
    return two_samples_of_units_agree(seed, "auto()")


def copied_noise_is_stopped(seed):
    frame = noise(100, 15, seed)
    copied = frame.loc[frame.index.repeat(4)]
    return formsel.select(f"y ~ . | {BIC}", copied, **QUICK).verdict == "stop"


def random_walks_are_stopped(seed):
    return formsel.select("y ~ .", series(seed, 1.0), **QUICK).verdict == "stop"


def sticky_slope_is_covered(seed):
    frame = series(seed, 0.8).assign(y=lambda f: f.y + f.x1)
    return holds(formsel.select("y ~ x1 + x2 | all_in()", frame), "x1", 1)


def sticky_slope_is_found(seed):
    fit = formsel.select("y ~ .", series(seed, 0.8).assign(y=lambda f: f.y + 1.5 * f.x1), **QUICK)
    return "x1" in fit.kept and fit.verdict != "stop"


def gappy_confounder_is_adjusted_for(seed):
    frame = noise(1_200, 3, seed)
    frame = frame.assign(
        x1=frame.x1 + frame.x2, y=frame.y + frame.x2, x2=frame.x2.where(frame.x3 < 0.7)
    )
    return holds(formsel.select("y ~ x1 + x2 | all_in()", frame), "x1", 0)


def forced_slope_is_covered(seed):
    frame = noise(400, 25, seed)
    weak = frame[["x2", "x3", "x4", "x5"]].sum(axis=1)
    frame = frame.assign(x1=frame.x1 + 0.6 * weak, y=frame.y + 0.11 * weak)
    return holds(formsel.select("y ~ . | bidirectional(score='bic', keep='x1')", frame), "x1", 0)


def own_slope_is_covered_beside_a_near_copy(seed, correlation=0.98):
    frame = noise(300, 6, seed)
    frame["x2"] = correlation * frame.x1 + np.sqrt(1 - correlation**2) * frame.x2
    fit = formsel.select(f"y ~ . | {BIC}", frame.assign(y=frame.y + 0.2 * (frame.x1 + frame.x2)))
    return all(holds(fit, name, 0.2) for name in fit.kept if name in ("x1", "x2"))


def survey_slope_is_covered(seed):
    frame, rng = noise(900, 10, seed), np.random.default_rng(seed)
    frame = frame.assign(y=rng.random(900) < special.expit(0.8 * frame.x1))
    fit = formsel.select(f"y ~ . | {BIC}", frame, weights=rng.lognormal(7, 0.7, 900))
    return len(fit.kept) <= 2 and holds(fit, "x1", 0.8)


def sound_table_passes(seed):
    frame = noise(800, 6, seed).assign(
        y=lambda f: f.y + f.x1 - 0.6 * f.x2,
        branch=np.random.default_rng(seed).integers(200, 240, 800),
        date=pd.date_range("2021-01-01", periods=800),
    )
    fit = formsel.select("y ~ .", frame, resamples=10, folds=5)
    return fit.verdict == "pass" and not any(fit.dependence.values())


SIMULATIONS = (
    unit_trait_is_covered,
    units_give_no_false_finding,
    two_samples_of_units_agree,
    two_samples_of_units_agree_under_auto,
    copied_noise_is_stopped,
    random_walks_are_stopped,
    sticky_slope_is_covered,
    sticky_slope_is_found,
    gappy_confounder_is_adjusted_for,
    forced_slope_is_covered,
    own_slope_is_covered_beside_a_near_copy,
    survey_slope_is_covered,
    sound_table_passes,
)
