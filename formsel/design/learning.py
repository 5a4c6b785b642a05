"""Works out each factor's levels or width, and from those each term's columns."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from formulaic.transforms.contrasts import TreatmentContrasts

from formsel.chunks.passes import Chunks
from formsel.data.column import Column
from formsel.data.table import Table
from formsel.data.value_counts import Levels
from formsel.design.evaluation import Evaluator
from formsel.design.shapes import is_sparse
from formsel.design.spec import (
    FactorLevels,
    ModelSpec,
    Regressor,
    factors_of,
    name_of_flag,
    name_of_parts,
)
from formsel.design.terms import MAX_COLUMNS, Factor, Term, is_shape
from formsel.design.values import Basis, LazyBasis
from formsel.errors import DataError
from formsel.formula.syntax import Name, Node
from formsel.support.arrays import Floats
from formsel.support.levels import MOST_DENSE_LEVELS

MOST_DUMMIES = 250
"""Where the factors with many levels have more in all, a classic search absorbs them."""
_ONE_NUMBER = FactorLevels()
_BLOCK_CELLS = 2**21


class TooManyLevelsError(DataError):
    """The limit depends on the method, so another one may take the same terms."""


def learn_spec(
    terms: Sequence[Term],
    intercept: bool,
    rows: Chunks[Table],
    pilot: Table,
    flagged: Collection[str],
    evaluator: Evaluator,
    absorbable: Collection[str],
    most_dummies: int,
) -> ModelSpec:
    """Learns which columns stand for each term.

    `pilot` is one of the rows, and `flagged` are the variables whose gaps got a number.

    Factors of the `absorbable` variables may do without dummies. Other factors with many levels may
    take `most_dummies` columns in all.
    """
    factor_levels = _factor_levels(factors_of(terms), rows, pilot, evaluator)
    present = {term.key for term in terms}
    if intercept:
        present.add(frozenset())
    shrunk = {key for key in factor_levels if "penalty" in evaluator.memory.get(key, ())}
    _check_sparse(terms, {key for key in shrunk if is_sparse(evaluator.memory[key])})
    if intercept and not shrunk:
        factor_levels |= _absorbed(terms, factor_levels, set(absorbable))
    choices = [
        [
            _choices(factor_levels[f.key], term.key - {f.key} in present and f.key not in shrunk)
            for f in term.factors
        ]
        for term in terms
    ]
    widths = [math.prod(map(len, options)) for options in choices]
    _check_width(terms, widths)
    many = {key for key, each in factor_levels.items() if len(each.levels) > MOST_DENSE_LEVELS}
    _check_dummies(terms, widths, many - shrunk, most_dummies)
    regressors: list[Regressor] = []
    for index, (term, options) in enumerate(zip(terms, choices, strict=True)):
        regressors.extend(_regressors(index, term, options, factor_levels))
        for name in term.variables:
            if name in flagged and not _margin_has_flag(term, name, present, regressors):
                regressors.append(Regressor(name_of_flag(name), index, flag=name))
    spec = ModelSpec(tuple(terms), intercept, factor_levels, tuple(regressors), evaluator)
    return spec if intercept or not regressors else _with_means(spec, rows)


def _factor_levels(
    factors: Mapping[str, Factor], rows: Chunks[Table], pilot: Table, evaluator: Evaluator
) -> dict[str, FactorLevels]:
    """Reads each factor's width from the pilot row, and counts all the levels in one pass."""
    learner = evaluator.learning_from(rows)
    found, counting = dict.fromkeys(factors, _ONE_NUMBER), {}
    for key, factor in factors.items():
        node = factor.node
        value = pilot[node.name] if isinstance(node, Name) else learner.factor(node, pilot)
        if isinstance(value, Basis):
            found[key] = FactorLevels(width=value.matrix.shape[1])
        elif isinstance(value, LazyBasis):
            found[key] = FactorLevels(width=len(value.names), names=value.names)
        elif value.kind.has_levels:
            counting[key] = partial(_levels, evaluator, node)
    if counting:
        read = rows.only(name for key in counting for name in factors[key].variables)
        found |= {key: _coding(levels) for key, levels in read.gather_each(counting).items()}
    return found


def _absorbed(
    terms: Sequence[Term], codings: Mapping[str, FactorLevels], absorbable: set[str]
) -> dict[str, FactorLevels]:
    """Takes the factors that have many levels and are in no interaction, if that is worthwhile."""
    dense = (x for x in terms if x.factors[1:] or not absorbable.issuperset(x.variables))
    barred = {key for term in dense for key in term.key}
    counts = {key: len(each.levels) for key, each in codings.items() if key not in barred}
    counts = {key: count for key, count in counts.items() if count > MOST_DENSE_LEVELS}
    if sum(counts.values()) <= MOST_DUMMIES:
        return {}
    return {key: replace(codings[key], effects=(0.0,) * count) for key, count in counts.items()}


def _with_means(spec: ModelSpec, rows: Chunks[Table]) -> ModelSpec:
    totals, count = rows.gather(partial(_totals, spec))
    pairs = zip(spec.regressors, (totals / count).tolist(), strict=True)
    return replace(spec, regressors=tuple(replace(each, mean=mean) for each, mean in pairs))


def _totals(spec: ModelSpec, table: Table) -> tuple[Floats, int]:
    design, step = spec.design(table), _BLOCK_CELLS // len(spec.regressors) + 1
    blocks = (design.take(slice(at, at + step)) for at in range(0, len(table), step))
    return np.sum([block.matrix().sum(axis=0) for block in blocks], axis=0), len(table)


def _levels(evaluator: Evaluator, node: Node, table: Table) -> Levels:
    value = evaluator.column(node, table)
    assert isinstance(value, Column)
    return Levels.of(value)


def _coding(levels: Levels) -> FactorLevels:
    used, total = levels.used, int(levels.counts.sum())
    return FactorLevels(tuple(used), tuple(count / total for count in used.values()))


def _choices(factor_coding: FactorLevels, has_margin: bool) -> Sequence[int]:
    """Gives the levels or columns that a factor brings to a term.

    A factor loses its reference level only where hierarchy guarantees the margin.
    """
    if factor_coding.effects or not factor_coding.levels:
        return range(factor_coding.columns)
    levels = list(range(len(factor_coding.levels)))
    return list(TreatmentContrasts().get_coding_column_names(levels, reduced_rank=has_margin))


def _regressors(
    index: int, term: Term, choices: list[Sequence[int]], factor_levels: Mapping[str, FactorLevels]
) -> Iterator[Regressor]:
    first = term.factors[0]
    is_one_number = len(choices) == 1 and factor_levels[first.key] is _ONE_NUMBER
    if is_one_number:  # the usual case in a wide table
        yield Regressor(first.label, index, ((first.key, 0),))
        return
    for backwards in product(*reversed(choices)):  # the first factor varies fastest, as in R
        parts = tuple(zip((each.key for each in term.factors), reversed(backwards), strict=True))
        yield Regressor(name_of_parts(term, parts, factor_levels), index, parts)


def _margin_has_flag(
    term: Term, name: str, present: Collection[frozenset[str]], earlier: list[Regressor]
) -> bool:
    if is_shape(term.factors[0].node) and any(each.flag == name for each in earlier):
        return True
    users = (factor for factor in term.factors if name in factor.variables)
    return len(term.factors) > 1 and any(frozenset([factor.key]) in present for factor in users)


def _check_sparse(terms: Sequence[Term], sparse: Collection[str]) -> None:
    for factor in (each for term in terms if term.factors[1:] for each in term.factors):
        if factor.key in sparse:
            raise factor.node.place.error(
                "With so many levels, shrunk() stands alone. For an interaction, use pair()."
            )


def _check_dummies(terms: Sequence[Term], widths: list[int], many: set[str], most: int) -> None:
    """Refuses more than `most` dummies of the factors with many levels.

    `many` are the factors with many levels, whose cost is the cube of their columns.
    """
    own = {term.label: width for term, width in zip(terms, widths, strict=True) if term.key & many}
    if sum(own.values()) > most:
        widest = max(own, key=own.__getitem__)
        raise TooManyLevelsError(
            f"The factors with many levels need {sum(own.values()):,} columns, and the limit here "
            f"is {most:,}. '{widest}' alone has {own[widest]:,}. Leave it out, or pool rare levels "
            "with min_level=. auto() takes any number of levels, and so do backward() and its kind "
            "for an amount, a count or a yes or no. For that, the model needs an intercept, and "
            "the factor must be neither the focus nor in an interaction."
        )


def _check_width(terms: Sequence[Term], widths: list[int]) -> None:
    if sum(widths) > MAX_COLUMNS:
        widest = int(np.argmax(np.array(widths, dtype=float)))
        raise DataError(
            f"The terms expand to {sum(widths):,} columns and the limit is {MAX_COLUMNS:,}. "
            f"'{terms[widest].label}' alone has {widths[widest]:,}. "
            "Leave it out, or pool rare levels with min_level=."
        )
