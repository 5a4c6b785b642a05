"""Realistic values at which to compare a variable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.identifiers import are_years
from formsel.design.categories import FACTOR_MAKERS
from formsel.design.spec import ModelSpec
from formsel.design.terms import Factor, is_log, is_pair, is_shape
from formsel.errors import OptionError
from formsel.formula.syntax import Call, Name, Node
from formsel.results.labels import MISSING_LEVEL, label_of, round_step, truth_of
from formsel.results.ordering import natural_order
from formsel.results.variables import FEWEST_QUOTED, Shape, Variable
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints, weighted_quantile
from formsel.support.caching import cached_property
from formsel.support.rounding import significant

FEW_VALUES = 12
_BESIDE_JUMP = 0.1  # the share of rows between a jump on a slope and a value beside it
_DATE_STEPS = (1 / 24, 1.0, 7.0, 30.0, 365.0, 3652.0)


@dataclass(frozen=True, eq=False)
class Observed:
    """The observed values of a column, with the shape that the model gives it."""

    name: str
    shape: Shape
    column: Column
    weights: Floats
    """Cases per row; zero where the value was filled in."""
    heads: Floats
    """What was observed in each row, by which the size of a group is told."""
    filled_cases: float = 0.0
    knots: tuple[float, ...] = ()
    """Where its own step jumps, or its own curve bends."""
    has_slope: bool = False
    """Whether its step is on a line."""

    @classmethod
    def of(cls, name: str, shape: Shape, column: Column, batch: Batch) -> Self:
        cases, heads, filled = batch.cases, batch.heads, column.filled
        if filled is None:
            return cls(name, shape, column, cases, heads)
        return cls(name, shape, column, cases * ~filled, heads, float(heads @ filled))

    @cached_property
    def observed(self) -> Floats:
        return self.column.values[self.weights > 0]

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.observed == np.floor(self.observed)).all())

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.column.values)

    def quantiles(self, shares: Sequence[float] | Floats) -> Floats:
        return weighted_quantile(self.column.values, self.weights, shares, self._order)

    def levels(self) -> tuple[Floats, list[str], Floats]:
        """Each value that occurs, its label and its cases."""
        values, cases = self.tally
        return values, [label_of(self.described.as_given(each)) for each in values.tolist()], cases

    @cached_property
    def tally(self) -> tuple[Floats, Floats]:
        """Gives each value that was observed, and its cases."""
        order = self._order[self.weights[self._order] > 0]
        values = self.column.values[order]
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
        return values[starts], np.add.reduceat(self.heads[order], starts).astype(float)

    @cached_property
    def unusual_cases(self) -> float:
        """How many differ from the commonest value."""
        return float(self.tally[1].sum() - self.tally[1].max())

    @property
    def is_sparse(self) -> bool:
        """Whether it lacks two groups of rows that are large enough to quote."""
        if self.shape is Shape.LEVELS:
            return bool((self.tally[1] >= FEWEST_QUOTED).sum() < 2)
        return self.unusual_cases < FEWEST_QUOTED

    @cached_property
    def described(self) -> Variable:
        column, values = self.column, self.observed
        low, high = self.quantiles([0.05, 0.95]).tolist()
        is_date = column.kind is Kind.DATE
        labels = [label for label in column.levels if label != MISSING_LEVEL]
        if not labels and not is_date and np.isin(values, (0, 1)).all():
            labels = ["0", "1"]
        order = tuple(natural_order(column.levels, column.is_factor) or ())
        return Variable(
            self.name,
            self.shape,
            column.levels,
            is_date=is_date,
            is_whole=self.is_whole,
            holds_years=are_years(values),
            spread=float(np.ptp(values)),
            bulk=(low, high),
            is_flag=len(labels) == 2 and set(map(truth_of, labels)) == {False, True},
            order=order,
            is_scale=bool(order) and natural_order(column.levels) == list(order),
        )

    def rounded(self, value: float, precision: float) -> float:
        """A round number near the value, still within the data."""
        observed = self.observed
        if self.column.kind is Kind.DATE:
            unit = 1.0 if precision >= 1 else 1 / 24
        else:
            unit = round_step(precision / 10)
            unit = max(unit, 1.0) if self.is_whole else unit
        near = significant(round(value / unit) * unit)
        return near if observed.min() <= near <= observed.max() else float(value)


def variable_of(
    name: str,
    column: Column,
    batch: Batch,
    factors: Sequence[Factor],
    spec: ModelSpec | None = None,
) -> Observed:
    """A `pair()` is centred, so it leaves a variable the shape of its own term."""
    factors = [each for each in factors if name in each.subjects]
    factors = [each for each in factors if not is_pair(each.node)] or factors
    variable = Observed.of(name, Shape.LEVELS, column, batch)
    if not variable.weights.any():
        variable = replace(variable, weights=batch.cases)
    shapes = {_shape_of(factor.node) for factor in factors}
    values = variable.observed
    two_valued = ((values == values.min()) | (values == values.max())).all()
    if column.kind.has_levels or Shape.LEVELS in shapes or two_valued:
        return variable
    if spec is not None and len(factors) == 1 and _is_of_column(own := factors[0]):
        learnt = spec.evaluator.memory[own.key]
        if "cuts" in learnt:
            has_slope = spec.factor_levels[own.key].width > len(learnt["cuts"])
            knots = tuple(learnt["cuts"])
            return replace(variable, shape=Shape.STEP, knots=knots, has_slope=has_slope)
        variable = replace(variable, knots=tuple(learnt.get("knots", ())))
    shape = shapes.pop() if len(shapes) == 1 else Shape.CURVE
    has_no_ratios = shape is Shape.LOGGED and (column.kind is Kind.DATE or values.min() <= 0)
    return replace(variable, shape=Shape.CURVE if has_no_ratios else shape)


def _is_of_column(factor: Factor) -> bool:
    node = factor.node
    return is_shape(node) and not is_pair(node) and isinstance(node.arguments[0], Name)


def _shape_of(node: Node) -> Shape:
    match node:
        case Name():
            return Shape.STRAIGHT
        case Call(function="scale" | "I" | "as.numeric" | "as.character", arguments=(inner, *_)):
            return _shape_of(inner)
        case Call() if is_log(node):
            return Shape.LOGGED
        case Call(function="line", arguments=(Name(), *_)):
            return Shape.STRAIGHT
        case Call(function=name, arguments=(inner, *_)) if name in (
            *FACTOR_MAKERS,
            "relevel",
            "shrunk",
        ):
            return (
                Shape.LEVELS if _shape_of(inner) in (Shape.STRAIGHT, Shape.LEVELS) else Shape.CURVE
            )
    return Shape.CURVE


def two_values(
    variable: Observed, step: float | None = None, is_wide: bool = False
) -> tuple[float, float]:
    """Gives two round values about as far apart as the quartiles, or a log's double.

    A wide step spans most of the rows, over which a line is right even if the truth bends a little.
    """
    outer = 0.12 if is_wide else 0.25
    least, low, lower, upper, high, most = variable.quantiles(
        [0, 0.05, outer, 1 - outer, 0.95, 1]
    ).tolist()
    if step is not None and step > most - least:
        raise OptionError(
            f"columns: the step of '{variable.name}' is {step:g}, but its values span only "
            f"{most - least:g}. Choose a smaller step."
        )
    if lower == upper:
        lower, upper = (low, high) if low < high else _beside_mass(variable, lower)
    if step is None and len(variable.tally[0]) <= FEW_VALUES:
        return lower, upper
    if step is None and variable.shape is Shape.LOGGED and 1.7 * lower < upper < 3 * lower:
        start = variable.rounded((lower * upper / 2) ** 0.5, lower)
        if least <= start <= most / 2:
            return start, 2 * start
    is_own, step = step is not None, step or _step(variable, upper - lower, most - least)
    start = max((lower + upper - step) / 2, min(low, lower))
    if variable.column.kind is not Kind.DATE:
        for unit in (step, round_step(step / 2), round_step(step / 5)):
            near = significant(round(start / unit) * unit)
            is_inside = least <= near <= most - step and abs(near - start) <= step / 5
            if is_inside and (near.is_integer() or not variable.is_whole):
                return near, significant(near + step)
    start = max(min(variable.rounded(start, step), most - step), least)
    if is_own or variable.column.kind is Kind.DATE:
        return start, start + step
    return start, variable.rounded(start + step, step)


def _beside_mass(variable: Observed, mass: float) -> tuple[float, float]:
    """Sets the value that nearly all the rows have against the middle one of the rest."""
    others = np.sort(variable.observed[variable.observed != mass])
    other = float(others[len(others) // 2]) if len(others) else mass
    return min(mass, other), max(mass, other)


def _step(variable: Observed, spread: float, extent: float) -> float:
    if variable.column.kind is Kind.DATE:
        return max(
            (step for step in _DATE_STEPS if step <= min(2 * spread, extent)), default=extent
        )

    step = round_step(spread)
    if step > 1.3 * spread:  # rather too small a step than one that leaves the bulk of the data
        step = round_step(step / 2.2)
    step = step if step <= extent else round_step(spread / 2)
    return max(step, 1.0) if variable.is_whole else step


def grid(variable: Observed, points: int = 33) -> Floats:
    """Values across the bulk of the data, for a curve."""
    low, high = variable.quantiles([0.01, 0.99])
    if low == high:
        low, high = variable.quantiles([0, 1])
    even = np.linspace(low, high, points)
    even = even.round() if variable.is_whole else even
    knots = np.array(variable.knots)
    if variable.shape is Shape.STEP:  # the value just below a cut makes the jump upright
        distinct = np.unique(variable.observed)
        knots = np.append(knots, distinct[np.searchsorted(distinct, knots).clip(1) - 1])
        low, high = min(low, knots.min()), max(high, knots.max())
    return np.union1d(even, knots[(knots >= low) & (knots <= high)])


def across(variable: Observed, cut: float) -> tuple[float, float]:
    """Gives a value on either side of a jump, clear of any doubt about just where it lies.

    They are the jump's own two values, if many rows have each.
    """
    values, cases = variable.tally
    at, shares = int(np.searchsorted(values, cut).clip(1, len(values) - 1)), cases / cases.sum()
    if variable.is_whole and values[at] - values[at - 1] == 1 and np.ptp(values) < 2 * FEW_VALUES:
        return float(values[at - 1]), float(values[at])
    edges = np.searchsorted(values, [-np.inf, *variable.knots, np.inf])
    reached = np.append(0, np.cumsum(shares))
    here = reached[at]
    below, above = here - reached[edges[edges < at].max()], reached[edges[edges > at].min()] - here
    reach = _BESIDE_JUMP if variable.has_slope else 1.0
    low, high = variable.quantiles([here - min(below / 2, reach), here + min(above / 2, reach)])
    low, high = min(low, values[at - 1]), max(high, values[at])
    start, end = (variable.rounded(each, high - low) for each in (low, high))
    return (start if start < cut else float(low)), (end if end >= cut else float(high))
