"""Exact quantiles of chunked values, by narrowing a bracket around each (Floyd and Rivest 1975)."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from formsel.chunks.passes import Chunks, Task
from formsel.support.arrays import Floats

_SAMPLE = 50_000
"""A pass brings back so many values for one quantile."""
_NARROWING = 50
"""Each pass leaves about this many times fewer values in the bracket."""

Values = Callable[[Any], Floats]


def quantiles(
    chunks: Chunks[Any], wanted: Sequence[tuple[Values, int]], shares: Sequence[float]
) -> list[list[float]]:
    """Gives quantiles that are interpolated as numpy's are.

    Each of `wanted` is a way to get values from a chunk, with their count in all the chunks.
    """
    if chunks.is_held:
        return [
            np.quantile(np.concatenate(chunks.gather(_listed(values))), shares).tolist()
            for values, _ in wanted
        ]
    places = [[share * (count - 1) for share in shares] for _, count in wanted]
    tasks = {
        (at, rank): _value_at(rank, *wanted[at])
        for at, own in enumerate(places)
        for rank in {*map(math.floor, own), *map(math.ceil, own)}
    }
    found = dict(zip(tasks, chunks.run_together(list(tasks.values())), strict=True))

    def between(at: int, place: float) -> float:
        ends = found[at, math.floor(place)], found[at, math.ceil(place)]
        return float(np.quantile(ends, place % 1))

    return [[between(at, place) for place in own] for at, own in enumerate(places)]


def _listed(values: Values) -> Callable[[Any], list[Floats]]:
    return lambda chunk: [values(chunk)]


def _value_at(rank: int, values: Values, count: int) -> Task[float]:
    low, high, expected = -math.inf, math.inf, float(count)
    outer = low, high
    while True:
        share = min(_SAMPLE / max(expected, 1), 1)
        below, to_low, under_high, to_high, drawn = yield partial(
            _bracket, values, low, high, share
        )
        if rank < below:
            low, high, expected = outer[0], low, expected * _NARROWING
        elif rank < to_low:
            return low
        elif rank >= to_high:
            low, high, expected = high, outer[1], expected * _NARROWING
        elif rank >= under_high:
            return high
        elif share == 1:
            return float(np.sort(np.concatenate(drawn))[rank - to_low])
        else:
            seen = np.sort(np.concatenate(drawn))
            outer = low, high
            margin = 2 * math.isqrt(len(seen)) + 1  # four standard errors
            at = (rank - to_low) * len(seen) // (under_high - to_low)
            low = float(seen[at - margin]) if at >= margin else low
            high = float(seen[at + margin]) if at + margin < len(seen) else high
            expected = min(2 * margin / share, under_high - to_low)


def _bracket(
    values: Values, low: float, high: float, share: float, chunk: Any
) -> tuple[int, int, int, int, list[Floats]]:
    """Counts a chunk's values up to each end of a bracket, and draws a share of those inside.

    Ties at the ends are counted and not drawn, since no bracket could narrow them.
    """
    every = values(chunk)
    reached = every >= low
    closed = every[reached & (every <= high)]
    inside = closed[(closed > low) & (closed < high)]
    below = len(every) - int(np.count_nonzero(reached))
    to_low = below + int(np.count_nonzero(closed == low))
    counts = below, to_low, to_low + len(inside), below + len(closed)
    if share < 1:  # the draw only steers the search, so its seed cannot change the answer
        rng = np.random.default_rng(inside[:8].view(np.uint32))
        inside = inside[rng.integers(len(inside) or 1, size=rng.poisson(share * len(inside)))]
    return *counts, [inside]
