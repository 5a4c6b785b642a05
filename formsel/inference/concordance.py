"""The share of pairs of rows whose times a prediction puts in order (Harrell et al. 1982)."""

import numpy as np

from formsel.support.arrays import Floats, Ints


def concordance(detail: Floats, survival: Floats, weights: Floats) -> Floats:
    """Gives one for each column of weights.

    A pair counts if one had the event while both were at risk.
    Predictions are ranked, and the ranks are compared one binary digit at a time.
    """
    start, stop, is_event, _ = detail.T
    late, ranks = np.flatnonzero(np.isfinite(start)), np.unique(survival, return_inverse=True)[1]
    rows = np.append(np.arange(len(stop)), late)
    # Going back in time, a row joins at its stop and leaves at its start. Tied events make no pair.
    times, turns = np.append(stop, start[late]), np.append(is_event, np.zeros(len(late)))
    order = np.lexsort([turns, -times])
    rows, signs = rows[order], np.append(np.ones(len(stop)), -np.ones(len(late)))[order]
    moments = np.append(0, (np.diff(times[order]) != 0) | (np.diff(turns[order]) != 0)).cumsum()
    joining, events = weights[rows] * signs[:, None], weights[rows] * turns[order, None]
    ranks = ranks[rows]

    def pairs(groups: Ints, is_later: Floats | Ints, is_earlier: Floats | Ints) -> Floats:
        """Counts, within groups, the pairs of an event and a row that outlasts it."""
        by_group = np.argsort(groups, kind="stable")
        own, keys = groups[by_group], (groups * len(rows) + moments)[by_group]
        totals = np.pad((joining * is_later)[by_group].cumsum(axis=0), ((1, 0), (0, 0)))
        before = totals[np.searchsorted(keys, keys)] - totals[np.searchsorted(own, own)]
        return np.asarray((before * (events * is_earlier)[by_group]).sum(axis=0))

    every = np.ones((len(rows), 1))
    right = pairs(ranks, every, every) / 2
    for digit in range(int(ranks.max()).bit_length()):
        is_set = (ranks >> digit & 1)[:, None]
        right += pairs(ranks >> digit + 1, is_set, 1 - is_set)
    total = pairs(0 * ranks, every, every)
    return np.where(total > 0, right / np.maximum(total, 1e-300), 0.5)
