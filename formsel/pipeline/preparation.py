"""Binds a formula to a table, and so makes a `Study`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.missing import MissingValues, fix_rows, incomplete_rows
from formsel.data.naming import names_a_key, names_a_record, names_a_time, names_a_unit
from formsel.data.no_answers import Codes, no_answer_codes, stated, without_codes
from formsel.data.screen import Screened, Unusable, screen
from formsel.data.table import Names, Table
from formsel.data.value_counts import too_many_labels
from formsel.design.expansion import expand
from formsel.design.terms import MAX_COLUMNS, Expansion, Term, bind, is_offset, is_strata, margins
from formsel.errors import DataError, FormulaError, counted, listing, suggestion
from formsel.families.joint import JointFamily
from formsel.formula.parser import parse_expression
from formsel.formula.plan import Plan
from formsel.formula.syntax import Dot, Name, Node, label_in, names_in, spell, walk
from formsel.methods.base import Method
from formsel.options.analysis import Options
from formsel.pipeline.classes import Marks
from formsel.pipeline.column_types import ColumnTypes
from formsel.pipeline.family_options import without_family
from formsel.pipeline.focus import own_terms, with_focus
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.responses import read_outcome, without_blank_answers
from formsel.pipeline.row_filter import filtered
from formsel.pipeline.spells import Spell, is_survival, require_room
from formsel.pipeline.study import Study
from formsel.pipeline.weights import (
    role_columns,
    role_names,
    with_positive_weights,
    with_weights_settled,
)
from formsel.results.labels import label_of
from formsel.search.space import Space

_MOST_WITNESSES, _WITNESS_CELLS = 8, 500_000
_MOST_OF_CLASS, _FEWEST_LOST = 0.25, 10


def prepare(plan: Plan, source: Dataset, options: Options) -> Study:
    """Resolves names, types and screens the columns, expands the terms and settles the rows."""
    source, options = filtered(source, options)
    names = Names(source.names)
    response, options = without_family(plan.response, options)
    is_stated = response is not plan.response
    response, predictors = bind(response, names), bind(plan.predictors, names)
    targets = names_in(response)
    if not targets:
        raise response.place.error("The response must use a column of the table.")
    roles = role_names(names, options)
    exposure = names_in(*filter(is_offset, walk(predictors)))
    reserved = {*targets, *exposure, *(name for role, name in roles.items() if role != "time")}
    has_dot = any(isinstance(node, Dot) for node in walk(predictors))
    dot = [name for name in source.names if has_dot and name not in reserved]
    codes = {names.require(name, "categorical=") for name in options.categorical}
    named = {*names_in(predictors), *codes, *map(names.find, plan.method.keep)}
    focus = None if options.focus is None else names.require(options.focus, "focus=")
    unlisted = [focus] if focus and focus not in (*dot, *reserved) else []
    screened = [name for name in (*dot, *unlisted) if options.screen and name not in named]
    if len(dot) > MAX_COLUMNS:
        expand(predictors, dot)  # which refuses too many terms before any column is typed
    named_alone = () if has_dot else names_in(predictors)
    source.infer_schema(
        [*targets, *filter(names.__contains__, roles.values()), *screened, *named_alone]
    )
    if not len(source):
        raise DataError("The table has no rows. Check the file, or the filter that made the frame.")
    types = ColumnTypes(source, response, predictors, codes)
    role_values = role_columns(source, roles, options)
    answers = {
        name: without_blank_answers(each, source.value_labels.get(name))
        for name, each in types.columns(targets).items()
    }
    held_out, complete = Screened({}, set())
    if screened:
        unnamed, may_fill = types.columns(screened), options.missing in ("auto", "fill")
        held_out, complete = screen(source, unnamed, answers, may_fill)
    expansion = _expansion(response, predictors, dot, held_out)
    if held_out and not expansion.terms and (counters := _counters(held_out, unnamed)):
        held_out = {name: why for name, why in held_out.items() if name not in counters}
        expansion = _expansion(response, predictors, dot, held_out)
    expansion = with_focus(expansion, focus, predictors, reserved, held_out)
    variables = [name for term in expansion.terms for name in term.variables]
    columns = types.columns([*targets, *exposure, *variables]) | answers
    for name, column in columns.items():
        if source.high_cardinality(name, column) is not None:
            raise too_many_labels(f"Column '{name}'")
    unused = (name for name in source.names if name not in columns and name not in role_values)
    witnesses = _witnesses(source, unused, held_out) if options.dependence else {}
    columns = role_values | columns
    if is_survival(response) and not source.chunks.is_held:
        require_room(len(source), len(columns) + len(witnesses))
    chunks = source.rows(columns | witnesses)

    # A date that is compared keeps its open end, 9999-12-31, which is later than any other.
    dated = {name for name in types.compared if name in columns and columns[name].kind is Kind.DATE}
    passed = complete | types.factors | dated | {*exposure, *roles.values()}
    answered = {name: each.kind for name, each in columns.items() if name not in passed}
    no_answers = no_answer_codes(chunks, answered, types.compared) if options.screen else {}
    chunks = chunks.map(partial(without_codes, no_answers)) if no_answers else chunks
    rows_read, zero_weight_rows = with_positive_weights(chunks, len(source), roles)
    stages = [
        [name for name in dict.fromkeys(stage) if name not in complete]
        for stage in (targets, [*exposure, *roles.values(), *filter(None, [focus])], columns)
    ]
    missing = _rule_for_gaps(options.missing, no_answers, targets, columns)
    fixed = fix_rows(rows_read, len(source) - zero_weight_rows, stages, missing)
    if (
        missing == "auto"
        and fixed.rule == "drop"
        and _loses_a_class(rows_read, targets, fixed.gaps)
    ):
        fixed = fix_rows(rows_read, len(source) - zero_weight_rows, stages, "fill")
    event = _labelled_event(source, response, options.event)
    stated_event, marks = replace(options, event=event), Marks.of(source, response)
    outcome, rows = read_outcome(response, fixed.rows, fixed.kept, stated_event, marks)
    _require_suited(expansion, outcome, predictors)
    roles, unit = with_weights_settled(roles, outcome, rows.chunks)
    return Study(
        replace(plan, method=plan.method.with_test(options.test)) if options.test else plan,
        options,
        source,
        replace(outcome, is_stated=is_stated),
        expansion,
        _space(expansion.terms, plan.method, names, focus),
        rows,
        rows_read,
        fixed.rule,
        fixed.gaps,
        roles,
        zero_weight_rows + fixed.kept - len(rows),
        held_out,
        no_answers,
        unit,
        tuple(witnesses),
    )


def _witnesses(
    source: Dataset, unused: Iterable[str], held_out: Mapping[str, Unusable]
) -> dict[str, Column]:
    """In a large table, only names can tell which columns are worth the cost of reading."""
    names = [name for name in unused if held_out.get(name) in (None, Unusable.IDENTIFIER)]
    if not source.chunks.is_held or len(source) * len(names) > _WITNESS_CELLS:
        names = [name for name in names if names_a_unit(name) or names_a_time(name)]
        names = names[:_MOST_WITNESSES]
    source.infer_schema(names)
    found = {}
    for name in names:
        with suppress(DataError):
            found[name] = source.column(name)
    return found


def _require_suited(expansion: Expansion, outcome: Outcome, predictors: Node) -> None:
    family, strata = outcome.family, [x.node for x in expansion.offsets if is_strata(x.node)]
    if strata and family.is_row_sum:
        raise strata[0].place.error(
            "strata() goes with Surv(time, event). Name the column plainly."
        )
    if strata[1:]:
        raise strata[1].place.error("Give all the columns in one call, as in strata(a, b).")
    if family.is_joint and not expansion.intercept:
        raise predictors.place.error(
            f'family="{family.name}" needs its intercepts. Remove the 0 or -1.'
        )
    if isinstance(family, JointFamily) and family.equations > 1 and expansion.offsets:
        raise expansion.offsets[0].node.place.error(
            "An offset would move every class alike, and so do nothing. Remove it."
        )


def _expansion(
    response: Node, predictors: Node, dot: Sequence[str], held_out: Collection[str]
) -> Expansion:
    expansion = expand(predictors, [name for name in dot if name not in held_out])
    return _without_response(expansion, response)


def _counters(held_out: Mapping[str, Unusable], columns: Mapping[str, Column]) -> list[str]:
    """Where nothing else is left, a column that runs 1, 2, 3 is evidently the predictor."""
    return [
        name
        for name, why in held_out.items()
        if why is Unusable.IDENTIFIER
        and columns[name].kind is Kind.NUMERIC
        and not (names_a_key(name) or names_a_record(name))
    ]


def _rule_for_gaps(
    missing: str, no_answers: Codes, targets: Collection[str], columns: Mapping[str, Column]
) -> str:
    """To give no answer is an answer, so by default such rows stay, with a flag."""
    for name, codes in no_answers.items():
        if missing == "error":
            raise DataError(
                f"{stated(name, codes, columns[name].kind)} Complete the table, or use "
                'missing="fill" or missing="drop".'
            )
        if missing == "auto" and name not in targets:
            return "fill"
    return missing


def _loses_a_class(
    rows: Chunks[Table], targets: Sequence[str], gaps: Sequence[MissingValues]
) -> bool:
    """A few incomplete rows may be most of a rare outcome, and then they must stay."""
    names = [gap.column for gap in gaps if gap.column not in targets]
    if not names or targets[1:]:
        return False

    def tally(table: Table) -> dict[float, tuple[int, int]]:
        column, is_lost = table[targets[0]], incomplete_rows(table, names)
        values = np.unique(column.present())[:3].tolist()
        return {
            x: (int((is_lost & (column.values == x)).sum()), int((column.values == x).sum()))
            for x in values
        }

    classes = rows.only([*targets, *names]).gather(tally).values()
    return len(classes) == 2 and any(
        lost >= max(_MOST_OF_CLASS * n, _FEWEST_LOST) for lost, n in classes
    )


def _labelled_event(source: Dataset, response: Node, given: Any) -> Any:
    """Labels do not change which code is the event: the one that is named, or else 1 beside 0."""
    response = (is_survival(response) and Spell.of(response).status) or response
    labels = source.value_labels.get(response.name) if isinstance(response, Name) else None
    if labels is None or source.column(label_in(response)).kind is not Kind.CATEGORICAL:
        return given
    by_code = {label_of(code): level for code, level in labels.levels.items()}
    if given is None:
        return by_code["1"] if by_code.keys() == {"0", "1"} else None
    return given if label_of(given) in by_code.values() else by_code.get(label_of(given), given)


def require_candidates(study: Study) -> Study:
    if study.held_out and not study.terms:
        reasons = listing(f"'{name}' ({why})" for name, why in study.held_out.items())
        raise DataError(
            f"No candidate is left, since '.' holds out {reasons}. Add other columns, or name one "
            "in the formula to use it all the same."
        )
    return study


def _without_response(expansion: Expansion, response: Node) -> Expansion:
    """`log(y) ~ y` would predict y from itself, but `I(after - before) ~ before` is sound."""
    outcome, spelling = set(names_in(response)), spell(response)
    terms = tuple(
        term
        for term in expansion.terms
        if not any(f.key == spelling or outcome <= set(f.variables) for f in term.factors)
    )
    return Expansion(terms, expansion.intercept, expansion.offsets)


def _space(terms: Sequence[Term], method: Method, names: Names, focus: str | None) -> Space:
    keep = [index for text in method.keep for index in _find_terms(text, terms, names)]
    space = Space.of(margins(terms), keep + own_terms(terms, focus), method.max_terms)
    needed = int(space.forced.sum()) if method.selects else len(terms)
    if needed > space.max_terms:
        cause = "keep= needs, with margins," if focus is None else "focus= and any keep= need"
        cause = cause if method.selects else f"{method.name}() keeps"
        raise FormulaError(
            f"{cause} {counted(needed, 'term')}, more than max_terms={space.max_terms}. "
            "Raise max_terms, or let a selecting method drop some."
        )
    return space


def _find_terms(text: str, terms: Sequence[Term], names: Names) -> list[int]:
    """By label, or else as a formula spells it, so that 'b:a' finds a:b."""
    labels = [term.label for term in terms]
    label = text if text in labels else names.find(text)
    if label in labels:
        return [labels.index(label)]
    position = {term.key: index for index, term in enumerate(terms)}
    try:
        wanted = expand(bind(parse_expression(text), names), ()).terms
    except FormulaError:
        wanted = ()
    if not wanted or any(term.key not in position for term in wanted):
        hint = suggestion(text, labels, "candidates")
        raise FormulaError(f"keep= names '{text}', which is not among the formula's terms. {hint}")
    return [position[term.key] for term in wanted]
