"""Binds a formula to a table, and so makes a `Study`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.naming import names_a_key, names_a_record, names_a_time, names_a_unit
from formsel.data.no_answers import no_answer_codes, without_codes
from formsel.data.screen import Screened, Unusable, screen
from formsel.data.table import Names
from formsel.data.value_counts import too_many_labels
from formsel.design.expansion import expand
from formsel.design.terms import MAX_COLUMNS, Expansion, bind, is_offset, is_strata
from formsel.errors import DataError, listing
from formsel.families.joint import JointFamily
from formsel.formula.plan import Plan
from formsel.formula.syntax import Dot, Name, Node, label_in, names_in, spell, walk
from formsel.options.analysis import Options
from formsel.pipeline.classes import Marks, without_blank_answers
from formsel.pipeline.column_types import ColumnTypes
from formsel.pipeline.family_options import without_family
from formsel.pipeline.focus import with_focus
from formsel.pipeline.forced_terms import search_space
from formsel.pipeline.incomplete_rows import rule_for_gaps, settled_rows
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.responses import read_outcome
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

_MOST_WITNESSES, _WITNESS_CELLS = 8, 500_000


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
        unnamed = types.columns(screened)
        may_fill = options.missing in ("auto", "fill")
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
    missing = rule_for_gaps(options.missing, no_answers, targets, columns)
    fixed = settled_rows(rows_read, len(source) - zero_weight_rows, stages, targets, missing)

    event = _labelled_event(source, response, options.event)
    stated_event = replace(options, event=event)
    marks = Marks.of(source, response)
    outcome, rows = read_outcome(response, fixed.rows, fixed.kept, stated_event, marks)
    _require_suited(expansion, outcome, predictors)
    roles, unit = with_weights_settled(roles, outcome, rows.chunks)
    return Study(
        replace(plan, method=plan.method.with_test(options.test)) if options.test else plan,
        options,
        source,
        replace(outcome, is_stated=is_stated),
        expansion,
        search_space(expansion.terms, plan.method, names, focus),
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
    """Gives the unused columns that may show dependence. In a large table, names decide."""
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
    family = outcome.family
    strata = [x.node for x in expansion.offsets if is_strata(x.node)]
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
