"""A fitted model: all that prediction needs, and no rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from formsel.arrays import Floats, Ints
from formsel.chunks.summaries import Extent
from formsel.design.encoding import Encoding
from formsel.design.evaluation import Evaluator
from formsel.design.response import ResponseScale
from formsel.design.terms import Factor
from formsel.formula.syntax import Node
from formsel.models.estimates import Estimates
from formsel.models.families import Family
from formsel.tables.column import Column, Kind
from formsel.tables.gaps import Cleaning, GapRule
from formsel.tables.table import Table

INTERCEPT = "(Intercept)"


@dataclass(frozen=True, eq=False)
class Model:
    response: Node
    scale: ResponseScale
    family: Family
    event: str | None
    encoding: Encoding
    offsets: tuple[Factor, ...]
    kinds: Mapping[str, Kind]
    """Of every column that prediction reads."""
    gap_rule: GapRule
    cleaning: Cleaning
    estimates: Estimates
    extents: Mapping[str, tuple[float, float]]
    """Round numbers just beyond each numeric predictor's fitted values."""

    @cached_property
    def formula(self) -> str:
        parts = [term.text for term in self.encoding.terms] + [each.text for each in self.offsets]
        if not self.encoding.intercept:
            parts.insert(0, "0")
        return f"{self.response.place.text} ~ {' + '.join(parts) or '1'}"

    @property
    def coefficient_names(self) -> list[str]:
        names = [regressor.name for regressor in self.encoding.regressors]
        return [INTERCEPT, *names] if self.encoding.intercept else names

    @property
    def is_proportional(self) -> bool:
        """Whether a term multiplies the prediction, so that gaps are best given in percent."""
        return self.scale.is_proportional or (self.family.link == "log" and not self.scale.steps)

    def levels_of(self, name: str) -> list[str]:
        """The labels of a column that the model knows."""
        encoding = self.encoding
        coded = (
            encoding.codings[key]
            for key, each in encoding.factors.items()
            if each.variables == (name,)
        )
        return [
            *(level for coding in coded for level in coding.levels),
            *self.cleaning.pooled.get(name, ()),
        ]

    def positions_of(self, term: int) -> Ints:
        """Of a term's coefficients among the estimates."""
        return np.flatnonzero(self.encoding.owners == term) + self.encoding.intercept

    def inputs(self, table: Table, allow_unseen: bool = False) -> tuple[Floats, Floats]:
        """The design matrix and the offset, for rows whose gaps are filled or gone."""
        offset = total_offset(self.offsets, table, self.encoding.evaluator)
        matrix = self.encoding.design(table, allow_unseen).matrix()
        return matrix, np.zeros(len(table)) if offset is None else offset

    def linear(self, table: Table, allow_unseen: bool = False) -> Floats:
        matrix, offset = self.inputs(table, allow_unseen)
        return self.estimates.linear(matrix) + offset

    def mean(self, linear: Floats) -> Floats:
        """The expected response, in its own units."""
        return self.scale.restore(self.family.mean(linear), mean=True)


def total_offset(offsets: tuple[Factor, ...], table: Table, evaluator: Evaluator) -> Floats | None:
    parts = []
    for offset in offsets:
        value = evaluator.column(offset.node, table)
        if not isinstance(value, Column) or value.kind not in (Kind.NUMERIC, Kind.BOOLEAN):
            raise offset.node.place.error("An offset must be a single column of numbers.")
        parts.append(value.numbers())
    return np.sum(parts, axis=0) if parts else None


def rounded_outwards(extent: Extent) -> tuple[float, float]:
    """So that a saved model gives away no row's value."""
    low, high = extent.low, extent.high
    unit = 10.0 ** math.floor(math.log10(high - low or 1) - 0.5)
    return math.floor(low / unit) * unit, math.ceil(high / unit) * unit
