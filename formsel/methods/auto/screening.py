"""Ranks candidates and pairs by rough score statistics, so that few need exact evidence."""

from collections.abc import Mapping, Sequence

import numpy as np

from formsel.methods.auto.candidates import Candidate
from formsel.methods.auto.shapes import Key
from formsel.support.arrays import Floats

_MOST_COLUMNS = 400
_MOST_PAIRED = 500


def strengths(candidates: Sequence[Candidate], weights: Floats, scores: Floats) -> Floats:
    """Gives about each one's log Bayes factor, were it unrelated to the model's blocks."""
    single = (scores / np.sqrt(weights.sum())).astype(np.float32)
    found = np.zeros(len(candidates))
    for at, candidate in enumerate(candidates):
        if len(squares := (single @ candidate.sketch) ** 2):
            found[at] = max(_log_factor(squares[0], 1), _log_factor(squares.sum(), len(squares)))
    return found


def pair_strengths(
    candidates: Mapping[int, Candidate], weights: Floats, scores: Floats
) -> dict[Key, float]:
    """Gives the same for the pairs that show any sign, even if their parts are weak alone.

    The candidates come strongest first, and on a wide table the later ones offer only a line.
    """
    sketches, room = {}, _MOST_COLUMNS
    for at, candidate in list(candidates.items())[:_MOST_PAIRED]:
        if width := candidate.sketch.shape[1]:
            sketches[at], room = candidate.sketch[:, : width if room > 0 else 1], room - width
    if len(sketches) < 2:
        return {}
    weights, scores = weights / weights.mean(), scores / np.sqrt(weights.mean())  # free of units
    widths = np.array([each.shape[1] for each in sketches.values()])
    starts, every = np.cumsum(widths) - widths, np.hstack(list(sketches.values()))
    sums = every.T @ (every * scores.astype(np.float32)[:, None])
    # Each row's own squared score joins the model's variance, so that outliers make no pair.
    squared = np.square(every, out=every)
    squared *= np.sqrt((weights + scores**2) / 2).astype(np.float32)[:, None]
    squares = sums**2 / np.maximum(squared.T @ squared, 1e-6)
    totals = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
    found = np.maximum(
        _log_factor(squares[starts][:, starts], 1), _log_factor(totals, np.outer(widths, widths))
    )
    first, second = np.nonzero(np.triu(found > 0.1, 1))
    keys = np.sort(np.array(list(sketches))[np.array([first, second])], axis=0)
    return dict(zip(zip(*keys.tolist(), strict=True), found[first, second].tolist(), strict=True))


def _log_factor(statistic: Floats, df: Floats | int) -> Floats:
    ratio = np.maximum(statistic / df, 1)
    return np.asarray(df * (ratio - 1 - np.log(ratio)) / 2)
