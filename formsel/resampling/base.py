"""What every way of rerunning a selection provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from formsel import progress
from formsel.data.splitter import Folds
from formsel.errors import FormselError
from formsel.methods.base import Search
from formsel.pipeline.run import Run
from formsel.pipeline.study import Study
from formsel.results.messages import Message
from formsel.search.fit import Fit
from formsel.solvers.linear import LeastSquares
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property
from formsel.support.cores import in_parallel

Job = TypeVar("Job")
Result = TypeVar("Result")
Rerun = Callable[[np.random.Generator], Search]

_FEWEST_ROWS_FOR_THREADS = 8_000  # below this, threads only queue for the interpreter's lock


class Predicted(NamedTuple):
    """One fold's held-out rows, by its own model and by the model with no terms."""

    y: Floats
    linear: Floats
    mean: Floats
    plain_linear: Floats
    plain_mean: Floats


FoldPredictor = Callable[[Mask, Mask], Predicted]
"""Takes the blocks to fit on and the rows to predict."""


@dataclass(frozen=True, eq=False)
class Resampler(ABC):
    run: Run

    @cached_property
    def study(self) -> Study:
        return self.run.study.by(self.run.study.method.for_reruns())

    @abstractmethod
    def bootstrap(self) -> Rerun:
        """Gives the search on rows, or whole groups, drawn with replacement."""

    @abstractmethod
    def permutation(self) -> Rerun:
        """Gives the search on a shuffled response."""

    @abstractmethod
    def validation(self) -> tuple[Folds, FoldPredictor]:
        """Gives the folds of the sampled rows, and the whole procedure to run on each."""

    @property
    @abstractmethod
    def work(self) -> float:
        """Roughly the seconds that a rerun takes, from sizes alone. It sets only their number."""

    def null_deviance(self, shuffled: Fit) -> float:
        """Gives the deviance of which a fit to a shuffled response explains a share."""
        return shuffled.likelihood.null_deviance

    def approximations(self) -> list[Message]:
        return []

    def search_summary(self, problem: LeastSquares) -> Search:
        return self.study.method.run(problem.empty(), self.study.space)

    def _linear_work(self) -> float:
        found = self.run.search
        work = self.study.method.work(found, self.run.training.least_squares.empty().effort)
        return work * (20 if found.is_cross_validated else 1)

    def affordable(self, wanted: int, fewest: int, budget: float) -> int:
        return int(min(wanted, max(budget / self.work, fewest)))

    def each(
        self, name: str, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> list[Result | None]:
        """None stands for a rerun that its rows could not support."""

        def attempt(job: Job) -> Result | None:
            try:
                return work(job)
            except FormselError:
                return None

        spread = in_parallel if len(self.study.rows) >= _FEWEST_ROWS_FOR_THREADS else map
        results: list[Result | None] = []
        with progress.task(name) as report:
            for result in spread(attempt, jobs):
                results.append(result)
                report(len(results) / len(jobs))
        return results
