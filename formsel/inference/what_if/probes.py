"""Asks the real model what a factor's columns are, at made-up rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.design.spec import ModelSpec, Regressor
from formsel.design.terms import Factor, Term, is_pair
from formsel.pipeline.model import Model
from formsel.pipeline.offsets import total_offset
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property


class _Refused(Exception):
    def __init__(self, rows: Mask) -> None:
        self.rows = rows


class _MadeUpRows(Table):
    """Every refusal of the model's names its rows, which here tells us the ones to leave out."""

    def name_rows(self, rows: Mask) -> NoReturn:
        raise _Refused(rows)


@dataclass(frozen=True, eq=False)
class Probe:
    """A factor of a model, or one of its offsets."""

    model: Model
    factor: Factor

    @property
    def is_offset(self) -> bool:
        return self.factor in self.model.offsets

    @property
    def is_joint(self) -> bool:
        """Tells whether it may need a table of its variables together, which a pair never does."""
        return len(self.factor.subjects) > 1 and not is_pair(self.factor.node)

    @cached_property
    def width(self) -> int:
        """Counts its columns, but not the last that `at` gives, which holds a level's variance."""
        if self.is_offset:
            return 1
        return self.model.spec.factor_levels[self.factor.key].columns

    @cached_property
    def _spec(self) -> ModelSpec:
        columns = (Regressor("", 0, ((self.factor.key, at),)) for at in range(self.width))
        return replace(self.model.spec, terms=(Term((self.factor,)),), regressors=tuple(columns))

    def at(self, columns: Mapping[str, Column], allow_unseen: bool = False) -> Floats:
        """Has a dimension for each subject, and one for the columns. NaN stands for undefined."""
        sides = {name: columns[name] for name in self.factor.subjects}
        shape = tuple(map(len, sides.values()))
        grid = np.indices(shape).reshape(len(shape), -1)
        # A cycle is read from a column of its own, so the value of its date does not matter.
        rows = dict.fromkeys(self.factor.variables, Column(Kind.DATE, np.zeros(grid.shape[1])))
        rows |= {name: each.take(at) for (name, each), at in zip(sides.items(), grid, strict=True)}
        table = _MadeUpRows(rows, np.arange(grid.shape[1]))
        found = np.full((len(table), self.width + 1), np.nan)
        while len(table):
            try:
                found[table.positions] = self._evaluate(table, allow_unseen)
                break
            except _Refused as refusal:
                table = table.take(~refusal.rows)
        return found.reshape(*shape, -1)

    def _evaluate(self, table: Table, allow_unseen: bool) -> Floats:
        if self.is_offset:
            offset = total_offset((self.factor,), table, self.model.spec.evaluator)
            return np.column_stack([np.asarray(offset), np.zeros(len(table))])
        spec = self._spec
        variances = spec.level_variances(table) if spec.is_condensed else np.zeros(len(table))
        return np.column_stack([spec.design(table, allow_unseen).matrix(), variances])


def probes_of(model: Model) -> list[Probe]:
    return [Probe(model, each) for each in (*model.spec.factors.values(), *model.offsets)]
