"""What a study offers to `auto()`: a candidate for each column, cycle of a date and typed term."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from formsel.chunks.passes import Held
from formsel.data.column import Column, Kind
from formsel.data.dependence import Dependence, unit_codes
from formsel.data.table import Table
from formsel.design.calendar import CYCLES
from formsel.design.categories import FACTOR_MAKERS
from formsel.design.evaluation import Evaluator
from formsel.design.terms import SHAPES, Term, bind, is_cycle
from formsel.design.terms import Factor as TermFactor
from formsel.errors import OptionError
from formsel.formula.parser import parse_expression
from formsel.formula.syntax import Call, Name, Node, names_in, walk
from formsel.methods.auto.bars import Bars
from formsel.methods.auto.candidates import Candidate, Factor, Number, Typed
from formsel.methods.auto.joint import JointTarget
from formsel.methods.auto.method import Auto
from formsel.methods.auto.responses import Target
from formsel.methods.auto.shapes import Key
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.shaping.sample import SearchSample
from formsel.pipeline.study import Study
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints
from formsel.support.levels import MOST_DENSE_LEVELS

_FEWEST_ROUNDS = 1.5  # of a cycle; in fewer, it cannot be told from the trend


@dataclass(frozen=True, eq=False)
class Offer:
    study: Study
    sample: SearchSample
    table: Table
    """Its rows, cleaned."""
    frequencies: Floats
    target: Target
    terms: list[Term]
    """Each candidate as it was typed."""
    candidates: list[Candidate]
    is_typed: list[bool]
    typed_pairs: dict[Key, Term]
    bars: Bars

    @classmethod
    def of(cls, study: Study) -> Self:
        method, sample, space = study.method, SearchSample.of(study), study.space
        assert isinstance(method, Auto)
        for name in SHAPES.intersection(study.options.functions):
            raise OptionError(
                f"functions= takes the name '{name}', which auto() needs for its own shapes. "
                "Rename yours, or name a classic method."
            )
        free, paired = _free_terms(study)
        coded = _codes_with_many_levels(study, sample.table)
        typed = [at for at in range(len(study.terms)) if at not in free | paired | coded]
        on_sample = study.on(Held([sample.table]), len(sample.table))
        preprocessor = Preprocessor.learn(on_sample, [study.terms[at] for at in typed])
        table, batch = preprocessor.cleaning.apply(sample.table), preprocessor(sample.table)
        target = JointTarget.of(sample.target(batch, study.outcome.family), batch.detail)
        counts = target.repeats if batch.trials is None else target.repeats * batch.trials
        terms, candidates, is_typed = list[Term](), list[Candidate](), list[bool]()
        keys: dict[int, Key] = {}
        for at, term in enumerate(study.terms):
            if at in paired:
                keys[at] = tuple(keys[margin][0] for margin in space.margins[at])
                continue
            keys[at] = (len(terms),)
            if at in free:
                found = list(_of_column(study, term, table, counts))
            elif at in coded:
                codes = unit_codes(table[term.variables[0]])
                found = [(term, Factor(counts, codes, may_pair=False))]
            else:
                within = [typed.index(each) for each in space.margins[at]]
                found = [(term, _as_typed(batch, typed.index(at), within, counts))]
            terms += [each for each, _ in found]
            candidates += [each for _, each in found]
            is_typed += [at not in free and at not in coded] * len(found)
        if study.serial is not None:
            target = replace(target, periods=unit_codes(table[study.serial]))
        units, hides_units = _with_units(study, table, counts, terms, candidates, is_typed)
        if _is_logged(study.response):  # its factors multiply, as they do under a log link
            candidates = [each.bounded for each in candidates]
        bars = Bars(
            len(terms),
            frozenset(keys[at] for at in np.flatnonzero(space.forced).tolist()),
            math.inf if method.max_terms is None else method.max_terms,
            math.inf if method.pairs is None else method.pairs,
            frozenset(keys[at] for at in paired),
            {keys[at]: tuple(map(keys.__getitem__, space.margins[at])) for at in typed},
            units,
            hides_units,
        )
        pairs = {keys[at]: study.terms[at] for at in sorted(paired)}
        return cls(
            study,
            sample,
            table,
            batch.independent,
            target,
            terms,
            candidates,
            is_typed,
            pairs,
            bars,
        )


def _with_units(
    study: Study,
    table: Table,
    counts: Floats,
    terms: list[Term],
    candidates: list[Candidate],
    is_typed: list[bool],
) -> tuple[Key | None, bool]:
    """Makes the repeated units a factor: in their column's place if it is free, or else hidden."""
    found = study.dependence or Dependence()
    if study.cluster is None or found.groups_copies:
        return None, False
    units = Factor(counts, unit_codes(table[study.cluster]), is_unit=True, may_pair=False)
    may_be_term = study.method.max_terms is None and not study.outcome.family.is_joint
    for at, term in enumerate(terms):
        if term.label == found.units and not is_typed[at] and may_be_term:
            candidates[at] = units
            return (at,), False
    candidates.append(units)
    return (len(terms),), True


def parsed_term(text: str, study: Study) -> Term:
    return Term((TermFactor(bind(parse_expression(text), study.names)),))


def _free_terms(study: Study) -> tuple[set[int], set[int]]:
    """Gives the bare columns whose shapes may be chosen, and the typed pairs of two of those.

    A column that is also in a call, or in any other interaction, is fitted as typed.
    """
    terms, margins = study.terms, study.space.margins
    bare = {
        at for at, term in enumerate(terms) if all(isinstance(f.node, Name) for f in term.factors)
    }
    free = {at for at in bare if not terms[at].factors[1:] and study.expansion.intercept}
    paired = {at for at in bare if len(terms[at].factors) == len(margins[at]) == 2}
    while True:
        typed = (term for at, term in enumerate(terms) if at not in free and at not in paired)
        fixed = {name for term in typed for name in term.variables}
        before = len(free) + len(paired)
        free = {at for at in free if terms[at].variables[0] not in fixed}
        paired = {at for at in paired if free.issuperset(margins[at])}
        if len(free) + len(paired) == before:
            return free, paired


def _codes_with_many_levels(study: Study, table: Table) -> set[int]:
    """Gives the terms such as `factor(zip)` that are too wide to be fitted as typed."""
    margins, found = set(chain.from_iterable(study.space.margins)), set()
    for at, term in enumerate(study.terms if study.expansion.intercept else ()):
        match [each.node for each in term.factors]:
            case [Call(function=function, arguments=(Name(name=name),))] if at not in margins:
                is_code = function in FACTOR_MAKERS and name != study.focus
                if is_code and len(np.unique(table[name].values)) > MOST_DENSE_LEVELS:
                    found.add(at)
    return found


def _of_column(
    study: Study, term: Term, table: Table, counts: Floats
) -> Iterator[tuple[Term, Candidate]]:
    column = Evaluator().column(term.factors[0].node, table)  # which refuses what is not finite
    assert isinstance(column, Column)
    yield term, _candidate(column, counts)
    if column.kind is not Kind.DATE:
        return
    days = np.unique(column.values)
    # A cycle that the formula names has been dealt with there, if only by taking it out.
    named = {
        x.function
        for x in walk(study.plan.predictors)
        if is_cycle(x) and study.names.find(names_in(x)[0]) == term.variables[0]
    }
    for name, cycle in CYCLES.items():
        if name in named or name in study.options.functions:
            continue
        # Monthly figures fall on every weekday in turn, and daily ones have no hour.
        is_fine = len(days) > 2 and np.diff(days).min() < cycle.days / 2
        if is_fine and np.ptp(days) >= _FEWEST_ROUNDS * cycle.days:
            part = cycle.of(column.values, column.zone)
            if np.count_nonzero(part.counts()) > 1:
                yield parsed_term(f"{name}({term.text})", study), Factor(counts, _codes(part))


def _candidate(column: Column, counts: Floats) -> Candidate:
    if not column.kind.has_levels:
        return Number(counts, column.values, column.filled, column.kind is not Kind.DATE)
    codes = _codes(column)
    return Factor(counts, codes) if codes.max() > 1 else Number(counts, 1.0 * codes, column.filled)


def _codes(column: Column) -> Ints:
    """Numbers the levels that occur."""
    return np.asarray((np.cumsum(column.counts() > 0) - 1)[column.values])


def _as_typed(batch: Batch, term: int, margins: list[int], counts: Floats) -> Candidate:
    """An interaction counts only for what its margins lack, since they enter with it."""
    design, spec = batch.design, batch.design.spec
    if (key := spec.terms[term].factors[0].key) in spec.sparse_columns:
        return Factor(counts, design.codes(key), may_pair=False)
    matrix = design.matrix(np.flatnonzero(spec.owners == term))
    if margins:
        within = design.matrix(np.flatnonzero(np.isin(spec.owners, margins)))
        if spec.intercept:
            matrix, within = (each - each.mean(axis=0) for each in (matrix, within))
        sizes = np.linalg.norm(matrix, axis=0)
        within = within / np.maximum(np.linalg.norm(within, axis=0), 1e-300)
        matrix = matrix - within @ np.linalg.lstsq(within, matrix, rcond=1e-10)[0]
        matrix *= np.linalg.norm(matrix, axis=0) > 1e-9 * sizes
    return Typed(counts, matrix, spec.intercept, may_pair=False)


def _is_logged(response: Node) -> bool:
    return isinstance(response, Call) and response.function in ("log", "log2", "log10", "log1p")
