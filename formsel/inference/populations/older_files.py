"""The level and the mix, as far as a saved model without a population can tell them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from formsel.formula.syntax import Name
from formsel.inference.populations.level import Mean
from formsel.pipeline.model import Model


def validated_mean(model: Model, rows: float, validation: Mapping[str, Any]) -> Mean:
    """Takes the rows that were validated, or else the model's prediction for the average row."""
    values = model.estimates.values
    at_centre = values[0] if model.spec.intercept else model.estimates.centres @ values
    usual = float(model.mean(np.array([at_centre]))[0])
    stated = validation.get("event_rate", validation.get("mean"))
    is_of_all = validation.get("scheme") not in ("time", "later")
    is_exact = model.family.is_least_squares and not model.scale.steps and not model.offsets
    mean = stated if stated is not None and (is_of_all or not is_exact) else usual
    variance = mean * (1 - mean) if model.family.predicts_probability else math.nan
    variance = validation.get("baseline_rmse", math.sqrt(variance)) ** 2
    return Mean(mean, math.sqrt(variance / rows), max(rows - 1, 1))


def mix_at_means(old: Model, new: Model, means: tuple[float, float]) -> dict[str, float]:
    """Gives Blinder's (1973) split, over the plain numbers and levels that both models hold."""
    columns = [_column_means(model) for model in (old, new)]
    mix: dict[str, float] = {}
    for model, mean in zip((old, new), means, strict=True):
        slope = _slope_at(model, mean)
        for regressor, value in zip(model.spec.regressors, model.estimates.slopes, strict=True):
            if all(regressor.name in each for each in columns):
                names = model.spec.terms[regressor.term].subjects
                part = value * slope * (columns[1][regressor.name] - columns[0][regressor.name])
                for name in names:
                    mix[name] = mix.get(name, 0.0) + float(part) / 2 / len(names)
    return mix


def _column_means(model: Model) -> dict[str, float]:
    """Leaves out the columns that depend on what was learnt, such as a spline's, and dates."""
    spec, found = model.spec, {}
    for regressor, centre in zip(spec.regressors, model.estimates.centres.tolist(), strict=True):
        term = spec.terms[regressor.term]
        learnt = spec.evaluator.only([each.node for each in term.factors]).memory
        if not any(learnt.values()) and all(model.kinds[x] != "date" for x in term.variables):
            found[regressor.name] = centre
    for key, factor in spec.factors.items():  # the other model may have another reference level
        if isinstance(factor.node, Name):
            coding = spec.factor_levels[key]
            pairs = zip(coding.levels, coding.shares, strict=True)
            found |= {f"{factor.label}[{level}]": share for level, share in pairs}
    return found


def _slope_at(model: Model, mean: float) -> float:
    """Gives how fast the prediction rises with the linear predictor, where it equals the mean."""
    centre = float(model.estimates.values[0]) if model.spec.intercept else 0.0
    grid = centre + np.linspace(-5, 5, 2001) * (1 if model.family.link != "inverse" else centre / 6)
    with np.errstate(all="ignore"):
        predicted = np.nan_to_num(model.mean(grid))
    return float(np.gradient(predicted, grid)[np.abs(predicted - mean).argmin()])
