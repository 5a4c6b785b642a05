"""A model's average prediction at each value of a variable: partial dependence (Friedman 2001)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from formsel.data.table import Table
from formsel.errors import DataError
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.contrasts.standardisation import set_values
from formsel.inference.populations.distribution import Distribution, slice_means
from formsel.pipeline.near_copies import matched
from formsel.pipeline.offsets import total_offset
from formsel.pipeline.run import Run
from formsel.pipeline.subsample import SLICE_CELLS
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL
from formsel.results.variables import Shape
from formsel.support.arrays import Floats
from formsel.support.rounding import significant

Key = TypeVar("Key")

_MOST_ROWS = 1_000
_BEYOND = np.array([0.05, 0.15, 0.4, 1, 4])  # of the span, since a later table may lie there
_TOWARDS_ZERO = np.array([0.7, 0.4, 0.1])  # where a log bends most


@dataclass(frozen=True)
class Relation:
    """The averages are in the outcome's own units."""

    shape: str
    levels: dict[str, float]
    values: list[float]
    averages: list[float]
    in_groups: list[float] = field(default_factory=list)
    """These are the average predictions of each group's own rows, with nothing set."""
    leader: str | None = None
    """It is the near-copy under whose name the report tells of this one."""


class PartialDependence:
    """It averages over rows that are spread evenly over the predictions, and so stand for all."""

    def __init__(self, run: Run) -> None:
        sample, self._run = run.subsample, run
        rows, shares = np.arange(len(sample.table)), sample.batch.cases / sample.batch.cases.sum()
        if len(rows) > _MOST_ROWS:
            order = np.argsort(sample.linear, kind="stable")
            steps = (np.arange(_MOST_ROWS) + 0.5) / _MOST_ROWS
            rows = order[np.searchsorted(np.cumsum(shares[order]), steps)]
            shares = np.full(_MOST_ROWS, 1 / _MOST_ROWS)
        self._table = sample.table.only([*run.model.kinds, *run.model.spec.subjects]).take(rows)
        self._linear, self._shares = sample.linear[rows], shares

    def relation(self, name: str, spread: Distribution, quoted: Sequence[float]) -> Relation:
        """`quoted` are values of a number at which the report compares it."""
        sample, spec = self._run.subsample, self._run.model.spec
        column = sample.table[name]
        if not spread.means:
            coded = column.as_categorical()
            codes, first = np.unique(coded.values, return_index=True)
            at = dict(zip((coded.levels[code] for code in codes), first, strict=True))
            labels = [label for label in spread.levels if label in at and label != POOLED_LEVEL]
            found = self._averages(name, column.values[[at[label] for label in labels]])
            return Relation(Shape.LEVELS.value, _finite(labels, found), [], [])
        own = variable_of(name, column, sample.batch, list(spec.factors.values()), spec)
        values = np.unique([*spread.means, *quoted, *own.knots, *_beyond(spread, own.shape)])
        if own.shape is Shape.STEP:  # the value just below a cut makes the jump upright
            values = np.union1d(values, np.nextafter(own.knots, -np.inf))
        found = self._averages(name, values)
        levels = {}
        if MISSING_LEVEL in spread.levels:
            levels = _finite([MISSING_LEVEL], self._averages(name, np.array([np.nan])))
        curve, in_groups = _finite(values.tolist(), found), self._in_groups(name, spread)
        leader = None if (head := self._run.near_copies.leader(name)) == name else head
        return Relation(
            own.shape.value, levels, list(curve), list(curve.values()), in_groups, leader
        )

    def _in_groups(self, name: str, spread: Distribution) -> list[float]:
        sample, column = self._run.subsample, self._run.subsample.table[name]
        order = np.argsort(column.values, kind="stable")
        order = order if column.filled is None else order[~column.filled[order]]
        predicted = self._run.model.mean(sample.linear[order])
        found = slice_means(sample.batch.cases[order], predicted, np.array(spread.shares))
        return [significant(each, 8) for each in found] if np.isfinite(found).all() else []

    def _averages(self, name: str, values: Floats) -> Floats:
        """Gives NaN at a value that some transform cannot take."""
        if not len(values):
            return np.empty(0)
        try:
            with np.errstate(all="ignore"):
                linear = self._linear + self._shifts(name, values)
                return np.asarray(self._run.model.mean(linear) @ self._shares)
        except DataError:
            if len(values) == 1:
                return np.array([np.nan])
            return np.concatenate([self._averages(name, x) for x in np.array_split(values, 2)])

    def _shifts(self, name: str, values: Floats) -> Floats:
        """Gives what each value adds to each row's linear predictor. Near-copies move with it."""
        model, table = self._run.model, self._table
        settings = {name: values}
        leader = self._run.near_copies.leader(name)
        for other in (leader, *self._run.near_copies.followers.get(leader, ())):
            if other != name and np.isfinite(values).all():
                settings[other] = _following(table[name].values, table[other].values, values)
        terms = [at for at, x in enumerate(model.spec.terms) if settings.keys() & set(x.subjects)]
        columns = np.flatnonzero(np.isin(model.spec.owners, terms))
        spec = model.spec.only(terms, columns)
        offsets = tuple(each for each in model.offsets if name in each.variables)
        read = [x for each in (*spec.factors.values(), *offsets) for x in each.variables]
        read += [*spec.subjects, *model.cleaning.only(read).needs]
        table = table.only(read)

        whole = None if model.estimates.equations == 1 else model.evaluate(self._table, True).matrix

        def part(rows: Table) -> Floats:
            own = spec.design(rows, True).matrix()
            if whole is not None:
                matrix = np.tile(whole, (len(rows) // len(whole), 1))
                matrix[:, columns] = own
                return model.estimates.linear(matrix)
            found = own @ model.estimates.slopes[columns]
            offset = total_offset(offsets, rows, spec.evaluator)
            return found if offset is None else found + offset

        # Where no other variable shares these terms, one row stands for all.
        is_alone = set(read) == settings.keys() and whole is None
        count, parts = 1 if is_alone else len(table), []
        step = SLICE_CELLS // (count * (len(model.spec.regressors) + len(read))) + 1
        for at in range(0, len(values), step):
            given = {key: np.repeat(each[at : at + step], count) for key, each in settings.items()}
            rows = table.take(np.arange(len(given[name])) % count)
            parts.append(part(model.cleaning.apply(set_values(rows, given))).reshape(-1, count))
        return np.vstack(parts) - part(table)


def _beyond(spread: Distribution, shape: Shape) -> Floats:
    if shape is Shape.LEVELS:
        return np.empty(0)
    low, high = spread.means[0], spread.means[-1]
    room = _BEYOND * (high - low)
    return np.concatenate([low - room, high + room, low * _TOWARDS_ZERO if low > 0 else []])


def _following(leader: Floats, follower: Floats, values: Floats) -> Floats:
    """Beyond the rows, the follower goes on along its line."""
    inside = values.clip(leader.min(), leader.max())
    slope = np.cov(leader, follower)[0, 1] / np.var(leader, ddof=1)
    found = np.array([matched(leader, follower, value) for value in inside.tolist()])
    return np.asarray(found + slope * (values - inside))


def _finite(keys: Sequence[Key], averages: Floats) -> dict[Key, float]:
    pairs = zip(keys, averages.tolist(), strict=True)
    return {key: significant(value, 12) for key, value in pairs if np.isfinite(value)}
