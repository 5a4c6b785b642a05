"""Which numeric columns stand for each term, learnt once and applied to any rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from formsel.data.column import Column
from formsel.data.pseudonyms import coded_as
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.shapes import is_sparse, penalty_root
from formsel.design.terms import Factor, Term, is_cycle
from formsel.design.values import Basis, LazyBasis
from formsel.errors import DataError, suggestion
from formsel.formula.syntax import Call, names_in, spell, walk
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_FEW_LEVELS = 12


@dataclass(frozen=True)
class FactorLevels:
    """This is what the rows showed of a factor: its levels, or else its number of columns."""

    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    """Each level's share of the rows: the neutral value for a level that was never seen."""
    width: int = 1
    """How many numeric columns it has, if it has no levels."""
    names: tuple[str, ...] = ()
    """Those of the columns, if they have better ones than numbers."""
    effects: tuple[float, ...] = ()
    """An absorbed factor has no dummies. Its one column holds these, once they are fitted."""
    variances: tuple[float, ...] = ()
    """Those of the effects, over the dispersion, with the other coefficients held fixed."""

    @property
    def columns(self) -> int:
        """How many it can bring to a term."""
        return 1 if self.effects else len(self.levels) or self.width

    @cached_property
    def lookup(self) -> Floats:
        """The effects, and last the zero that a new level gets."""
        return np.append(self.effects, 0.0)


@dataclass(frozen=True)
class Regressor:
    """One column of the design."""

    name: str
    term: int
    parts: tuple[tuple[str, int], ...] = ()
    """It is the product of these: a factor's key, and which of its levels or columns."""
    flag: str | None = None
    """Or else it marks the rows in which this variable was filled."""
    mean: float | None = field(default=None, compare=False)
    """Its mean in the fitted rows, kept only without an intercept, where the fit finds none."""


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

    @cached_property
    def penalised(self) -> dict[str, Mapping[str, Any]]:
        """What each factor that has a penalty has learnt, by its key."""
        memory = self.evaluator.memory
        return {key: memory[key] for key in self.factors if memory.get(key, {}).get("penalty")}

    @cached_property
    def penalised_terms(self) -> Ints:
        return np.flatnonzero([not term.key.isdisjoint(self.penalised) for term in self.terms])

    @cached_property
    def absorbed(self) -> dict[str, int]:
        """These are the `sparse_columns` of the factors whose levels have no penalty."""
        return {key: at for key, at in self.sparse_columns.items() if key not in self.penalised}

    @property
    def numeric_variables(self) -> list[str]:
        """These are the columns that some factor takes as numbers, and not as levels."""
        dense = (key for key in self.factors if key not in self.sparse_columns)
        amounts = (self.factors[key] for key in dense if not self.factor_levels[key].levels)
        return list(dict.fromkeys(name for each in amounts for name in each.variables))

    @property
    def is_condensed(self) -> bool:
        """Tells whether some coefficients cannot be read as plain slopes."""
        return bool(self.penalised or self.absorbed)

    @cached_property
    def sparse_columns(self) -> dict[str, int]:
        """For each sparse factor, the regressor that holds its levels' effects."""
        keys = [key for key, learnt in self.penalised.items() if is_sparse(learnt)]
        keys += [key for key, coding in self.factor_levels.items() if coding.effects]
        every = enumerate(self.regressors if keys else ())
        return {key: at for at, each in every for key, _ in each.parts if key in keys}

    @cached_property
    def penalty_root(self) -> Floats:
        """Rows whose products with the slopes, squared and summed, are the penalty."""
        blocks: dict[tuple[str, int, object], dict[int, int]] = {}
        for at, regressor in enumerate(self.regressors if self.penalised else ()):
            parts = dict(regressor.parts)
            key = next((key for key in parts if key in self.penalised), None)
            if key is not None and key not in self.sparse_columns:
                index = parts.pop(key)
                blocks.setdefault((key, regressor.term, tuple(parts.items())), {})[index] = at
        rows = [np.empty((0, len(self.regressors)))]
        for (key, *_), places in blocks.items():
            root = penalty_root(self.penalised[key], self.factor_levels[key].columns)
            rows.append(np.zeros((len(root), len(self.regressors))))
            rows[-1][:, list(places.values())] = root[:, list(places)]
        return np.vstack(rows)

    @cached_property
    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term.subjects))

    @cached_property
    def cycles(self) -> list[Call]:
        return [each for f in self.factors.values() for each in walk(f.node) if is_cycle(each)]

    @property
    def cycle_parts(self) -> dict[str, tuple[str, str]]:
        """For each name such as `month(sold)`, its function and its column."""
        return {spell(call): (call.function, names_in(call)[0]) for call in self.cycles}

    def with_cycles(self, table: Table) -> Table:
        """Gives each cycle of a date a column, so that a contrast can vary it alone."""
        found = {
            spell(call): replace(column, filled=table[name].filled)
            for call in self.cycles
            if (name := names_in(call)[0]) in table.columns
            and isinstance(column := self.evaluator.column(call, table), Column)
        }
        return table.with_columns(found)

    def takes_new_levels(self, key: str) -> bool:
        """Tells whether a new level is to be expected, and so gets the average without a word."""
        factor = self.factors[key]
        is_open = len(self.factor_levels[key].levels) > _FEW_LEVELS
        return key in self.penalised and (is_open or factor.subjects != factor.variables)

    def design(self, table: Table, allow_unseen: bool = False) -> "Design":
        """Applies the spec to some rows.

        A pass may read only the columns that it needs, and other factors are then left out.
        """
        values = {
            key: self.evaluator.factor(factor.node, table)
            for key, factor in self.factors.items()
            if all(map(table.columns.__contains__, factor.variables))
        }
        return _design(self, values, table, allow_unseen)

    def level_variances(self, table: Table) -> Floats:
        """Gives what sparse levels leave unknown of each row, beyond the coefficients' covariance.

        It is relative to the dispersion. A new level has the variance of levels at large.
        """
        design, total = self.design(table, allow_unseen=True), np.zeros(len(table))
        for key, learnt in self.penalised.items():
            if key in self.sparse_columns:
                total += np.append(learnt["variances"], 1 / learnt["penalty"])[design.codes(key)]
            elif key in design.unseen:
                total += (design.array(key) < 0) / learnt["penalty"]
        for key in self.absorbed.keys() & design.values.keys():
            total += np.append(self.factor_levels[key].variances, 0.0)[design.codes(key)]
        return total

    def name_of(self, regressor: Regressor) -> str:
        if regressor.flag is not None:
            return name_of_flag(regressor.flag)
        return name_of_parts(self.terms[regressor.term], regressor.parts, self.factor_levels)

    def regressors_of(self, kept: Sequence[int]) -> Ints:
        """Gives the columns that R would give a formula of these terms alone.

        A term was coded so that it spans the right space in any model of the search. In one
        particular model, an earlier term may make its reference level redundant.
        """
        spanned: set[frozenset[str]] = {frozenset()} if self.intercept else set()
        redundant: set[tuple[int, str]] = set()
        for index in kept:
            key = self.terms[index].key
            categorical = [factor for factor in key if self.factor_levels[factor].levels]
            free = (
                factor for factor in categorical if factor not in self.penalised | self.absorbed
            )
            redundant.update((index, factor) for factor in free if key - {factor} in spanned)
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
    """A model spec applied to rows. It builds blocks of the matrix on demand, to spare memory."""

    spec: ModelSpec
    values: Mapping[str, NDArray[Any] | LazyBasis]
    """Per factor: level codes, with -1 for an unseen level, or a numeric vector or basis."""
    flags: Mapping[str, Mask]
    unseen: Collection[str]
    rows: int

    def matrix(
        self, regressors: Ints | None = None, spare: int = 0, order: Ints | None = None
    ) -> Floats:
        """Builds the column-major matrix.

        It has `spare` unset columns at the right, and its rows in any given `order`.
        """
        width = len(self.spec.regressors if regressors is None else regressors)
        matrix = unset_matrix(self.rows, width + spare)
        for column, values in zip(matrix.T, self.columns(regressors), strict=False):
            if order is None or not np.ndim(values):
                column[:] = values
            else:
                np.asarray(values, float).take(order, out=column, mode="wrap")  # "raise" buffers
        return matrix

    def columns(self, regressors: Ints | None = None) -> Iterator[Any]:
        """Gives each one's values, which may be the table's own, or a lone zero."""
        chosen: Sequence[Regressor] = self.spec.regressors
        if regressors is not None:
            chosen = [chosen[index] for index in regressors]
        built = lru_cache(maxsize=4)(self.array)  # a term's columns are neighbours
        for regressor in chosen:
            if regressor.flag is not None:
                yield self.flags.get(regressor.flag, 0)
            else:
                parts = [self._part(built(key), key, at) for key, at in regressor.parts]
                yield reduce(np.multiply, parts)

    def take(self, rows: Ints | Mask | slice) -> "Design":
        values = {key: each[rows] for key, each in self.values.items()}
        flags = {name: each[rows] for name, each in self.flags.items()}
        return replace(self, values=values, flags=flags, rows=len(np.empty(self.rows, bool)[rows]))

    def codes(self, key: str) -> Ints:
        """Gives each row's level of a sparse factor, with -1 for a new one."""
        values = self.values[key]
        return values.arrays[0] if isinstance(values, LazyBasis) else values

    def array(self, key: str) -> NDArray[Any]:
        """Gives a factor's level codes, or else its numbers."""
        values = self.values[key]
        return values.matrix if isinstance(values, LazyBasis) else values

    def _part(self, values: NDArray[Any], key: str, index: int) -> Any:
        factor_coding = self.spec.factor_levels[key]
        if not factor_coding.levels:
            return values if values.ndim == 1 else values[:, index]
        if factor_coding.effects:  # a second column stands for the levels that are aliased
            return 0.0 if index else factor_coding.lookup[values]
        if key in self.unseen:
            return np.where(values < 0, factor_coding.shares[index], values == index)
        return np.equal(values, index)


def unset_matrix(rows: int, columns: int) -> Floats:
    """Allocates a column-major matrix from Arrow's pool, which reuses memory.

    numpy's would be faulted in afresh for each chunk.
    """
    if not rows or not columns:
        return np.empty((rows, columns))
    return np.ndarray((rows, columns), float, pa.allocate_buffer(8 * rows * columns), order="F")


def name_of_flag(variable: str) -> str:
    return f"{variable}[missing]"


def name_of_parts(
    term: Term, parts: Sequence[tuple[str, int]], factor_levels: Mapping[str, FactorLevels]
) -> str:
    """Gives the name of the term's column that multiplies these parts, as in `a:region[north]`."""

    def name(factor: Factor, key: str, choice: int) -> str:
        factor_coding = factor_levels[key]
        if factor_coding.effects:
            return f"{factor.label}[some levels]" if choice else factor.label
        if factor_coding.levels:
            return f"{factor.label}[{factor_coding.levels[choice]}]"
        if any(factor_coding.names):
            return f"{factor.label}[{factor_coding.names[choice]}]"
        return factor.label if factor_coding.width == 1 else f"{factor.label}[{choice + 1}]"

    return ":".join(name(each, *part) for each, part in zip(term.factors, parts, strict=True))


def factors_of(terms: Sequence[Term]) -> dict[str, Factor]:
    return {factor.key: factor for term in terms for factor in term.factors}


def _design(
    spec: ModelSpec,
    values: Mapping[str, Column | Basis | LazyBasis],
    table: Table,
    allow_unseen: bool,
) -> Design:
    arrays: dict[str, NDArray[Any] | LazyBasis] = {}
    unseen = set()
    for key, value in values.items():
        levels = spec.factor_levels[key].levels
        if isinstance(value, LazyBasis):
            arrays[key] = value
            continue
        if isinstance(value, Basis) or not levels:
            arrays[key] = value.matrix if isinstance(value, Basis) else value.values
            continue
        encoded = value if value.levels == levels else coded_as(value, levels)
        arrays[key] = encoded.values
        if encoded.has_missing:
            unseen.add(key)
            if not allow_unseen and not spec.takes_new_levels(key):
                label = value.as_categorical().labels()[encoded.gaps()][0]
                raise DataError(
                    f"{spec.factors[key].label} has a level that the model has not seen in "
                    f"{table.name_rows(encoded.gaps())}, the first being '{label}'. "
                    f"{suggestion(label, levels, 'levels')} To treat such rows as average, pass "
                    'unseen="average".'
                )
    flags = {name: c.filled for name, c in table.columns.items() if c.filled is not None}
    return Design(spec, arrays, flags, unseen, len(table))
