"""Which numeric columns stand for each term, learnt once and applied to any rows."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import product
from typing import Any

import numpy as np
from formulaic.transforms.contrasts import TreatmentContrasts
from numpy.typing import NDArray

from formsel.arrays import Floats, Ints, Mask
from formsel.chunks.passes import Chunks
from formsel.design.evaluation import Evaluator
from formsel.design.terms import MAX_COLUMNS, Factor, Term
from formsel.design.values import Basis
from formsel.errors import DataError, suggestion
from formsel.formula.syntax import Name, Node
from formsel.tables.column import Column
from formsel.tables.table import Table
from formsel.tables.tallies import Levels


@dataclass(frozen=True)
class Coding:
    """What a factor turned out to be."""

    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    """Each level's share of the rows: the neutral value for a level that was never seen."""
    width: int = 1
    """How many numeric columns it has, if it has no levels."""


_ONE_NUMBER = Coding()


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
class Encoding:
    terms: tuple[Term, ...]
    intercept: bool
    codings: Mapping[str, Coding]
    regressors: tuple[Regressor, ...]
    evaluator: Evaluator

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return _factors_of(self.terms)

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

    def regressors_of(self, kept: Sequence[int]) -> Ints:
        """The columns that R would give a formula of these terms alone.

        A term was coded so that it spans the right space in any model of the search. In one
        particular model, an earlier term may make its reference level redundant.
        """
        spanned: set[frozenset[str]] = {frozenset()} if self.intercept else set()
        redundant: set[tuple[int, str]] = set()
        for index in kept:
            key = self.terms[index].key
            categorical = [factor for factor in key if self.codings[factor].levels]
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

    def only(self, kept: Sequence[int], regressors: Ints) -> "Encoding":
        position = {term: index for index, term in enumerate(kept)}
        terms = tuple(self.terms[index] for index in kept)
        chosen = (self.regressors[index] for index in regressors)
        return replace(
            self,
            terms=terms,
            codings={key: self.codings[key] for key in _factors_of(terms)},
            regressors=tuple(replace(each, term=position[each.term]) for each in chosen),
        )


@dataclass(frozen=True, eq=False)
class Design:
    """An encoding applied to rows. It builds blocks of the matrix on demand, to spare memory."""

    encoding: Encoding
    values: Mapping[str, NDArray[Any]]
    """Per factor: level codes, with -1 for an unseen level, or a numeric vector or matrix."""
    flags: Mapping[str, Mask]
    unseen: Collection[str]
    rows: int

    def matrix(
        self, regressors: Ints | None = None, spare: int = 0, order: Ints | None = None
    ) -> Floats:
        """Column-major, with `spare` unset columns at the right, and the rows in any `order`."""
        chosen: Sequence[Regressor] = self.encoding.regressors
        if regressors is not None:
            chosen = [chosen[index] for index in regressors]
        matrix = np.empty((self.rows, len(chosen) + spare), order="F")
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
        values, coding = self.values[key], self.encoding.codings[key]
        if not coding.levels:
            return values if values.ndim == 1 else values[:, index]
        if key in self.unseen:
            return np.where(values < 0, coding.shares[index], values == index)
        return np.equal(values, index)


def learn_encoding(
    terms: Sequence[Term],
    intercept: bool,
    rows: Chunks[Table],
    pilot: Table,
    flagged: Collection[str],
    evaluator: Evaluator,
) -> Encoding:
    """`pilot` is one of the rows, and `flagged` are the variables whose gaps got a number."""
    factors, learner = _factors_of(terms), evaluator.learning_from(rows)
    codings, counting = {}, {}
    for key, factor in factors.items():
        node = factor.node
        value = pilot[node.name] if isinstance(node, Name) else learner.column(node, pilot)
        codings[key] = (
            Coding(width=value.matrix.shape[1]) if isinstance(value, Basis) else _ONE_NUMBER
        )
        if isinstance(value, Column) and value.kind.has_levels:
            counting[key] = partial(_levels, evaluator, node)
    if counting:
        read = rows.only(name for key in counting for name in factors[key].variables)
        codings |= {key: _coding(found) for key, found in read.gather_each(counting).items()}
    present = {term.key for term in terms}
    if intercept:
        present.add(frozenset())
    choices = [
        [_choices(codings[f.key], term.key - {f.key} in present) for f in term.factors]
        for term in terms
    ]
    _check_width(terms, [math.prod(map(len, options)) for options in choices])
    regressors: list[Regressor] = []
    for index, (term, options) in enumerate(zip(terms, choices, strict=True)):
        regressors.extend(_regressors(index, term, options, codings))
        for name in term.variables:
            if name in flagged and not _margin_has_flag(term, name, present):
                regressors.append(Regressor(f"{name}[missing]", index, flag=name))
    return Encoding(tuple(terms), intercept, codings, tuple(regressors), evaluator)


def _factors_of(terms: Sequence[Term]) -> dict[str, Factor]:
    return {factor.key: factor for term in terms for factor in term.factors}


def _levels(evaluator: Evaluator, node: Node, table: Table) -> Levels:
    value = evaluator.column(node, table)
    assert isinstance(value, Column)
    return Levels.of(value)


def _coding(levels: Levels) -> Coding:
    used, total = levels.used, int(levels.counts.sum())
    return Coding(tuple(used), tuple(count / total for count in used.values()))


def _choices(coding: Coding, has_margin: bool) -> Sequence[int]:
    """A factor loses its reference level only where hierarchy guarantees the margin."""
    if not coding.levels:
        return range(coding.width)
    levels = list(range(len(coding.levels)))
    return list(TreatmentContrasts().get_coding_column_names(levels, reduced_rank=has_margin))


def _regressors(
    index: int, term: Term, choices: list[Sequence[int]], codings: Mapping[str, Coding]
) -> Iterator[Regressor]:
    def name(factor: Factor, choice: int) -> str:
        coding = codings[factor.key]
        if coding.levels:
            return f"{factor.label}[{coding.levels[choice]}]"
        return factor.label if coding.width == 1 else f"{factor.label}[{choice + 1}]"

    first = term.factors[0]
    if len(choices) == 1 and codings[first.key] is _ONE_NUMBER:  # the usual case in a wide table
        yield Regressor(first.label, index, ((first.key, 0),))
        return
    for backwards in product(*reversed(choices)):  # the first factor varies fastest, as in R
        picked = list(zip(term.factors, reversed(backwards), strict=True))
        parts = tuple((factor.key, choice) for factor, choice in picked)
        yield Regressor(":".join(name(*pick) for pick in picked), index, parts)


def _margin_has_flag(term: Term, name: str, present: Collection[frozenset[str]]) -> bool:
    users = (factor for factor in term.factors if name in factor.variables)
    return len(term.factors) > 1 and any(frozenset([factor.key]) in present for factor in users)


def _check_width(terms: Sequence[Term], widths: list[int]) -> None:
    if sum(widths) > MAX_COLUMNS:
        widest = int(np.argmax(np.array(widths, dtype=float)))
        raise DataError(
            f"The terms expand to {sum(widths):,} columns and the limit is {MAX_COLUMNS:,}. "
            f"'{terms[widest].label}' alone has {widths[widest]:,}. "
            "Leave it out, or pool rare levels with min_level=."
        )


def _design(
    encoding: Encoding, values: Mapping[str, Column | Basis], table: Table, allow_unseen: bool
) -> Design:
    arrays, unseen = {}, set()
    for key, value in values.items():
        levels = encoding.codings[key].levels
        if isinstance(value, Basis) or not levels:
            arrays[key] = value.matrix if isinstance(value, Basis) else value.values
            continue
        coded = value if value.levels == levels else value.as_categorical().with_levels(levels)
        arrays[key] = coded.values
        if coded.has_gaps:
            unseen.add(key)
            if not allow_unseen:
                label = value.as_categorical().labels()[coded.gaps()][0]
                raise DataError(
                    f"{encoding.factors[key].label} has a level that the model has not seen in "
                    f"{table.name_rows(coded.gaps())}, the first being '{label}'. "
                    f"{suggestion(label, levels, 'levels')} To treat such rows as average, pass "
                    'unseen="average".'
                )
    flags = {name: c.filled for name, c in table.columns.items() if c.filled is not None}
    return Design(encoding, arrays, flags, unseen, len(table))
