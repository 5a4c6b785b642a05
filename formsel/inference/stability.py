"""Inclusion frequencies: what the search chooses on resampled rows."""

from dataclasses import dataclass

import numpy as np

from formsel.resampling.base import Resampler
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

RESAMPLES, _FEWEST = 100, 20
_WORK = 15.0


@dataclass(frozen=True, eq=False)
class Stability:
    chosen: Mask
    """A row per resample, a column per term."""

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.chosen.mean(axis=0))

    def stand_ins(self, term: int) -> list[int]:
        """The terms that are chosen mostly when this one is not, the closest first."""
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


def stability(resampler: Resampler) -> Stability | None:
    """Resamples rows, or whole groups, or the blocks of a long table."""
    run, options = resampler.run, resampler.run.study.options
    count = options.resamples or resampler.affordable(RESAMPLES, _FEWEST, _WORK)
    if not run.study.method.selects:
        return Stability(run.kept[None].repeat(count, axis=0))
    resample = resampler.resample()

    def choose(draw: int) -> Mask:
        return resample(np.random.default_rng([options.seed, 2, draw])).terms

    chosen = [
        each for each in resampler.each("Resampling", choose, range(count)) if each is not None
    ]
    if 2 * len(chosen) <= count:
        return None
    return Stability(np.array(chosen))
