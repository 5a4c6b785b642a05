"""Reruns of a search that absorbs factors. A factor's test needs all the rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from formsel.data.splitter import Folds, Splitter
from formsel.data.table import Table, joined
from formsel.methods.base import Search
from formsel.pipeline.encoded import working_batch
from formsel.pipeline.procedure import run
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.sample import worth
from formsel.resampling.base import (
    FoldPredictor,
    Rerun,
    Reselection,
    shuffled_order,
    subsample_shares,
)
from formsel.resampling.subsets import SubsetResampler
from formsel.results.messages import Message, Number
from formsel.solvers.absorbed.design import AbsorbedDesign
from formsel.solvers.absorbed.linear import Equations
from formsel.solvers.batch import Batch
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property


class AbsorbedResampler(SubsetResampler):
    """For other families than the linear, a resample or a shuffle takes one scoring step."""

    @property
    def splitter(self) -> Splitter:
        return self._fewer_folds_if_slow()

    def resample(self) -> Rerun:
        """Draws without replacement, since copies of rows would pass for a factor's evidence."""
        batch, groups = self._working, self.study.groups_in(self._table)
        search = self._searcher(batch)

        def rerun(rng: np.random.Generator) -> Reselection:
            shares = subsample_shares(rng, batch.independent, groups)
            return self._summary(search(replace(batch, frequencies=batch.repeats * shares)))

        return rerun

    def permutation(self) -> Rerun:
        plain = run(self.study.with_only(())).model
        batch = self._batch.working(plain.family, plain.linear(self._table))
        search = self._searcher(batch)

        def rerun(rng: np.random.Generator) -> Reselection:
            order = shuffled_order(rng, self.study, self._table)
            return self._summary(search(batch.take_outcomes(order)))

        return rerun

    def validation(self) -> tuple[Folds, FoldPredictor]:
        """Each fold is a whole search, since a scoring step has seen the rows that are held out."""
        study, table = self.study, self._table
        folds = every = self._folds_of(table, self._batch.y)

        def fitted(train: Mask) -> Run:
            rows = every.rows(train)
            return run(self._on_rows(table.take(rows), self._chances[rows]))

        if len(table) > len(study.rows.drawn):
            drawn = np.searchsorted(table.positions, study.rows.drawn.positions)
            folds = replace(every, numbers=every.numbers[drawn])
        return folds, self._predictor(fitted)

    @cached_property
    def work(self) -> float:
        spec = self.run.training.spec
        one_pass = 4e-8 * len(self._table) * (len(spec.regressors) + 10)
        return one_pass + 4 * len(spec.absorbed) * self.run.local.effort

    def approximations(self) -> list[Message]:
        found = []
        if len(self._table) < len(self.study.rows):
            found.append(Message("appendix.sampled.reruns", count=Number(len(self._table))))
        if not self.run.model.family.is_least_squares:
            found.append(Message("appendix.sampled.scoring"))
        return found

    @cached_property
    def _table(self) -> Table:
        """All the rows, unless they are both long and streamed."""
        rows = self.study.rows
        return joined(rows.chunks.gather(lambda x: [x])) if rows.chunks.is_held else rows.drawn

    @cached_property
    def _chances(self) -> Floats:
        is_whole = len(self._table) == len(self.study.rows)
        return np.ones(len(self._table)) if is_whole else self.run.drawn.chances

    @cached_property
    def _batch(self) -> Batch:
        batch = self.run.encoded.preprocessor(self._table)
        if not np.ptp(self._chances):
            return batch
        return replace(batch, frequencies=batch.repeats * worth(batch, self._chances))

    @cached_property
    def _working(self) -> Batch:
        return working_batch(self.run.fitted, self.run.columns, self._batch)

    def _searcher(self, batch: Batch) -> Callable[[Batch], Search]:
        """Gives the search on this batch's design, with any outcomes and weights."""
        is_clear_cut = self.run.training.least_squares.summary.is_clear_cut
        design = AbsorbedDesign(TrainingSample.of_batch(batch, is_clear_cut))
        part = design.coder(batch)
        is_scaled = self.run.model.family.estimates_dispersion

        def search(outcomes: Batch) -> Search:
            empty = Equations.of(design.redrawn(part, outcomes), is_scaled).fit()
            return self.method.run(empty, self.study.space)

        return search
