"""Reruns on the rows themselves."""

from dataclasses import replace
from functools import partial

import numpy as np

from formsel.pipeline.samples import RowSample
from formsel.resampling.base import (
    Rerun,
    Reselection,
    bootstrap_counts,
    shuffled_order,
)
from formsel.resampling.subsets import SubsetResampler
from formsel.solvers.batch import Batch
from formsel.solvers.fitting import empty_fit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Mask
from formsel.support.caching import cached_property


class RowResampler(SubsetResampler):
    def resample(self) -> Rerun:
        batch, groups = self.run.drawn.batch, self.run.study.groups

        def rerun(rng: np.random.Generator) -> Reselection:
            counts = bootstrap_counts(rng, batch.independent, groups)
            counts *= batch.repeats / batch.independent
            resample = replace(batch, frequencies=counts).take(counts > 0)
            return self._search(resample, counts > 0)

        return rerun

    def permutation(self) -> Rerun:
        """Weights and offsets travel with the response, to which they belong."""
        batch = self.run.drawn.batch
        order = partial(shuffled_order, study=self.study, table=self.study.rows.drawn)
        return lambda rng: self._search(batch.take_outcomes(order(rng)), slice(None))

    @cached_property
    def work(self) -> float:
        found, family = self.search, self.run.model.family
        rows, width = len(self.study.rows), len(self.run.training.spec.regressors) + 1
        one_pass = rows * width * (4e-9 + 2e-11 * min(width, rows))
        if family.is_least_squares or found.path is not None:
            return one_pass + self._linear_work()
        terms, refitted = len(found.end.terms), 1 / 5 if family.has_deviance_bounds else 1 / 2
        work = self.method.work(found, max(found.start.effort, found.end.effort))
        work *= 10 * terms / 3 if found.is_cross_validated else 1
        return one_pass + work * (2 + refitted * terms)

    def _search(self, batch: Batch, taken: Mask | slice) -> Reselection:
        study, summary = self.study, self.run.training.least_squares.summary
        training = TrainingSample.of_batch(batch, summary.is_clear_cut)
        empty = empty_fit(training, study.outcome.family)
        sample = RowSample(self.run.study, training, lambda: batch, taken)
        return self._summary(self.method.run(empty, study.space, sample))
