"""Gains by rank: how much of the outcome lies in the rows that are predicted highest."""

import math

import numpy as np

from formsel.inference.accuracy import ranked
from formsel.inference.evidence import Evidence
from formsel.results.segments import Gain, Gains
from formsel.results.variables import FEWEST_QUOTED

_LEAST_SHARE, _MOST_STEPS = 0.001, 100


def gains(evidence: Evidence) -> Gains | None:
    """Ranks by the out-of-fold predictions. It gives None if the rows are too few to validate."""
    if (held := evidence.out_of_fold) is None or held.censored:
        return None
    totals = evidence.run.training.totals
    size, ranks = totals.heads, np.unique(-ranked(held), return_inverse=True)[1]
    # Between two distinct predictions the line is straight, which shares a tie in proportion.
    called, reached = (
        np.append(0, np.bincount(ranks, each).cumsum()) * size / held.weights.sum()
        for each in (held.weights, held.weights * held.actual)
    )
    has_total = held.actual.min() >= 0 and reached[-1] > 0

    def gain(rows: float) -> Gain:
        amount = float(np.interp(rows, called, reached))
        share = amount / float(reached[-1]) if has_total else None
        return Gain(rows, rows / size, amount, share, amount / rows)

    observed = len(held.rows) * size / totals.rows  # a row of counts holds many cases
    fewest = size * max(FEWEST_QUOTED / observed, _LEAST_SHARE)
    powers = range(1, math.ceil(math.log10(size)))
    numbers = [digit * 10.0**power for power in powers for digit in (1, 2, 5)]
    numbers = [each for each in numbers if fewest - 1e-6 <= each <= size - fewest + 1e-6]
    steps = int(np.clip(size // fewest, 1, _MOST_STEPS))
    even = np.linspace(0, size, steps + 1)[1:].tolist()
    return Gains(tuple(map(gain, [*numbers, size])), tuple(map(gain, even)))
