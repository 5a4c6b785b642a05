"""A fitted model: all that prediction needs, and no rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from formsel.chunks.summaries import Extent
from formsel.data.cleaning import Cleaning
from formsel.data.column import Kind
from formsel.data.missing import MissingRule
from formsel.data.no_answers import Codes
from formsel.data.table import Table
from formsel.design.response import ResponseScale
from formsel.design.spec import ModelSpec
from formsel.design.terms import Factor
from formsel.errors import DataError
from formsel.families.base import Family
from formsel.families.cox import Cox
from formsel.families.joint import Classes, JointFamily
from formsel.formula.syntax import Node
from formsel.pipeline.estimability import Aliases
from formsel.pipeline.offsets import strata_of, total_offset
from formsel.pipeline.spread import Spread
from formsel.results.labels import INTERCEPT, label_of
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates
from formsel.solvers.joint.estimates import JointEstimates
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property


class Evaluated(NamedTuple):
    """A model's design matrix and linear predictor for some rows."""

    matrix: Floats
    linear: Floats
    """Where it is not estimable, it is as close to the average as the fitted rows allow."""
    is_estimable: Mask


@dataclass(frozen=True, eq=False)
class Model:
    response: Node
    scale: ResponseScale
    family: Family
    event: str | None
    spec: ModelSpec
    offsets: tuple[Factor, ...]
    kinds: Mapping[str, Kind]
    """The kind of every column that prediction reads."""
    missing_rule: MissingRule
    cleaning: Cleaning
    estimates: Estimates
    extents: Mapping[str, tuple[float, float]]
    """Round numbers just beyond each numeric predictor's fitted values."""
    aliases: Aliases
    no_answers: Codes
    states_family: bool
    """Whether the formula names the family, which `all_in()` would not choose by itself."""
    spread: Spread | None = None
    """It is found only for prediction intervals, where the noise is not even and normal."""

    @cached_property
    def formula(self) -> str:
        parts = [term.text for term in self.spec.terms] + [each.text for each in self.offsets]
        if not self.spec.intercept:
            parts.insert(0, "0")
        left = self.response.place.text
        if self.states_family:
            shared = {} if self.family.has_shape else self.family.parameters
            arguments = [left, *(f"{name}={label_of(value)}" for name, value in shared.items())]
            left = f"{self.family.name}({', '.join(arguments)})"
        return f"{left} ~ {' + '.join(parts) or '1'}"

    @property
    def entries(self) -> list[str]:
        return list(dict.fromkeys(term.entry for term in self.spec.terms))

    @property
    def coefficient_names(self) -> list[str]:
        names = [regressor.name for regressor in self.spec.regressors]
        if isinstance(self.family, JointFamily):
            return self.family.coefficient_names(names)
        return [INTERCEPT, *names] if self.spec.intercept else names

    @property
    def aliased_names(self) -> list[str]:
        """The kept terms' columns that were not estimated, such as an interaction's empty cell."""
        return [regressor.name for regressor in self.aliases.regressors]

    @property
    def is_proportional(self) -> bool:
        """Whether a term multiplies the prediction, so that gaps are best given in percent."""
        return self.scale.is_proportional or (
            self.family.link_function.is_multiplicative and not self.scale.steps
        )

    def levels_of(self, name: str) -> list[str]:
        """Gives the labels of a column that the model knows."""
        spec = self.spec
        own = {key: each for key, each in spec.factors.items() if each.variables == (name,)}
        learnt = spec.evaluator.only([each.node for each in own.values()]).memory.values()
        return [
            *(level for key in own for level in spec.factor_levels[key].levels),
            *(level for each in learnt for level in each.get("levels") or ()),
            *self.cleaning.pooled.get(name, ()),
        ]

    def positions_of(self, term: int) -> Ints:
        """Gives the positions of a term's coefficients among the estimates."""
        return self.estimates.positions(np.flatnonzero(self.spec.owners == term))

    @cached_property
    def printed_terms(self) -> Ints:
        """The term of each of the usual coefficients, or -1 for an intercept."""
        return np.asarray(np.append(self.spec.owners, -1)[self.estimates.printed_columns])

    def tied_to(self, name: str) -> list[str]:
        """Gives the variables, this one included, of which some combinations never occur."""
        return sorted(next((each for each in self._tied if name in each), ()))

    @cached_property
    def _tied(self) -> list[set[str]]:
        return self.aliases.tied_variables(self.spec)

    def evaluate(self, table: Table, allow_unseen: bool = False) -> Evaluated:
        """Evaluates the model on rows that have no missing values left."""
        design = self.spec.design(table, allow_unseen)
        matrix, is_estimable = design.matrix(), np.ones(len(table), dtype=bool)
        linear = self.estimates.linear(matrix)
        if (offset := total_offset(self.offsets, table, self.spec.evaluator)) is not None:
            linear += offset
        strata = None if allow_unseen else strata_of(self.offsets, table, self.spec.evaluator)
        if strata is not None and (strata < 0).any():
            raise DataError(
                f"The model has not seen the stratum of {table.name_rows(strata < 0)}, and so has "
                'no baseline for it. To give such rows the average one, pass unseen="average".'
            )
        if self.aliases.regressors:
            departures = self.aliases.departures(design, matrix - self.estimates.centres)
            linear += departures @ self.aliases.slopes
            is_estimable &= ~departures.any(axis=1)
        return Evaluated(matrix, linear, is_estimable)

    def shown_as(self, shown: int) -> "Model":
        """Gives the same model, with its figures about another of its classes."""
        assert isinstance(self.family, Classes) and isinstance(self.estimates, JointEstimates)
        family = replace(self.family, shown=shown)
        estimates = self.estimates.shown_as(family)
        return replace(self, family=family, event=family.classes[shown], estimates=estimates)

    def later_by(self, table: Table, time: float | None) -> tuple[Floats, Floats] | None:
        """Gives what a Cox model's linear predictor and its variance gain, at this time."""
        if not isinstance(family := self.family, Cox) or family.horizon is None:
            return None
        strata = strata_of(self.offsets, table, self.spec.evaluator)
        own = np.zeros(len(table)) if strata is None else 1.0 * strata
        heights, variances = family.baseline(own, family.horizon if time is None else time)
        with np.errstate(divide="ignore"):
            shifts = 0 * heights if time is None else np.log(heights)
        return shifts, (variances > 0) * (variances - self.estimates.root[0, 0] ** 2)

    def actual(self, batch: Batch, linear: Floats | None = None) -> Floats:
        """Gives the rows' outcomes in their own units. Those not known need `linear`."""
        if linear is None or self.family.is_row_sum:
            return self.scale.restore(batch.y)
        return self.family.actual(batch.responses, linear)

    def linear(self, table: Table, allow_unseen: bool = False) -> Floats:
        return self.evaluate(table, allow_unseen).linear

    def mean(self, linear: Floats) -> Floats:
        """The expected response, in its own units."""
        return self.scale.restore(self.family.prediction(linear), mean=True)


def rounded_outwards(extent: Extent) -> tuple[float, float]:
    """Widens an extent to round numbers, so that a saved model gives away no row's value."""
    low, high = extent.low, extent.high
    unit = 10.0 ** math.floor(math.log10(high - low or 1) - 0.5)
    return math.floor(low / unit) * unit, math.ceil(high / unit) * unit
