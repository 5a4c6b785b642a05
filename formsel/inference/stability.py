"""Inclusion frequencies: what the search chooses on resampled rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from formsel.resampling.base import Resampler
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

RESAMPLES = 100
STABLE = 0.6
"""The least share of the resamples that should choose a leading variable."""

_ROUND_COUNTS = 10, 20, 50
_USUAL_WORK, _MOST_WORK = 2.0, 8.0
_SURE = 0.05


@dataclass(frozen=True, eq=False)
class Stability:
    chosen: Mask
    """A row per resample, a column per term."""

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.chosen.mean(axis=0))

    def stand_ins(self, term: int) -> list[int]:
        """Gives the terms that are chosen mostly when this one is not, the closest first."""
        present = self.chosen[:, term]
        if min(present.sum(), (~present).sum()) < 5:
            return []
        lift = self.chosen[~present].mean(axis=0) - self.chosen[present].mean(axis=0)
        share = self.shares
        error = np.sqrt(share * (1 - share) * (1 / present.sum() + 1 / (~present).sum()))
        return [
            int(at)
            for at in np.argsort(-lift, kind="stable")[:3]
            if lift[at] > max(0.4, 3.5 * error[at])
        ]


def stability(
    resampler: Resampler, leading: Callable[[], Sequence[Mask]], known: Sequence[Mask]
) -> Stability | None:
    """Resamples rows, or whole groups, or the blocks of a long table.

    `leading` marks the terms of each variable whose share decides the verdict. A slow search
    gets few resamples, and more only while one of those shares could be on either side of `STABLE`.
    `known` holds the choices of any folds that count as the first resamples.
    """
    run, options = resampler.run, resampler.run.study.options
    counts = [options.resamples] if options.resamples else _counts(resampler)
    if not run.study.method.selects:
        return Stability(run.kept[None].repeat(counts[0], axis=0))
    resample, chosen = resampler.resample(), list(known[: counts[0]])
    done = len(chosen)

    def choose(draw: int) -> Mask:
        return resample(np.random.default_rng([options.seed, 2, draw])).terms

    for count in counts:
        found = resampler.each("Resampling", choose, range(done, count))
        chosen, done = [*chosen, *(each for each in found if each is not None)], count
        if 2 * len(chosen) <= count:
            return None
        if not any(_is_doubtful(np.array(chosen)[:, terms]) for terms in leading()):
            break
    return Stability(np.array(chosen))


def _counts(resampler: Resampler) -> list[int]:
    usual = resampler.affordable(RESAMPLES, _ROUND_COUNTS[0], _USUAL_WORK)
    most = resampler.affordable(RESAMPLES, _ROUND_COUNTS[1], _MOST_WORK)
    able = [each for each in (*_ROUND_COUNTS, RESAMPLES) if each <= most]
    return able[sum(each <= usual for each in able) - 1 :]


def _is_doubtful(chosen: Mask) -> bool:
    times, count = int(chosen.any(axis=1).sum()), len(chosen)
    tails = special.bdtr(times, count, STABLE), special.bdtr(count - times, count, 1 - STABLE)
    return bool(min(tails) > _SURE)
