"""The one mechanism behind every sentence: set a variable, predict each real row, and average."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from formsel.arrays import Floats, Ints
from formsel.errors import DataError
from formsel.procedure.excerpt import Excerpt
from formsel.procedure.model import Model
from formsel.procedure.run import Run
from formsel.tables.table import Table

MOST_ROWS = 5_000
"""Beyond this, averages are over a seeded sample of the rows."""

Ranger = Callable[[Floats, Floats, Sequence[int]], tuple[Floats, Floats]]
"""From estimates, their gradients and the model's terms that they rest on, to 95% ranges."""


class Unit(StrEnum):
    RESPONSE = "response"
    PERCENT = "percent"
    POINTS = "percentage points"


def unit_of(model: Model) -> Unit:
    if model.family.is_binomial:
        return Unit.POINTS
    return Unit.PERCENT if model.is_proportional else Unit.RESPONSE


@dataclass(frozen=True)
class Gap:
    """One average prediction against another, in the probe's unit."""

    estimate: float
    low: float
    high: float
    before: float
    after: float

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True, eq=False)
class Probe:
    run: Run
    excerpt: Excerpt
    ranger: Ranger

    @cached_property
    def rows(self) -> Ints:
        count = len(self.excerpt.table)
        if count <= MOST_ROWS:
            return np.arange(count)
        rng = np.random.default_rng(self.run.study.options.seed)
        return np.sort(rng.choice(count, MOST_ROWS, replace=False))

    @cached_property
    def table(self) -> Table:
        return self.excerpt.table.only(self.run.model.kinds).take(self.rows)

    @cached_property
    def shares(self) -> Floats:
        cases = self.excerpt.sample.cases[self.rows]
        return cases / float(cases.sum())

    @cached_property
    def linear(self) -> Floats:
        return self.run.model.linear(self.table)

    @cached_property
    def matrix(self) -> Floats:
        return self.run.model.inputs(self.table)[0]

    @property
    def unit(self) -> Unit:
        return unit_of(self.run.model)

    def terms_with(self, name: str) -> list[int]:
        terms = self.run.model.encoding.terms
        return [index for index, term in enumerate(terms) if name in term.variables]

    def gaps(
        self, name: str, base: float, values: Floats, held: Mapping[str, float] | None = None
    ) -> list[Gap]:
        """Each value against the base, with any `held` variables set in every row too."""
        means, gradients = self._averages(name, np.append(base, values), held or {})
        if not np.isfinite(gradients).all() or (self.unit is Unit.PERCENT and not means.all()):
            raise DataError(
                f"The model has no prediction for some rows at these values of '{name}'."
            )
        scores = means
        if self.unit is Unit.PERCENT:
            scores, gradients = np.log(means), gradients / means[:, None]
        estimates = scores[1:] - scores[0]
        ends = self.ranger(estimates, gradients[1:] - gradients[0], self.terms_with(name))
        shown = self.shown(np.array([estimates, *ends]))
        return [
            Gap(estimate, low, high, float(means[0]), float(mean))
            for (estimate, low, high), mean in zip(shown.T.tolist(), means[1:], strict=True)
        ]

    def shown(self, scores: Floats) -> Floats:
        """From differences of averages, or of their logs, to the probe's unit."""
        if self.unit is Unit.POINTS:
            return 100 * np.clip(scores, -1, 1)
        return 100 * np.expm1(np.minimum(scores, 30)) if self.unit is Unit.PERCENT else scores

    def between(self, before: Floats | float, after: Floats) -> Floats:
        if self.unit is Unit.PERCENT:
            return 100 * (after / before - 1)
        return self.shown(after - before)

    def shifted(self, shifts: Floats) -> Floats:
        """What adding each amount to every row's linear predictor comes to."""
        means = self.run.model.mean(self.linear + np.append(0, shifts)[:, None]) @ self.shares
        return self.between(means[0], means[1:])

    def _averages(
        self, name: str, values: Floats, held: Mapping[str, float]
    ) -> tuple[Floats, Floats]:
        """The mean prediction at each value, and its gradient in the coefficients."""
        model, estimates = self.run.model, self.run.model.estimates
        terms = sorted({term for each in (name, *held) for term in self.terms_with(each)})
        columns = np.flatnonzero(np.isin(model.encoding.owners, terms))
        encoding = model.encoding.only(terms, columns)
        read = {variable for term in encoding.terms for variable in term.variables}
        # Where no other variable shares these terms, their columns are the same in every row.
        table = self.table.only(read).take(slice(None if read - {name, *held} else 1))
        slopes, rows = estimates.slopes[columns], estimates.rows(self.matrix)
        rest = self.linear - self.matrix[:, columns] @ slopes
        nudge = 1e-5 * (float(np.std(self.linear)) or 1.0)
        means, gradients = np.empty(len(values)), np.empty((len(values), len(estimates.values)))
        for at, value in enumerate(values):
            # A NaN stands for a gap, which the model fills and flags.
            setting = model.cleaning.apply(set_values(table, {**held, name: value}))
            varied = encoding.design(setting, allow_unseen=True).matrix()
            linear = rest + varied @ slopes
            means[at] = model.mean(linear) @ self.shares
            pull = (model.mean(linear + nudge) - model.mean(linear - nudge)) / (2 * nudge)
            pull *= self.shares
            gradients[at] = pull @ rows
            moved = (pull[:, None] * (varied - estimates.centres[columns])).sum(axis=0)
            gradients[at, columns + estimates.has_intercept] = moved
        return means, gradients


def set_values(table: Table, values: Mapping[str, float | Floats]) -> Table:
    columns = {
        name: replace(table[name], values=np.full_like(table[name].values, value), filled=None)
        for name, value in values.items()
    }
    return table.with_columns(columns)
