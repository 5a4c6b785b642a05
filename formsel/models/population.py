"""All the rows that a model is fitted to, in chunks, with their summary."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from formsel.arrays import Ints
from formsel.chunks.passes import Chunks, Held
from formsel.chunks.summaries import Extent
from formsel.design.encoding import Encoding
from formsel.errors import FitError
from formsel.models.linear import LeastSquares
from formsel.models.moments import Moments
from formsel.models.sample import Sample
from formsel.models.summary import summarise

_CACHED_CELLS = 2**19  # 4 MB: it stays in cache between being built and being multiplied


class Totals(NamedTuple):
    rows: int
    repeats: float
    """With each row counted as often as its frequency says."""
    cases: float
    """The same, times any trials."""
    log_precisions: float
    response: Extent

    @classmethod
    def of(cls, sample: Sample) -> Self:
        repeats = sample.repeats
        logs = 0.0 if sample.precisions is None else float(repeats @ np.log(sample.precisions))
        sums = float(repeats.sum()), float(sample.cases.sum())
        return cls(len(sample), *sums, logs, Extent.of(sample.y))


@dataclass(frozen=True, eq=False)
class Population:
    samples: Chunks[Sample]
    encoding: Encoding
    totals: Totals
    least_squares: LeastSquares

    @classmethod
    def of(
        cls,
        samples: Chunks[Sample],
        encoding: Encoding,
        totals: Totals | None = None,
        moments: Moments | None = None,
        is_clear_cut: bool = False,
    ) -> Self:
        """What is not known already takes a pass."""
        totals = totals or samples.gather(Totals.of)
        if totals is None or totals.response.low == totals.response.high:  # as a fold can be
            raise FitError("The response does not vary in these rows, so there is nothing to fit.")
        pieces = samples.split(lambda sample: sample.slices(_CACHED_CELLS))
        shape = totals.rows, len(encoding.regressors) + 1
        problem = LeastSquares(
            summarise(pieces, Sample.block, shape, encoding.intercept, moments, is_clear_cut),
            encoding.owners,
            len(encoding.terms),
            totals.repeats,
            null_rank=int(encoding.intercept),
            log_weight_sum=totals.log_precisions,
        )
        return cls(samples, encoding, totals, problem)

    @classmethod
    def of_sample(cls, sample: Sample, is_clear_cut: bool = False) -> Self:
        return cls.of(Held([sample]), sample.design.encoding, is_clear_cut=is_clear_cut)

    def reading(self, regressors: Ints) -> Chunks[Sample]:
        """Only these regressors are sure to be there."""
        terms = (self.encoding.terms[term] for term in set(self.encoding.owners[regressors]))
        return self.samples.only(name for term in terms for name in term.variables)
