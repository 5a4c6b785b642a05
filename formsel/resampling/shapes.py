"""Reruns of `auto()`, each of which chooses its own variables, knots, shapes and pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from formsel.data.splitter import Splitter
from formsel.methods.auto.candidates import Candidate
from formsel.methods.auto.classes import searched
from formsel.methods.auto.method import Auto
from formsel.methods.auto.responses import Target
from formsel.methods.auto.search import Found
from formsel.pipeline.procedure import run
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.offer import Offer
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.pipeline.study import Study
from formsel.resampling.base import Rerun, Resampler, Reselection, shuffled_order, subsample_shares
from formsel.results.messages import Message, Number
from formsel.support.arrays import Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class ShapeResampler(Resampler):
    """The family is that of the run, so that all the reruns' deviances can be compared."""

    search: ShapeSearch

    fewest_rows_for_threads = 4_000

    @cached_property
    def study(self) -> Study:
        origin = self.search.origin
        assert isinstance(origin.method, Auto)
        return origin.by(origin.method.for_reruns())

    @property
    def splitter(self) -> Splitter:
        return self._fewer_folds_if_slow()

    @property
    def folds_are_resamples(self) -> bool:
        """Four fifths of the rows are near enough to the three quarters that a resample draws."""
        study, splitter = self.study, self.splitter
        is_at_random = splitter.time is None and "frequencies" not in study.roles
        return is_at_random and splitter != study.splitter and study.options.validate_on is None

    def as_resample(self, fold: Run) -> Mask | None:
        if not self.folds_are_resamples:
            return None
        assert isinstance(fold.search, ShapeSearch)
        chosen = set(map(fold.search.labels_of, fold.search.found.choices))
        return np.array([self.search.labels_of(key) in chosen for key in self.search.keys])

    @property
    def _fits_in_forks(self) -> bool:
        """A rerun takes only the sampled rows, however long the table is."""
        return self.study.rows.chunks.is_held

    @property
    def original(self) -> Reselection:
        return self._summary(self.search.found)

    def resample(self) -> Rerun:
        """Draws without replacement, as a bootstrap lets noise in (De Bin et al. 2016).

        Its copies of rows would pass for evidence, most of all for curves and factors.
        """
        offer = self._offer
        groups = self.study.groups_in(offer.table)

        def rerun(rng: np.random.Generator) -> Reselection:
            times = subsample_shares(rng, offer.frequencies, groups)
            candidates = [each.repeated(times) for each in offer.candidates]
            return self._search(offer.target.repeated(times), candidates)

        return rerun

    def permutation(self) -> Rerun:
        target, candidates = self._offer.target, self._offer.candidates

        def rerun(rng: np.random.Generator) -> Reselection:
            shuffled = target.take(shuffled_order(rng, self.study, self._offer.table))
            return self._search(replace(shuffled, periods=target.periods), candidates)

        return rerun

    def fit_fold(self, train: Mask) -> Run:
        return run(self._on_rows(self.study.rows.drawn.take(train), self.run.drawn.chances[train]))

    @cached_property
    def work(self) -> float:
        return self._work_to_keep(len(self.search.found.choices))

    @property
    def shuffle_work(self) -> float:
        """Groups and series move whole, so the search still finds much in them."""
        return self._work_to_keep(0) if self.study.groups is None else 2 * self.work

    def _work_to_keep(self, kept: int) -> float:
        candidates = len(self.search.offered)
        per_row = 2e-7 * (candidates + 10 * kept + kept**2)
        contests = 0.002 * min(candidates, 50) + 2e-4 * candidates
        return 0.015 + contests + 0.02 * kept + self.search.rows * per_row

    def approximations(self) -> list[Message]:
        if self.search.rows == len(self.study.rows):
            return []
        return [Message("appendix.sampled.shapes", count=Number(self.search.rows))]

    @cached_property
    def _offer(self) -> Offer:
        offer = Offer.of(self.study)
        for each in offer.candidates:  # every rerun reads them, and each fork would make its own
            _ = each.sketch
        return offer

    def _search(self, target: Target, candidates: Sequence[Candidate]) -> Reselection:
        return self._summary(searched(target, candidates, self._offer.bars))

    def _summary(self, found: Found) -> Reselection:
        terms = np.array([key in found.choices for key in self.search.keys], dtype=bool)
        size = len(found.choices.keys() - self._offer.bars.forced)
        return Reselection(terms, size, found.r2, found.surprise)
