"""Models the size of the residuals, so that a prediction interval suits its own row."""

import math

import numpy as np
from scipy import special

from formsel.data.imputation import donor_matrix, donors_of
from formsel.data.table import spaced
from formsel.inference.residuals import Residuals
from formsel.pipeline.run import Run
from formsel.pipeline.spread import SCORES, Spread
from formsel.support.arrays import Floats, weighted_quantile

_FEWEST_ROWS, _FEWEST_FOR_QUANTILES, _MOST_ROWS = 50, 200, 20_000
_MOST_COLUMNS, _MOST_DROPPED, _BAR = 8, 100, 6.0
_NOT_NORMAL = 20.0  # Jarque and Bera's statistic


def spread_of(run: Run, residuals: Residuals) -> Spread | None:
    """Gives None where even, normal noise fits, so that the intervals are then R's."""
    model, rows = residuals.model, spaced(np.arange(len(residuals.standard)), _MOST_ROWS)
    if not model.family.estimates_dispersion or len(rows) < _FEWEST_ROWS:
        return None
    errors = (np.sign(residuals.standard) * np.sqrt(residuals.variances))[rows]
    weights = residuals.repeats[rows] / residuals.repeats[rows].mean()
    table = run.subsample.table.take(rows)
    dropped = [name for name in run.study.variables if name not in model.kinds][:_MOST_DROPPED]
    donors = [each for name in dropped for each in donors_of(name, table[name])]
    others = np.nan_to_num(donor_matrix(table, donors))
    design = residuals.batch.design.take(rows).matrix(run.columns)
    x, own = np.column_stack([design, residuals.linear[rows], others]), len(run.columns) + 1
    chosen, scaled = list[int](), errors
    slopes: Floats = np.zeros(1)
    logs: Floats = np.zeros(len(rows))
    while (
        len(chosen) < _MOST_COLUMNS
        and (best := _next_column(x, chosen, scaled, weights)) is not None
    ):
        chosen.append(best)
        slopes, logs = _log_linear(x[:, chosen], np.abs(errors), weights)
        scaled = errors / np.exp(logs)
    size = math.sqrt(np.average(scaled**2, weights=weights))
    if size < 1e-9:
        return None
    skew, kurtosis = (np.average((scaled / size) ** power, weights=weights) for power in (3, 4))
    is_odd = len(rows) * (skew**2 / 6 + (kurtosis - 3) ** 2 / 24) > _NOT_NORMAL
    quantiles = []
    if is_odd and model.family.is_least_squares and len(rows) >= _FEWEST_FOR_QUANTILES:
        quantiles = weighted_quantile(scaled / size, weights, special.ndtr(SCORES)).tolist()
    if not chosen and not quantiles:
        return None
    slopes[0] += math.log(size)
    bounds = np.quantile(logs, [0.001, 0.999]) + math.log(size)
    used = [at for at in chosen if at >= own]
    described = [
        (*donors[at - own], table[donors[at - own][0]].kind.value, float(x[:, at].mean()))
        for at in used
    ]
    places = [at if at < own else own + used.index(at) for at in chosen]
    return Spread(places, described, slopes.tolist(), bounds.tolist(), quantiles)


def _next_column(x: Floats, chosen: list[int], scaled: Floats, weights: Floats) -> int | None:
    """Takes the column that most clearly predicts the residuals' sizes (Glejser 1969)."""
    root = np.sqrt(weights)[:, None]
    known = np.linalg.qr(np.column_stack([np.ones(len(x)), x[:, chosen] - x[0, chosen]]) * root)[0]
    rest = np.column_stack([x - x[0], np.minimum(np.abs(scaled), 4 * np.abs(scaled).mean())]) * root
    before = np.linalg.norm(rest, axis=0)
    rest -= known @ (known.T @ rest)
    rest /= np.where((after := np.linalg.norm(rest, axis=0)) > 1e-6 * before, after, np.inf)
    # A column that rests on a few rows is too easily taken for noisy.
    statistics = (
        (rest[:, -1] @ rest[:, :-1]) ** 2 * len(x) * (np.sum(rest[:, :-1] ** 4, axis=0) < 0.1)
    )
    best = int(statistics.round(6).argmax())
    return best if statistics[best] > _BAR + 2 * math.log(x.shape[1]) else None


def _log_linear(x: Floats, sizes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Fits a Gamma regression by damped scoring steps. It gives the slopes and the fitted logs."""
    centres, scales, root = x.mean(axis=0), x.std(axis=0), np.sqrt(weights)
    design = np.column_stack([np.ones(len(x)), (x - centres) / scales])
    solver = np.linalg.pinv(design * root[:, None]) * root
    beta = np.append(
        math.log(float(np.average(sizes, weights=weights)) or 1.0), np.zeros(x.shape[1])
    )
    for _ in range(20):
        beta += solver @ np.minimum(sizes * np.exp(-(design @ beta).clip(-20, 20)) - 1, 8) / 2
    slopes = beta[1:] / scales
    return np.append(beta[0] - centres @ slopes, slopes), (design @ beta).clip(-20, 20)
