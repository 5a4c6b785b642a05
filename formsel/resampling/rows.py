"""Reruns on the rows themselves."""

from dataclasses import replace
from functools import partial

import numpy as np

from formsel.chunks.passes import Held
from formsel.data.splitter import Folds
from formsel.methods.base import Search
from formsel.pipeline.run import Run, folds_of_rows, run
from formsel.resampling.base import FoldPredictor, Predicted, Rerun, Resampler
from formsel.solvers.batch import Batch
from formsel.solvers.fitting import empty_fit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Ints, Mask
from formsel.support.caching import cached_property


class RowResampler(Resampler):
    def bootstrap(self) -> Rerun:
        batch, groups = self.run.drawn.batch, self.run.study.groups
        repeats, codes = (
            batch.repeats,
            None if groups is None else np.unique(groups, return_inverse=True)[1],
        )

        def rerun(rng: np.random.Generator) -> Search:
            if codes is None:
                counts = 1.0 * rng.multinomial(round(repeats.sum()), repeats / repeats.sum())
            else:
                units = codes.max() + 1
                counts = np.bincount(rng.integers(units, size=units), None, units)[codes] * repeats
            resample = replace(batch, frequencies=counts).take(counts > 0)
            return self._search(resample, None if codes is None else codes[counts > 0])

        return rerun

    def permutation(self) -> Rerun:
        """Weights and offsets travel with the response, to which they belong."""
        batch, groups = self.run.drawn.batch, self.run.study.groups
        return lambda rng: self._search(batch.take_outcomes(rng.permutation(len(batch))), groups)

    def validation(self) -> tuple[Folds, FoldPredictor]:
        study, splitter = self.study, self.study.splitter
        if splitter.time is None:
            folds = splitter.of_rows(self.run.drawn.batch.y, study.groups)
        else:
            folds, _ = splitter.of_periods(study.rows.drawn)

        def predict(train: Mask, test: Mask) -> Predicted:
            fold = self.fit_fold(folds.rows(train))
            model, plain = fold.model, run(fold.study.with_only(())).model
            table = model.cleaning.apply(self.study.rows.drawn.take(test))
            linear, plain_linear = (
                each.linear(table, allow_unseen=True) for each in (model, plain)
            )
            y, _ = fold.study.outcome.values(table, model.spec.evaluator)
            return Predicted(y, linear, model.mean(linear), plain_linear, plain.mean(plain_linear))

        return folds, predict

    def fit_fold(self, train: Mask) -> Run:
        return run(self.study.on(Held([self.study.rows.drawn.take(train)]), int(train.sum())))

    @cached_property
    def work(self) -> float:
        found, family = self.run.search, self.run.model.family
        rows, width = len(self.study.rows), len(self.run.training.spec.regressors) + 1
        one_pass = rows * width * (4e-9 + 2e-11 * min(width, rows))
        if family.is_least_squares:
            return one_pass + self._linear_work()
        terms, refitted = len(found.end.terms), 1 / 5 if family.has_deviance_bounds else 1 / 2
        work = self.study.method.work(found, max(found.start.effort, found.end.effort))
        work *= 10 * terms / 3 if found.is_cross_validated else 1
        return one_pass + work * (2 + refitted * terms)

    def _search(self, batch: Batch, groups: Ints | None) -> Search:
        study, summary = self.study, self.run.training.least_squares.summary
        empty = empty_fit(
            TrainingSample.of_batch(batch, summary.is_clear_cut), study.outcome.family
        )
        return study.method.run(empty, study.space, partial(folds_of_rows, study, batch, groups))
