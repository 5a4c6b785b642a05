"""What every way of rerunning a selection provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from formsel import progress
from formsel.chunks.passes import Held
from formsel.data.column import Column, Kind
from formsel.data.dependence import unit_codes
from formsel.data.splitter import Folds, Splitter
from formsel.data.table import Table
from formsel.errors import FormselError
from formsel.pipeline.procedure import run
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.sample import worth
from formsel.pipeline.study import Study
from formsel.results.messages import Message
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.cores import in_parallel
from formsel.support.forks import can_fork, in_forks

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORTH = "(worth of the row)"
_LEAST_FORKED_WORK = 2.5  # with less, the pages that the forks copy cost what they save
_SLOW, _MANY_ROWS, _FEWER_FOLDS = 0.3, 2_000, 5
_MANY_SIZES = 50_000
_SHARE = 0.75  # in simulations, a kept variable's frequency is then that of fresh samples


class Reselection(NamedTuple):
    """What one run of the method chose."""

    terms: Mask
    """It marks the run's own terms."""
    size: int
    """How many terms it chose freely. Under `auto()`, some may be pairs that the run lacks."""
    r2: float
    surprise: float
    """Minus log p of the whole model, which weighs its fit against its size."""


Rerun = Callable[[np.random.Generator], Reselection]


class Predicted(NamedTuple):
    """One fold's held-out rows, by its own model and by the model with no terms."""

    y: Floats
    linear: Floats
    mean: Floats
    plain_linear: Floats
    plain_mean: Floats
    resampled: Mask | None = None
    """The terms that the fold chose, if it may count as a resample."""


FoldPredictor = Callable[[Mask, Mask], Predicted]
"""Takes the blocks to fit on and the rows to predict."""


@dataclass(frozen=True, eq=False)
class Resampler(ABC):
    run: Run

    fewest_rows_for_threads = 8_000  # below this, threads only queue for the interpreter's lock

    @property
    @abstractmethod
    def study(self) -> Study:
        """Gives the study from which a rerun starts."""

    @property
    def splitter(self) -> Splitter:
        return self.study.splitter

    def _fewer_folds_if_slow(self) -> Splitter:
        """Among many rows, a fold that fits on four fifths does as well as one on nine tenths."""
        study = self.study
        if self.work > _SLOW and len(study.rows) >= _MANY_ROWS and not study.options.folds:
            return replace(study.splitter, count=_FEWER_FOLDS)
        return study.splitter

    @property
    @abstractmethod
    def original(self) -> Reselection:
        """The run itself, as a rerun would give it."""

    @abstractmethod
    def resample(self) -> Rerun:
        """Gives the search on a random draw of the rows, or of whole groups."""

    @abstractmethod
    def permutation(self) -> Rerun:
        """Gives the search on a shuffled response."""

    def validation(self) -> tuple[Folds, FoldPredictor]:
        """Gives the folds of the sampled rows, and the whole procedure to run on each."""
        folds = self._folds_of(self.study.rows.drawn, self.run.drawn.batch.y)
        return folds, self._predictor(lambda train: self.fit_fold(folds.rows(train)))

    def _folds_of(self, table: Table, y: Floats) -> Folds:
        if self.splitter.time is None:
            return self.splitter.of_rows(y, self.study.groups_in(table))
        return self.splitter.of_periods(table)[0]

    def _predictor(self, fitted: Callable[[Mask], Run]) -> FoldPredictor:
        def predict(train: Mask, test: Mask) -> Predicted:
            fold = fitted(train)
            model, plain = fold.model, run(fold.study.with_only(())).model
            table = model.cleaning.apply(self.study.rows.drawn.take(test))
            linear, plain_linear = (
                each.linear(table, allow_unseen=True) for each in (model, plain)
            )
            y, _ = fold.study.outcome.values(table, model.spec.evaluator)
            mean, plain_mean = model.mean(linear), plain.mean(plain_linear)
            return Predicted(y, linear, mean, plain_linear, plain_mean, self.as_resample(fold))

        return predict

    @property
    def folds_are_resamples(self) -> bool:
        """Whether a fold's rows are so like a resample's that one search can serve as both."""
        return False

    def as_resample(self, fold: Run) -> Mask | None:
        """Marks the run's terms that a fold chose, if it may count as a resample."""
        return None

    def fit_fold(self, train: Mask) -> Run:
        return run(self.study.on(Held([self.study.rows.drawn.take(train)]), int(train.sum())))

    def _on_rows(self, table: Table, chances: Floats) -> Study:
        """A long table's draw favours a rare class, which the fold's weights must undo."""
        study = self.study
        if np.ptp(chances):
            batch = self.run.encoded.preprocessor(table)
            weights = Column(Kind.NUMERIC, batch.independent * worth(batch, chances))
            table = table.with_columns({_WORTH: weights})
            study = replace(study, roles=study.roles | {"frequencies": _WORTH})
        return study.on(Held([table]), len(table))

    @property
    @abstractmethod
    def work(self) -> float:
        """Estimates a rerun's seconds from sizes alone, so that no result depends on a clock."""

    @property
    def shuffle_work(self) -> float:
        """Estimates the seconds of a rerun on a shuffled response."""
        return self.work

    def approximations(self) -> list[Message]:
        return []

    @property
    def _fits_in_forks(self) -> bool:
        """Each fork would hold its own working copies of a long table."""
        return self.study.rows.chunks.is_held and not self.study.rows.is_long

    def would_fork(self, jobs: int) -> bool:
        is_worth_it = jobs > 1 and jobs * self.work > _LEAST_FORKED_WORK
        return is_worth_it and self._fits_in_forks and can_fork()

    def affordable(self, wanted: int, fewest: int, budget: float) -> int:
        return int(min(wanted, max(budget / self.work, fewest)))

    def each(
        self, name: str, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> list[Result | None]:
        """Does the jobs on every core. None stands for one that its rows could not support."""

        def attempt(job: Job) -> Result | None:
            try:
                return work(job)
            except FormselError:
                return None

        results: list[Result | None] = []
        with progress.task(name) as report:
            if self.would_fork(len(jobs)):
                return in_forks(attempt, jobs, report)
            uses_threads = len(self.study.rows) >= self.fewest_rows_for_threads
            for result in in_parallel(attempt, jobs) if uses_threads else map(attempt, jobs):
                results.append(result)
                report(len(results) / len(jobs))
        return results


def bootstrap_counts(rng: np.random.Generator, repeats: Floats, groups: Ints | None) -> Floats:
    """Draws cases, or whole groups, with replacement, and gives each row's count of cases."""
    if groups is None:
        return 1.0 * rng.multinomial(round(repeats.sum()), repeats / repeats.sum())
    codes = np.unique(groups, return_inverse=True)[1]
    units = codes.max() + 1
    return np.asarray(np.bincount(rng.integers(units, size=units), None, units)[codes] * repeats)


def subsample_shares(rng: np.random.Generator, repeats: Floats, groups: Ints | None) -> Floats:
    """Draws most cases, or whole groups, without replacement, and gives each row's share drawn."""
    if groups is None:  # numpy draws from under a billion cases
        codes, sizes = np.arange(len(repeats)), np.ceil(repeats / max(repeats.sum() / 5e8, 1))
    else:
        codes = np.unique(groups, return_inverse=True)[1]
        sizes = np.ones(codes.max() + 1)
    # Counting takes memory for each case, and is several times as fast where sizes are small.
    is_counted = len(sizes) > max(_MANY_SIZES, sizes.sum() / 4)
    drawn = rng.multivariate_hypergeometric(
        sizes.astype(np.int64),
        int(_SHARE * sizes.sum()),
        method="count" if is_counted else "marginals",
    )
    return np.asarray((drawn / np.maximum(sizes, 1))[codes])


def shuffled_order(rng: np.random.Generator, study: Study, table: Table) -> Ints:
    """Gives each row the row whose response it takes, so that dependent ones stay together.

    Whole groups change places, each in a new order, and a series is turned round a circle.
    """
    if study.group is not None:
        groups = unit_codes(table[study.group])
        given = np.lexsort([rng.random(len(groups)), rng.permutation(groups.max() + 1)[groups]])
        places = np.argsort(groups, kind="stable")
    elif study.serial is not None:
        places = np.argsort(table[study.serial].values, kind="stable")
        given = np.roll(places, rng.integers(len(table) // 10, len(table) - len(table) // 10))
    else:
        return rng.permutation(len(table))
    order = np.empty(len(table), dtype=np.intp)
    order[places] = given
    return order
