"""Measures of accuracy on unseen rows, each beside its baseline."""

from typing import Any

import numpy as np
from scipy import special

from formsel.families.cox import PER_EVENT
from formsel.inference.concordance import concordance
from formsel.inference.out_of_fold import OutOfFold
from formsel.results.accuracy import Binned, Fifths
from formsel.support.arrays import Floats, Ints, weighted_quantile
from formsel.support.rounding import significant

GROUPS = 5
_FEWEST_IN_GROUP = 5
_RESAMPLES, _MOST_UNITS, _BINS = 200, 200, 400
_JACKKNIFE = 20
_TOLERANCES = (0.1, 0.25, 0.5)


def fifths(out_of_fold: OutOfFold) -> Fifths:
    weights, predicted = out_of_fold.weights, out_of_fold.predicted
    edges = weighted_quantile(predicted, weights, np.arange(1, GROUPS) / GROUPS)
    groups = np.searchsorted(np.unique(edges), predicted)
    rows = [
        (
            weights[inside].sum(),
            np.average(predicted[inside], weights=weights[inside]),
            out_of_fold.actual_in(inside),
            weighted_quantile(np.abs(out_of_fold.actual - predicted)[inside], weights[inside], 0.5),
            predicted[inside].min(),
            predicted[inside].max(),
        )
        for inside in (groups == group for group in np.unique(groups))
    ]
    return Fifths(*np.array(rows).T)


def measures(
    out_of_fold: OutOfFold, is_binomial: bool, groups: Ints | None, seed: int
) -> dict[str, Any]:
    weights = out_of_fold.weights
    gain = out_of_fold.baseline_loss - out_of_fold.loss
    own: dict[str, Any]
    explained = float(weights @ gain) / max(float(weights @ out_of_fold.baseline_loss), 1e-300)
    if out_of_fold.censored:
        if explained > 0:  # it becomes the same kind of R² as the fitted one
            explained = out_of_fold.censored[0].explained(0, PER_EVENT * explained, 1)
        own = _of_times(out_of_fold, _units(out_of_fold, groups, seed)[0] % _JACKKNIFE)
    else:
        own = _ranges(out_of_fold, is_binomial, groups, seed)
        own |= (_of_rates if is_binomial else _of_amounts)(out_of_fold)
    if out_of_fold.hits is not None:
        right, guessed = (out_of_fold.hits @ weights / weights.sum()).tolist()
        own |= {"accuracy": right, "baseline_accuracy": guessed}
    return {
        "scheme": out_of_fold.scheme,
        "folds": out_of_fold.folds,
        "rows": len(out_of_fold.rows),
        "baseline": out_of_fold.baseline_name,
        **own,
        "model_scale_r2": explained,
        "gain_z": _z(gain * weights, None if groups is None else groups[out_of_fold.rows]),
    }


def _units(held: OutOfFold, groups: Ints | None, seed: int) -> tuple[Ints, np.random.Generator]:
    """Numbers the rows, or their groups. Many of them are pooled at random."""
    rng, keys = np.random.default_rng([seed, 5]), held.rows if groups is None else groups[held.rows]
    _, units = np.unique(keys, return_inverse=True)
    if groups is None and units.max() + 1 < len(units):  # a row of counts was split into its cases
        units = np.arange(len(units))
    return rng.permutation(units.max() + 1)[units] % _MOST_UNITS, rng


def _ranges(held: OutOfFold, is_binomial: bool, groups: Ints | None, seed: int) -> dict[str, float]:
    """Resamples the held-out rows, or whole groups."""
    units, rng = _units(held, groups, seed)
    count = int(units.max()) + 1
    times = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    misses = np.abs(held.actual - held.predicted)
    by = ranked(held) if is_binomial else misses
    edges = np.unique(weighted_quantile(by, held.weights, np.linspace(0, 1, _BINS + 1)[1:]))
    cells = units * len(edges) + np.searchsorted(edges[:-1], by)

    def resampled(values: Floats) -> Floats:
        """Gives each resample's total in each bin."""
        totals = np.bincount(cells, held.weights * values, count * len(edges))
        return np.asarray(times @ totals.reshape(count, -1))

    if is_binomial:
        found = {"auc": _auc(resampled(held.actual), resampled(1 - held.actual))}
    else:
        left, plain = (resampled(x**2).sum(axis=1) for x in (misses, held.actual - held.baseline))
        reached = resampled(np.ones(len(by))).cumsum(axis=1)
        medians = edges[(reached < reached[:, -1:] / 2).sum(axis=1)]
        found = {"r2": 1 - left / np.maximum(plain, 1e-12 * left + 1e-300), "typical_miss": medians}
    return {
        f"{name}_{end}": float(np.quantile(values, share))
        for name, values in found.items()
        for end, share in (("low", 0.025), ("high", 0.975))
    }


def ranked(held: OutOfFold) -> Floats:
    """The folds' own base rates would otherwise rank rows that a model does not tell apart."""
    is_flat = np.abs(held.predicted - held.baseline) < 1e-7
    return np.where(is_flat, np.average(held.baseline, weights=held.weights), held.predicted)


def _auc(events: Floats, others: Floats) -> Floats:
    """Takes their weights in ascending bins of the prediction, along the last axis."""
    pairs = events.sum(axis=-1) * others.sum(axis=-1)
    right = (events * (np.cumsum(others, axis=-1) - others / 2)).sum(axis=-1)
    return np.where(pairs > 0, right / np.maximum(pairs, 1e-300), 0.5)


def _z(gains: Floats, groups: Ints | None) -> float:
    """Gives how many standard errors the model's loss lies below the baseline's."""
    if groups is not None:
        gains = np.bincount(np.unique(groups, return_inverse=True)[1], gains).astype(float)
    gains = gains / (float(np.abs(gains).max()) or 1)
    error = float(gains.std() / np.sqrt(max(len(gains) - 1, 1)))
    return float(gains.mean() / error) if error else 0.0


def _of_amounts(out_of_fold: OutOfFold) -> dict[str, Any]:
    actual, weights = out_of_fold.actual, out_of_fold.weights
    miss, plain, guessed = (
        np.abs(actual - each)
        for each in (out_of_fold.predicted, out_of_fold.baseline, out_of_fold.median_guess)
    )

    def mean(values: Any) -> float:
        return float(np.average(values, weights=weights))

    found = {
        "r2": 1 - mean(miss**2) / max(mean(plain**2), 1e-300),
        "baseline_r2": 0.0,
        "typical_miss": float(weighted_quantile(miss, weights, 0.5)),
        "baseline_typical_miss": float(weighted_quantile(guessed, weights, 0.5)),
        "mae": mean(miss),
        "baseline_mae": mean(guessed),
        "rmse": mean(miss**2) ** 0.5,
        "baseline_rmse": mean(plain**2) ** 0.5,
    }
    is_relative = bool((actual > 0).all())
    near = significant(max(found["baseline_typical_miss"], found["baseline_mae"] / 4), 1)
    if is_relative:
        near = next((t for t in _TOLERANCES if mean(miss <= t * actual) >= 0.5), _TOLERANCES[-1])
    limit = near * actual if is_relative else near
    return found | {
        "largest_miss_share": float((weights * miss**2).max() / max(weights @ miss**2, 1e-300)),
        "top_fifth_mean": float(fifths(out_of_fold).actual[-1]),
        "mean": mean(actual),
        "hit_tolerance": near,
        "hit_is_relative": is_relative,
        "hit_rate": mean(miss <= limit),
        "baseline_hit_rate": mean(guessed <= limit),
    }


def _of_rates(out_of_fold: OutOfFold) -> dict[str, Any]:
    actual, weights, groups = out_of_fold.actual, out_of_fold.weights, fifths(out_of_fold)

    def mean(values: Any) -> float:
        return float(np.average(values, weights=weights))

    def brier(predicted: Floats) -> float:
        return mean(actual * (1 - predicted) ** 2 + (1 - actual) * predicted**2)

    def accuracy(predicted: Floats) -> float:
        return mean(np.where(predicted > 0.5, actual, 1 - actual))

    codes = np.unique(ranked(out_of_fold), return_inverse=True)[1]
    events, others = (np.bincount(codes, weights * x).astype(float) for x in (actual, 1 - actual))
    return {
        "auc": float(_auc(events, others)),
        "baseline_auc": 0.5,
        "brier": brier(out_of_fold.predicted),
        "baseline_brier": brier(out_of_fold.baseline),
        "accuracy": accuracy(out_of_fold.predicted),
        "baseline_accuracy": accuracy(out_of_fold.baseline),
        "event_rate": mean(actual),
        "top_fifth_share": _top_share(events[::-1], (events + others)[::-1]),
        "bottom_fifth_share": _top_share(others, events + others),
        "lift": float(groups.actual[-1]) / max(mean(actual), 1e-300),
        **_calibration(groups),
    }


def _of_times(held: OutOfFold, units: Ints) -> dict[str, Any]:
    """The range of the concordance is a jackknife's, which leaves out each unit in turn."""
    assert held.censored is not None
    detail = held.censored[1].detail
    assert detail is not None
    count = int(units.max()) + 1
    weights = held.weights[:, None] * (units[:, None] != np.arange(-1, count))
    whole, *others = concordance(detail, ranked(held), weights).tolist()
    margin = special.stdtrit(max(count - 1, 1), 0.975) * np.std(others) * (count - 1) ** 0.5
    return {
        "concordance": whole,
        "concordance_low": max(whole - float(margin), 0.0),
        "concordance_high": min(whole + float(margin), 1.0),
        "baseline_concordance": 0.5,
        "horizon": held.censored[0].parameters["horizon"],
        **_calibration(fifths(held)),
    }


def _calibration(groups: Fifths) -> dict[str, Any]:
    return {
        "calibration_error": float(
            np.average(np.abs(groups.actual - groups.predicted), weights=groups.cases)
        ),
        "calibration": [
            {"cases": cases, "predicted": predicted, "actual": rate}
            for cases, predicted, rate in np.array(
                [groups.cases, groups.predicted, groups.actual]
            ).T.tolist()
        ],
    }


def _top_share(events: Floats, cases: Floats) -> float:
    """Gives the share of the events that the first fifth holds. Ties share theirs evenly."""
    reached, found = (np.append(0, np.cumsum(x)) / max(x.sum(), 1e-300) for x in (cases, events))
    return float(np.interp(1 / GROUPS, reached, found))


def calibration_bins(held: OutOfFold, most: int) -> Binned:
    found = binned(held.predicted, held.actual, held.weights, most)
    if held.censored is None:
        return found
    groups = _bins(held.predicted, held.weights, most)
    return found._replace(means=np.array([held.actual_in(groups == x) for x in np.unique(groups)]))


def _bins(by: Floats, weights: Floats, most: int) -> Ints:
    count = int(np.clip(len(by) // _FEWEST_IN_GROUP, 1, most))
    edges = np.unique(weighted_quantile(by, weights, np.arange(1, count) / count))
    return np.searchsorted(edges, by)


def binned(by: Floats, values: Floats, weights: Floats, most: int = 15) -> Binned:
    groups = _bins(by, weights, most)
    table = np.array(
        [
            [
                *(np.average(each[inside], weights=weights[inside]) for each in (by, values)),
                *weighted_quantile(values[inside], weights[inside], [0.1, 0.9]),
            ]
            for inside in (groups == group for group in np.unique(groups))
        ]
    )
    return Binned(*table.T)
