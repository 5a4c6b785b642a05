"""Which numeric columns stand for each term, learnt once and applied to any rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from formsel.data.column import Column
from formsel.data.pseudonyms import coded_as
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.terms import Factor, Term
from formsel.design.values import Basis
from formsel.errors import DataError, suggestion
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True)
class FactorLevels:
    """What a factor turned out to be."""

    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    """Each level's share of the rows: the neutral value for a level that was never seen."""
    width: int = 1
    """How many numeric columns it has, if it has no levels."""


@dataclass(frozen=True)
class Regressor:
    """One column of the design."""

    name: str
    term: int
    parts: tuple[tuple[str, int], ...] = ()
    """It is the product of these: a factor's key, and which of its levels or columns."""
    flag: str | None = None
    """Or else it marks the rows in which this variable was filled."""


@dataclass(frozen=True, eq=False)
class ModelSpec:
    terms: tuple[Term, ...]
    intercept: bool
    factor_levels: Mapping[str, FactorLevels]
    regressors: tuple[Regressor, ...]
    evaluator: Evaluator

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return factors_of(self.terms)

    @cached_property
    def owners(self) -> Ints:
        """Each regressor's term."""
        return np.array([regressor.term for regressor in self.regressors], dtype=np.intp)

    def design(self, table: Table, allow_unseen: bool = False) -> "Design":
        """A pass may read only the columns that it needs, and other factors are then left out."""
        values = {
            key: self.evaluator.column(factor.node, table)
            for key, factor in self.factors.items()
            if all(map(table.columns.__contains__, factor.variables))
        }
        return _design(self, values, table, allow_unseen)

    def name_of(self, regressor: Regressor) -> str:
        if regressor.flag is not None:
            return f"{regressor.flag}[missing]"
        return name_of_parts(self.terms[regressor.term], regressor.parts, self.factor_levels)

    def regressors_of(self, kept: Sequence[int]) -> Ints:
        """The columns that R would give a formula of these terms alone.

        A term was coded so that it spans the right space in any model of the search. In one
        particular model, an earlier term may make its reference level redundant.
        """
        spanned: set[frozenset[str]] = {frozenset()} if self.intercept else set()
        redundant: set[tuple[int, str]] = set()
        for index in kept:
            key = self.terms[index].key
            categorical = [factor for factor in key if self.factor_levels[factor].levels]
            redundant.update((index, factor) for factor in categorical if key - {factor} in spanned)
            for omitted in product(*(((), (factor,)) for factor in categorical)):
                spanned.add(key.difference(*omitted))
        wanted = set(kept)
        chosen = [
            position
            for position, regressor in enumerate(self.regressors)
            if regressor.term in wanted
            and not any((regressor.term, key) in redundant for key, at in regressor.parts if not at)
        ]
        return np.array(chosen, dtype=np.intp)

    def only(self, kept: Sequence[int], regressors: Ints) -> "ModelSpec":
        position = {term: index for index, term in enumerate(kept)}
        terms = tuple(self.terms[index] for index in kept)
        chosen = (self.regressors[index] for index in regressors)
        return replace(
            self,
            terms=terms,
            factor_levels={key: self.factor_levels[key] for key in factors_of(terms)},
            regressors=tuple(replace(each, term=position[each.term]) for each in chosen),
        )


@dataclass(frozen=True, eq=False)
class Design:
    """An encoding applied to rows. It builds blocks of the matrix on demand, to spare memory."""

    spec: ModelSpec
    values: Mapping[str, NDArray[Any]]
    """Per factor: level codes, with -1 for an unseen level, or a numeric vector or matrix."""
    flags: Mapping[str, Mask]
    unseen: Collection[str]
    rows: int

    def matrix(
        self, regressors: Ints | None = None, spare: int = 0, order: Ints | None = None
    ) -> Floats:
        """Column-major, with `spare` unset columns at the right, and the rows in any `order`."""
        chosen: Sequence[Regressor] = self.spec.regressors
        if regressors is not None:
            chosen = [chosen[index] for index in regressors]
        matrix = _unset(self.rows, len(chosen) + spare)
        for column, regressor in zip(matrix.T, chosen, strict=False):
            if regressor.flag is not None:
                values = self.flags.get(regressor.flag, 0)
            else:
                values = reduce(np.multiply, (self._part(*part) for part in regressor.parts))
            if order is None or not np.ndim(values):
                column[:] = values
            else:
                np.asarray(values, float).take(order, out=column, mode="wrap")  # "raise" buffers
        return matrix

    def take(self, rows: Ints | Mask | slice) -> "Design":
        values = {key: each[rows] for key, each in self.values.items()}
        flags = {name: each[rows] for name, each in self.flags.items()}
        return replace(self, values=values, flags=flags, rows=len(np.empty(self.rows, bool)[rows]))

    def _part(self, key: str, index: int) -> Any:
        values, factor_coding = self.values[key], self.spec.factor_levels[key]
        if not factor_coding.levels:
            return values if values.ndim == 1 else values[:, index]
        if key in self.unseen:
            return np.where(values < 0, factor_coding.shares[index], values == index)
        return np.equal(values, index)


def _unset(rows: int, columns: int) -> Floats:
    """From Arrow's pool, which reuses memory. numpy's would be faulted in afresh for each chunk."""
    if not rows * columns:
        return np.empty((rows, columns))
    return np.ndarray((rows, columns), float, pa.allocate_buffer(8 * rows * columns), order="F")


def name_of_parts(
    term: Term, parts: Sequence[tuple[str, int]], factor_levels: Mapping[str, FactorLevels]
) -> str:
    """Gives the name of the term's column that multiplies these parts, as in `a:region[north]`."""

    def name(factor: Factor, key: str, choice: int) -> str:
        factor_coding = factor_levels[key]
        if factor_coding.levels:
            return f"{factor.label}[{factor_coding.levels[choice]}]"
        return factor.label if factor_coding.width == 1 else f"{factor.label}[{choice + 1}]"

    return ":".join(name(each, *part) for each, part in zip(term.factors, parts, strict=True))


def factors_of(terms: Sequence[Term]) -> dict[str, Factor]:
    return {factor.key: factor for term in terms for factor in term.factors}


def _design(
    spec: ModelSpec, values: Mapping[str, Column | Basis], table: Table, allow_unseen: bool
) -> Design:
    arrays, unseen = {}, set()
    for key, value in values.items():
        levels = spec.factor_levels[key].levels
        if isinstance(value, Basis) or not levels:
            arrays[key] = value.matrix if isinstance(value, Basis) else value.values
            continue
        encoded = value if value.levels == levels else coded_as(value, levels)
        arrays[key] = encoded.values
        if encoded.has_missing:
            unseen.add(key)
            if not allow_unseen:
                label = value.as_categorical().labels()[encoded.gaps()][0]
                raise DataError(
                    f"{spec.factors[key].label} has a level that the model has not seen in "
                    f"{table.name_rows(encoded.gaps())}, the first being '{label}'. "
                    f"{suggestion(label, levels, 'levels')} To treat such rows as average, pass "
                    'unseen="average".'
                )
    flags = {name: c.filled for name, c in table.columns.items() if c.filled is not None}
    return Design(spec, arrays, flags, unseen, len(table))
