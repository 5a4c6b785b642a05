"""A formula bound to a table: the rows and candidate terms that every run shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from formsel.arrays import Ints
from formsel.chunks.passes import Chunks
from formsel.design.terms import Expansion, Term, bind, expand, is_offset, margins
from formsel.errors import DataError, FormulaError, counted, suggestion
from formsel.formula.directive import Directive
from formsel.formula.parser import parse_expression
from formsel.formula.plan import Plan
from formsel.formula.syntax import Dot, Name, Node, names_in, spell, walk
from formsel.options import Options
from formsel.procedure.outcome import Outcome
from formsel.procedure.responses import read_outcome, without_blank_answers
from formsel.procedure.rows import Rows
from formsel.procedure.weights import role_columns, role_names, with_positive_weights
from formsel.search.space import Space
from formsel.tables.column import Column, Kind
from formsel.tables.doubts import Doubt, doubts
from formsel.tables.gaps import Gap, GapRule, confirmed_complete, fix_rows
from formsel.tables.identifiers import are_codes
from formsel.tables.kinds.cells import MixedColumn
from formsel.tables.screen import Screened, Unusable, screen
from formsel.tables.stream import Data
from formsel.tables.table import Names, Table
from formsel.tables.tallies import too_many_labels


@dataclass(frozen=True, eq=False)
class Study:
    plan: Plan
    options: Options
    source: Data
    outcome: Outcome
    expansion: Expansion
    space: Space
    rows: Rows
    """Those in use."""
    rows_read: Chunks[Table]
    gap_rule: GapRule
    gaps: tuple[Gap, ...]
    roles: dict[str, str]
    """The column that serves each of the options that name one, such as weights."""
    zero_weight_rows: int
    held_out: dict[str, Unusable]

    @property
    def response(self) -> Node:
        return self.outcome.node

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.expansion.terms

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns that the candidate terms use."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.variables))

    @cached_property
    def other_roles(self) -> dict[str, str]:
        """What each column that is neither response nor candidate is used for."""
        offsets = names_in(*(offset.node for offset in self.expansion.offsets))
        return dict.fromkeys(offsets, "offset") | {
            name: role for role, name in self.roles.items() if name not in self.variables
        }

    @cached_property
    def doubts(self) -> list[Doubt]:
        nodes = [factor.node for term in self.terms for factor in term.factors]
        bare = {node.name for node in nodes if isinstance(node, Name)}
        return doubts(self.rows.drawn, self.variables, bare, names_in(self.response)[0])

    def with_only(self, terms: Sequence[Term]) -> "Study":
        """The same rows, with an intercept and these terms all fitted."""
        return replace(
            self,
            plan=replace(self.plan, directive=Directive("all_in")),
            expansion=Expansion(tuple(terms), True, self.expansion.offsets),
            space=Space.of(margins(terms), (), None),
        )

    def on(self, chunks: Chunks[Table], count: int) -> "Study":
        return replace(self, rows=Rows(chunks, count, self.options.seed))

    @property
    def group(self) -> str | None:
        """The column whose rows belong together, and so are held out or drawn together."""
        return self.roles.get("group", self.roles.get("cluster"))

    def codes(self, role: str, table: Table) -> Ints | None:
        """Each row's cluster or group, if the option was given."""
        return table[self.roles[role]].as_categorical().values if role in self.roles else None


def prepare(plan: Plan, source: Data, options: Options, may_presume: bool = False) -> Study:
    """`may_presume` spares reading plain columns twice, but a later pass may raise `LateGaps`."""
    names = Names(source.names)
    response, predictors = bind(plan.response, names), bind(plan.predictors, names)
    targets = names_in(response)
    if not targets:
        raise response.place.error("The response must use a column of the table.")
    roles = role_names(names, options)
    exposure = names_in(*filter(is_offset, walk(predictors)))
    reserved = {*targets, *exposure, *(name for role, name in roles.items() if role != "time")}
    has_dot = any(isinstance(node, Dot) for node in walk(predictors))
    dot = [name for name in source.names if has_dot and name not in reserved]
    codes = {names.require(name, "categorical=") for name in options.categorical}
    named = {*names_in(predictors), *codes, *map(names.find, plan.directive.keep)}
    screened = [name for name in dot if options.screen and name not in named]
    named_alone = () if has_dot else names_in(predictors)
    source.survey([*targets, *filter(names.__contains__, roles.values()), *screened, *named_alone])
    if not len(source):
        raise DataError("The table has no rows. Check the file, or the filter that made the frame.")

    def typed(name: str) -> Column:
        return typed_column(source, name, name in codes)

    role_values = role_columns(source, roles, options)
    answers = {name: without_blank_answers(typed(name)) for name in targets}
    held_out, complete, presumed = Screened({}, set(), set())
    if screened:
        unnamed, may_fill = {n: typed(n) for n in screened}, options.missing in ("auto", "fill")
        held_out, complete, presumed = screen(source, unnamed, answers, may_fill, may_presume)
    expansion = expand(predictors, [name for name in dot if name not in held_out])
    expansion = _without_response(expansion, response)

    used = [*targets, *exposure, *(name for term in expansion.terms for name in term.variables)]
    source.survey(used)
    columns = {name: typed(name) for name in dict.fromkeys(used)} | answers
    for name, column in columns.items():
        if source.crowded(name, column) is not None:
            raise too_many_labels(f"Column '{name}'")
    columns = role_values | columns
    chunks = source.rows(columns)
    chunks = chunks.map(partial(confirmed_complete, presumed)) if presumed else chunks
    rows_read, zero_weight_rows = with_positive_weights(chunks, len(source), roles)
    stages = [
        [name for name in dict.fromkeys(stage) if name not in complete]
        for stage in (targets, [*exposure, *roles.values()], columns)
    ]
    fixed = fix_rows(rows_read, len(source) - zero_weight_rows, stages, options.missing)
    outcome, rows = read_outcome(response, fixed.rows, fixed.kept, options)
    return Study(
        replace(plan, directive=plan.directive.with_test(options.test)),
        options,
        source,
        outcome,
        expansion,
        _space(expansion.terms, plan.directive, names),
        rows,
        rows_read,
        fixed.rule,
        fixed.gaps,
        roles,
        zero_weight_rows + fixed.kept - len(rows),
        held_out,
    )


def typed_column(source: Data, name: str, is_code: bool) -> Column:
    try:
        return source.column(name, Kind.CATEGORICAL if is_code else None)
    except MixedColumn:
        labels = source.column(name, Kind.CATEGORICAL)
        if are_codes(name, labels):
            return labels
        raise


def _without_response(expansion: Expansion, response: Node) -> Expansion:
    """`log(y) ~ y` would predict y from itself, but `I(after - before) ~ before` is sound."""
    outcome, spelling = set(names_in(response)), spell(response)
    terms = tuple(
        term
        for term in expansion.terms
        if not any(f.key == spelling or outcome <= set(f.variables) for f in term.factors)
    )
    return Expansion(terms, expansion.intercept, expansion.offsets)


def _space(terms: Sequence[Term], directive: Directive, names: Names) -> Space:
    keep = [index for text in directive.keep for index in _find_terms(text, terms, names)]
    space = Space.of(margins(terms), keep, directive.max_terms)
    needed = len(terms) if directive.method == "all_in" else int(space.forced.sum())
    if needed > space.max_terms:
        cause = "all_in() keeps" if directive.method == "all_in" else "keep= needs, with margins,"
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
