"""Reruns on weighted sums of random blocks of rows, whose cost does not grow with the rows."""

from collections.abc import Callable

import numpy as np

from formsel.data.splitter import Folds
from formsel.methods.base import Search
from formsel.pipeline.blocks import Blocks
from formsel.pipeline.encoded import linear_of
from formsel.pipeline.final_model import columns_of
from formsel.pipeline.penalties import shrunken_fit
from formsel.pipeline.procedure import run
from formsel.pipeline.samples import BlockSample
from formsel.resampling.base import FoldPredictor, Predicted, Rerun, Reselection
from formsel.resampling.quadratic import QuadraticResampler
from formsel.results.messages import Message
from formsel.solvers.estimates import least_squares_estimates
from formsel.solvers.linear import LinearFit
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property


class BlockResampler(QuadraticResampler):
    def resample(self) -> Rerun:
        blocks, search = self._blocks, self._searcher(self._blocks)

        def rerun(rng: np.random.Generator) -> Reselection:
            drawn = rng.choice(blocks.used, len(blocks.used))
            counts = 1.0 * np.bincount(drawn, None, blocks.numbering.blocks)
            return self._summary(search(counts))

        return rerun

    def validation(self) -> tuple[Folds, FoldPredictor]:
        """A fold keeps the whole table's fills and knots, which so few of the rows cannot move."""
        whole, drawn = self.run, self.run.drawn
        study, preprocessor = self.study, whole.encoded.preprocessor
        has_learnt = (
            preprocessor.spec.evaluator.memory
            or preprocessor.cleaning.fills
            or preprocessor.cleaning.pooled
        )
        if has_learnt and not study.rows.is_long:  # then each fold can afford to learn its own
            return super().validation()
        if study.splitter.time is None:
            blocks, numbering = self._blocks, self._blocks.numbering
            folds = study.splitter.of_blocks(numbering.of(study.rows.drawn), numbering.blocks)
        else:
            folds, numbering = study.splitter.of_periods(study.rows.drawn)
            blocks = whole.encoded.blocks(whole.fitted, whole.columns, numbering)
        plain, family = run(self.study.with_only(())).model, whole.model.family
        search = self._searcher(blocks)

        def predict(train: Mask, test: Mask) -> Predicted:
            fit, batch = search(1.0 * train).end, drawn.batch.take(test)
            assert isinstance(fit, LinearFit)
            columns = columns_of(fit.likelihood, whole.encoded, fit.terms)
            estimates, _ = least_squares_estimates(fit.likelihood, columns)
            linear = linear_of(estimates, columns, batch)
            plain_linear = plain.linear(drawn.table.take(test))
            if (
                family.is_least_squares and estimates.has_intercept
            ):  # then the fold's own mean is known
                plain_linear += estimates.values[0] - plain.estimates.values[0]
            elif not len(columns):
                linear = plain_linear
            mean, plain_mean = whole.model.mean(linear), plain.mean(plain_linear)
            return Predicted(batch.y, linear, mean, plain_linear, plain_mean)

        return folds, predict

    def approximations(self) -> list[Message]:
        is_exact = self.run.model.family.is_least_squares
        return [Message("appendix.sampled.blocks" if is_exact else "appendix.sampled.one_step")]

    @cached_property
    def _blocks(self) -> Blocks:
        return self.run.encoded.blocks(self.run.fitted, self.run.columns)

    def _searcher(self, blocks: Blocks) -> Callable[[Floats], Search]:
        """Gives the search on these blocks, each taken as many times as its argument says."""
        run, path, steering = self.run, self.search.path, blocks
        if path is not None and path.tuning is None and not run.model.family.is_least_squares:
            # Terms are chosen at the penalised estimates, which may lie far from the refit.
            steering = run.encoded.blocks(*shrunken_fit(run), blocks.numbering)

        def search(counts: Floats) -> Search:
            problem = blocks.problem(counts)
            own = problem if steering is blocks else steering.problem(counts)
            sample = BlockSample(run.study, own, self._standardised, steering, counts)
            return self.method.run(problem.empty(), self.study.space, sample)

        return search
