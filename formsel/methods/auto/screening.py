"""Ranks candidates and pairs by rough score statistics, so that few need exact evidence."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from formsel.methods.auto.candidates import Candidate
from formsel.methods.auto.shapes import Key
from formsel.support.arrays import Floats, Ints, Mask

_MOST_COLUMNS = 400
_MOST_PAIRED = 500
_FAINT, _CLEAR = 0.1, 2.0  # log Bayes factors
_SHOWN = 0.04
_RELATED, _RELATED_ROWS = 0.1, 4_000  # the first is a sum of squared canonical correlations


def strengths(candidates: Sequence[Candidate], weights: Floats, scores: Floats) -> Floats:
    """Gives about each one's log Bayes factor, were it unrelated to the model's blocks."""
    single = (scores / np.sqrt(weights.sum())).astype(np.float32)
    widths = np.array([each.sketch.shape[1] for each in candidates], dtype=np.intp)
    squares = np.concatenate([*(single @ each.sketch for each in candidates), [0.0]]) ** 2
    starts = np.cumsum(widths) - widths
    whole = _log_factor(np.add.reduceat(squares, starts), np.maximum(widths, 1))
    return np.asarray(np.maximum(_log_factor(squares[starts], 1), whole) * (widths > 0))


def pair_strengths(
    candidates: Mapping[int, Candidate],
    inside: Container[Key],
    weights: Floats,
    scores: Floats,
    repeats: Floats,
    useful: float,
) -> dict[Key, float]:
    """Gives the same for the pairs that show a sign, which must be clear if a part is outside.

    The candidates come strongest first, and on a wide table the later ones offer only a line.
    A pair of unrelated parts must also show a little of the log Bayes factor that is `useful`.
    """
    sketches, room = {}, _MOST_COLUMNS
    for at, candidate in list(candidates.items())[:_MOST_PAIRED]:
        if width := candidate.sketch.shape[1]:
            sketches[at], room = candidate.sketch.T[: width if room > 0 else 1], room - width
    if len(sketches) < 2:
        return {}
    weights, scores = weights / weights.mean(), scores / np.sqrt(weights.mean())  # free of units
    widths = np.array([len(each) for each in sketches.values()])
    starts, every = np.cumsum(widths) - widths, np.vstack(list(sketches.values()))
    sums = _signed_products(every, scores.astype(np.float32))
    # Each row's own squared score joins the model's variance, so that outliers make no pair.
    squared = np.square(every, out=every)
    squared *= np.sqrt((weights + scores**2 / repeats) / 2).astype(np.float32)
    squares = sums**2 / np.maximum(squared @ squared.T, 1e-6)
    totals = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
    lines = squares[starts][:, starts]
    is_inside = np.array([(at,) in inside for at in sketches])
    is_expected = np.outer(is_inside, is_inside)
    # A log Bayes factor is under half of its statistic.
    first, second = np.nonzero(np.triu(is_expected | (totals > 2 * _CLEAR), 1))
    found = np.maximum(
        _log_factor(lines[first, second], 1),
        _log_factor(totals[first, second], widths[first] * widths[second]),
    )
    shows = found > np.where(is_expected[first, second], _FAINT, _CLEAR)
    if (is_slight := shows & (found <= _SHOWN * useful)).any():
        shows[is_slight] = _are_related(
            list(sketches.values()), first[is_slight], second[is_slight]
        )
    keys = np.sort(np.array(list(sketches))[np.array([first, second])[:, shows]], axis=0)
    return dict(zip(zip(*keys.tolist(), strict=True), found[shows].tolist(), strict=True))


def _are_related(sketches: Sequence[Floats], first: Ints, second: Ints) -> Mask:
    """Marks the pairs whose score is understated, as the main effects take much of it."""
    used, places = np.unique([first, second], return_inverse=True)
    step = sketches[0].shape[1] // _RELATED_ROWS + 1
    some = np.vstack([sketches[at][:, ::step] for at in used.tolist()])
    starts = np.cumsum([0, *(len(sketches[at]) for at in used[:-1].tolist())])
    squares = np.square(some @ some.T / some.shape[1])
    totals = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
    return np.asarray(totals[tuple(places.reshape(2, -1))] >= _RELATED)


def _signed_products(rows: Floats, weights: Floats) -> Floats:
    """Gives `rows * weights @ rows.T` from two symmetric products, which take half the work."""
    gains, losses = (rows.compress(each, axis=1) for each in (weights > 0, weights < 0))
    gains *= np.sqrt(weights[weights > 0])
    losses *= np.sqrt(-weights[weights < 0])
    return np.asarray(gains @ gains.T - losses @ losses.T)


def _log_factor(statistic: Floats, df: Floats | int) -> Floats:
    ratio = np.maximum(statistic / df, 1)
    return np.asarray(df * (ratio - 1 - np.log(ratio)) / 2)
