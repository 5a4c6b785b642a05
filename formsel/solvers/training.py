"""All the rows that a model is fitted to, in chunks, with their summary."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from formsel.chunks.passes import Chunks, Held
from formsel.chunks.summaries import Extent
from formsel.design.spec import ModelSpec
from formsel.errors import FitError
from formsel.solvers.batch import Batch
from formsel.solvers.linear import LeastSquares
from formsel.solvers.moments import Moments
from formsel.solvers.sufficient import summarise
from formsel.support.arrays import Ints

_CACHED_CELLS = 2**19  # 4 MB: it stays in cache between being built and being multiplied


class Totals(NamedTuple):
    rows: int
    repeats: float
    """The rows, each counted as often as its frequency says."""
    cases: float
    """The repeats, times any trials."""
    heads: float
    """The cases, without sampling weights."""
    log_precisions: float
    response: Extent

    @classmethod
    def of(cls, batch: Batch) -> Self:
        repeats = batch.repeats
        logs = 0.0 if batch.precisions is None else float(repeats @ np.log(batch.precisions))
        sums = float(repeats.sum()), float(batch.cases.sum()), float(batch.heads.sum())
        return cls(len(batch), *sums, logs, Extent.of(batch.y))


@dataclass(frozen=True, eq=False)
class TrainingSample:
    batches: Chunks[Batch]
    spec: ModelSpec
    totals: Totals
    least_squares: LeastSquares

    @classmethod
    def of(
        cls,
        batches: Chunks[Batch],
        spec: ModelSpec,
        totals: Totals | None = None,
        moments: Moments | None = None,
        is_clear_cut: bool = False,
    ) -> Self:
        """Summarises the batches. Any totals or moments that are not given take a pass."""
        totals = totals or batches.gather(Totals.of)
        if totals is None or totals.response.low == totals.response.high:  # as a fold can be
            raise FitError("The response does not vary in these rows, so there is nothing to fit.")
        pieces = batches.split(lambda batch: batch.slices(_CACHED_CELLS))
        shape = totals.rows, len(spec.regressors) + 1
        summary = summarise(pieces, Batch.block, shape, spec.intercept, moments, is_clear_cut)
        problem = LeastSquares(
            summary.penalised(spec.penalty_root),
            spec.owners,
            len(spec.terms),
            totals.repeats,
            null_rank=int(spec.intercept),
            log_weight_sum=totals.log_precisions,
        )
        return cls(batches, spec, totals, problem)

    @classmethod
    def of_batch(cls, batch: Batch, is_clear_cut: bool = False) -> Self:
        return cls.of(Held([batch]), batch.design.spec, is_clear_cut=is_clear_cut)

    def reading(self, regressors: Ints) -> Chunks[Batch]:
        """Gives the batches, in which only these regressors are sure to be present."""
        terms = (self.spec.terms[term] for term in set(self.spec.owners[regressors]))
        return self.batches.only(name for term in terms for name in term.variables)
