"""Runs a selection again on other rows, within a fixed amount of work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from formsel import progress
from formsel.arrays import Floats, Ints
from formsel.caching import cached_property
from formsel.cores import in_parallel
from formsel.errors import FormselError
from formsel.formula.directive import DEFAULT_BUDGET
from formsel.models.fitting import empty_fit
from formsel.models.linear import LeastSquares
from formsel.models.population import Population
from formsel.models.sample import Sample
from formsel.procedure.blocks import FEWEST_ROWS, WIDEST, Blocks
from formsel.procedure.run import Run, folds_of_rows
from formsel.procedure.study import Study
from formsel.search.methods import Search, search

Job = TypeVar("Job")
Result = TypeVar("Result")

_FEWEST_ROWS_FOR_THREADS = 8_000  # below this, threads only queue for the interpreter's lock
_FEWEST_EVENTS_FOR_BLOCKS = 1_000  # with fewer, one scoring step is no stand-in for a refit


@dataclass(frozen=True, eq=False)
class Reruns:
    run: Run

    @cached_property
    def study(self) -> Study:
        """An exact search gets a small part of its budget in each rerun."""
        study = self.run.study
        directive = study.plan.directive
        if directive.method != "all_possible":
            return study
        directive = replace(directive, top=None, budget=(directive.budget or DEFAULT_BUDGET) / 200)
        return replace(study, plan=replace(study.plan, directive=directive))

    @cached_property
    def search_effort(self) -> float:
        """Roughly the seconds that one search takes, from sizes alone, so that counts repeat."""
        found, directive = self.run.search, self.study.plan.directive
        is_linear = self.run.model.family.is_least_squares or self.by_blocks
        fits = (
            [self.run.population.least_squares.empty()] if is_linear else [found.start, found.end]
        )
        effort = max(fit.effort for fit in fits) * (len(found.moves) + 1)
        if directive.score == "cv":
            effort *= 10 * (2 if is_linear else len(found.end.terms) / 3)
        if found.ranking is not None:
            effort = effort * len(found.end.terms) + min(found.ranking.work, directive.budget or 0)
        if is_linear:
            return effort
        refitted = (
            1 / 5 if self.run.model.family.has_deviance_bounds else 1 / 2
        )  # of candidates, per step
        return effort * (2 + refitted * len(self.run.kept))

    @cached_property
    def pass_effort(self) -> float:
        rows, width = len(self.study.rows), len(self.run.population.encoding.regressors) + 1
        return 0.0 if self.by_blocks else rows * width * (4e-9 + 2e-11 * min(width, rows))

    def affordable(self, wanted: int, fewest: int, effort: float, work: float) -> int:
        return int(min(wanted, max(work / effort, fewest)))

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

    def search(self, sample: Sample, groups: Ints | None) -> Search:
        study, directive = self.study, self.study.plan.directive
        is_clear_cut = self.run.population.least_squares.summary.is_clear_cut
        empty = empty_fit(Population.of_sample(sample, is_clear_cut), study.outcome.family)
        folds = folds_of_rows(study, sample, groups) if directive.score == "cv" else []
        return search(empty, study.space, directive, folds)

    def search_summary(self, problem: LeastSquares) -> Search:
        """With no rows to hold out, AIC stands in for cross-validation, which tends to it."""
        directive = self.study.plan.directive
        directive = replace(directive, score="aic") if directive.score == "cv" else directive
        return search(problem.empty(), self.study.space, directive)

    def search_blocks(self, blocks: Blocks, counts: Floats) -> Search:
        """With each block taken so many times."""
        study, directive = self.study, self.study.plan.directive
        folds = blocks.folds(counts, study.options.folds) if directive.score == "cv" else []
        if not folds:
            return self.search_summary(blocks.problem(counts))
        return search(blocks.problem(counts).empty(), study.space, directive, folds)

    @cached_property
    def by_blocks(self) -> bool:
        """Whether reruns work on sums of blocks, and not on rows."""
        run, study = self.run, self.run.study
        return study.rows.is_long or (
            len(study.rows) >= FEWEST_ROWS
            and min(study.outcome.class_sizes or [len(study.rows)]) >= _FEWEST_EVENTS_FOR_BLOCKS
            and not run.separating
            and run.population.least_squares.summary.is_clear_cut
            and len(run.population.encoding.regressors) <= WIDEST
        )

    @cached_property
    def blocks(self) -> Blocks:
        return self.run.coded.blocks(self.run.fitted, self.run.columns)
