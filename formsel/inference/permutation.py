"""The permutation test of the whole search: what it finds when the response is shuffled."""

from dataclasses import dataclass

import numpy as np

from formsel.resampling.base import Resampler

_SHUFFLES = 39
_FEWEST = 19  # the fewest shuffles that can give p = 0.05
_WORK, _SLOW = 1.0, 2.0


@dataclass(frozen=True)
class PermutationTest:
    shuffles: int
    mean_terms: float
    """Kept by the search, beyond the forced ones."""
    share_with_terms: float
    mean_r2: float
    highest_r2: float
    p_value: float
    """The share of shuffles, counting the real order, whose model is as convincing as ours."""


def is_slow(resampler: Resampler) -> bool:
    return _FEWEST * resampler.shuffle_work > _SLOW


def permutation_test(resampler: Resampler) -> PermutationTest | None:
    run, shuffle = resampler.run, resampler.permutation()
    count = resampler.affordable(_SHUFFLES, _FEWEST, _WORK)

    def shuffled(draw: int) -> tuple[float, float, float]:
        found = shuffle(np.random.default_rng([run.study.options.seed, 3, draw]))
        return found.size, found.r2, found.surprise

    results = [
        each for each in resampler.each("Shuffling", shuffled, range(count)) if each is not None
    ]
    if 2 * len(results) <= count:
        return None
    terms, r2, surprise = np.array(results).T
    beaten = np.count_nonzero(surprise >= resampler.original.surprise - 1e-9)
    figures = (
        terms.mean(),
        (terms > 0).mean(),
        r2.mean(),
        r2.max(),
        (beaten + 1) / (len(results) + 1),
    )
    return PermutationTest(len(results), *map(float, figures))
