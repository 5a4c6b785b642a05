"""The interval around a prediction: for the mean, or for a single outcome."""

import numpy as np

from formsel.data.table import Table
from formsel.errors import OptionError
from formsel.options.analysis import PredictOptions
from formsel.pipeline.model import Model
from formsel.support.arrays import Floats


def interval_ends(
    model: Model, table: Table, matrix: Floats, linear: Floats, options: PredictOptions
) -> Floats:
    """Gives a row of the lower ends, and a row of the upper ones."""
    estimates, level, scale = model.estimates, options.level, options.scale
    is_for_one = options.interval == "prediction"
    errors = estimates.std_errors(estimates.rows(matrix))
    if model.spec.is_condensed:
        errors = np.sqrt(errors**2 + estimates.dispersion * model.spec.level_variances(table))
    if later := model.later_by(table, options.time):
        errors = np.sqrt((errors**2 + later[1]).clip(0))
    scores: Floats = estimates.critical(level) * np.array([[-1], [1]])
    if is_for_one:
        noise = np.full(len(linear), estimates.dispersion)
        if model.spread is not None:
            noise *= model.spread.multiples(matrix, linear, table) ** 2
            scores = model.spread.at(scores)
        if not model.family.is_least_squares:
            return _outcome_quantiles(model, linear, errors, noise, level, scale)
        errors = np.sqrt(errors**2 + noise)
    ends: Floats = linear + scores * errors
    if scale == "linear":
        return ends
    # Quantiles pass through a transform unchanged; only a mean needs smearing.
    restored = model.scale.restore(model.family.mean(ends)) if is_for_one else model.mean(ends)
    return np.sort(restored, axis=0)


def _outcome_quantiles(
    model: Model, linear: Floats, errors: Floats, noise: Floats, level: float, scale: str
) -> Floats:
    """Gives quantiles of an outcome whose variance is its own plus that of its estimated mean."""
    family, tails = model.family, np.array([[1 - level], [1 + level]]) / 2
    mean = family.prediction(linear)
    # The information is the mean's squared slope over the variance.
    spread = noise + family.information(linear) * errors**2
    quantiles = family.quantiles(tails, mean, spread * family.variance(mean))
    if quantiles is None or scale == "linear":
        raise OptionError(
            "A prediction interval needs a count or an amount, on the scale of the response. "
            'Use interval="confidence".'
        )
    return quantiles
