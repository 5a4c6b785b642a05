"""Reads the response for a family: which family `auto` means, and which value is the event."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Extent
from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.data.value_counts import Levels
from formsel.data.value_labels import ValueLabels
from formsel.design.evaluation import Evaluator
from formsel.design.values import Basis
from formsel.errors import DataError, OptionError, counted, listing, suggestion
from formsel.families import NAMES, default_family, family_named
from formsel.families.base import Family
from formsel.formula.syntax import Call, Chain, Constant, Name, Node, label_in, names_in, spell
from formsel.options.analysis import Options
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.rows import Rows
from formsel.results.labels import label_of
from formsel.support.arrays import Floats

Result = TypeVar("Result")
_DRAWN_PER_CLASS = 20_000  # so that a rare event is not rare among the rows drawn
_FEWEST_CODED = 10  # rows; in fewer, an amount may well take only two values
_YES = ("true", "1", "yes")
_BLANKS = ("na", "n/a", "#n/a", "nan", "null")
_INITIALS = ({"y", "n"}, {"t", "f"})


class _Answers(NamedTuple):
    extent: Extent
    varied_chunks: int
    """Those with three or more numbers."""
    classes: Levels | None
    """Of the other chunks."""
    nonzero: int
    fractions: int

    @classmethod
    def of(cls, value: Column) -> "_Answers":
        extent, values = Extent.of(value.values), value.values
        counts = int(np.count_nonzero(values)), int(np.count_nonzero(values != np.floor(values)))
        if value.kind.has_levels or ((values == extent.low) | (values == extent.high)).all():
            return cls(extent, 0, Levels.of(value.as_categorical()), *counts)
        return cls(extent, 1, None, *counts)


@dataclass(frozen=True, eq=False)
class _Response:
    node: Node
    chunks: Chunks[Table]
    evaluator: Evaluator

    @property
    def label(self) -> str:
        return label_in(self.node)

    def gather(self, work: Callable[[Any, Table], Result]) -> Result:
        node, evaluator = self.node, self.evaluator
        chunks = self.chunks.only(names_in(node))
        return chunks.gather(lambda table: work(evaluator.column(node, table), table))

    def require(self, holds: Callable[[Floats], Any], problem: str, fix: str) -> None:
        subject = f"The response {self.label} {problem}"

        def check(value: Column | Basis, table: Table) -> None:
            valid = holds(value.matrix if isinstance(value, Basis) else value.numbers())
            if not valid.all():
                raise DataError(f"{subject} in {table.name_rows(~valid)}. {fix}")

        self.gather(check)


def without_family(response: Node, options: Options) -> tuple[Node, Options]:
    """Turns `gamma(price)` into `price` and the option. An option that is given wins."""
    if not isinstance(response, Call) or response.function not in set(NAMES) - set(
        options.functions
    ):
        return response, options
    given: dict[str, Any] = {}
    for keyword, node in list(zip(response.keywords, response.arguments, strict=True))[1:]:
        if keyword not in _parameter_names() or not isinstance(node, Constant):
            raise node.place.error("Only a number such as power=1.5 may follow the response.")
        given[keyword] = node.value
    if response.keywords[:1] != (None,):
        raise response.place.error(f"The response comes first, as in {response.function}(y).")
    if options.family in ("auto", response.function):
        stated = Options.of({name: given[name] for name in given if hasattr(options, name)})
        parameters = given_parameters(stated) | given_parameters(options)
        options = replace(options, family=response.function, **parameters)
    return response.arguments[0], options


def read_outcome(
    node: Node, chunks: Chunks[Table], count: int, options: Options
) -> tuple[Outcome, Rows]:
    """The rows are less those that hold no trials, if the response counts them."""
    evaluator, rows = Evaluator(options.functions), Rows(chunks, count, options.seed)
    first = evaluator.learning_from(chunks).column(node, rows.pilot)
    response = _Response(node, chunks, evaluator)
    if isinstance(first, Basis):
        return _of_counts(response, first, rows, options)
    if first.kind is Kind.DATE:
        raise DataError(
            f"The response {response.label} is a date. Model a duration, such as end - start."
        )
    outcome = _of_column(response, first.kind, count, options)
    if outcome.class_sizes is not None and rows.is_long:
        chances = _DRAWN_PER_CLASS / np.array(outcome.class_sizes)
        rows = Rows(
            chunks,
            count,
            options.seed,
            lambda table: chances[1 * (outcome.values(table, evaluator)[0] != 0)],
        )
    return outcome, rows


def _of_counts(
    response: _Response, first: Basis, rows: Rows, options: Options
) -> tuple[Outcome, Rows]:
    node, evaluator = response.node, response.evaluator
    kind = _kind_of_family(options, has_two_classes=True)
    if first.matrix.shape[1] != 2 or not kind.predicts_probability:
        raise node.place.error(
            "A response of several columns must be cbind(events, others), for a binomial model."
        )
    response.require(lambda y: (y >= 0).all(axis=1), "is negative", "Counts start at 0.")
    sums, tried = response.gather(lambda y, _: (y.matrix.sum(axis=0), y.matrix.any(axis=1).sum()))
    if not sums.all():
        raise DataError(
            f"A column of {response.label} is zero in every row, so there is nothing to predict."
        )

    def with_trials(table: Table) -> Table:
        counts: Any = evaluator.column(node, table)
        return table.take(counts.matrix.any(axis=1))

    if tried < len(rows):
        rows = Rows(rows.chunks.map(with_trials, names_in(node)), int(tried), options.seed)
    return Outcome(node, _family(kind, options, False)), rows


def _of_column(response: _Response, kind: Kind, count: int, options: Options) -> Outcome:
    node, label = response.node, response.label
    found = response.gather(lambda value, _: _Answers.of(value))
    low, high = found.extent.low, found.extent.high
    classes = {} if found.varied_chunks or found.classes is None else found.classes.used
    if len(classes) == 1 if kind.has_levels else low == high:
        raise DataError(
            f"The response {label} is the same in the {counted(count, 'row')} in use, so "
            "there is nothing to predict. Check the column, or add rows."
        )
    two_valued = kind.has_levels or len(classes) == 2
    # Two numbers that a formula has computed, as in log(y), are meant as amounts.
    is_coded = isinstance(node, Name) and options.link != "identity" and count >= _FEWEST_CODED
    is_class = is_coded or kind.has_levels or (low, high) == (0, 1) or options.event is not None
    chosen = _kind_of_family(options, has_two_classes=two_valued and is_class)
    is_share = not kind.has_levels and low >= 0 and high <= 1 and (low, high) != (0, 1)
    is_share = is_share and options.family != "auto" and options.event is None
    if chosen.predicts_probability and two_valued and not is_share:
        event = _event(node, classes, options.event)
        events = sum(
            rows for level, rows in classes.items() if level.casefold() == event.casefold()
        )
        outcome = Outcome(
            node, _family(chosen, options, True), event, None, (count - events, events)
        )
        return _with_trials(outcome, options) if event == "1" else outcome
    if kind is Kind.CATEGORICAL:
        raise DataError(
            f'The response {label} holds categories, which family="{options.family}" cannot model. '
            "Leave family= out for a yes/no outcome."
        )
    sizes = (count - found.nonzero, found.nonzero) if 2 * found.nonzero < count else None
    outcome = Outcome(
        node,
        _family(chosen, options, False),
        class_sizes=sizes,
        extent=found.extent,
        is_whole=not found.fractions,
    )
    for requirement in outcome.family.requirements:
        response.require(*requirement)
    return _with_trials(outcome, options) if chosen.predicts_probability else outcome


def without_blank_answers(column: Column, labels: ValueLabels | None) -> Column:
    """Beside exactly two classes, NA is a gap, and so is a code that is labelled as refused."""
    refusals = [labels.levels[code].casefold() for code in labels.no_answers] if labels else []
    classes = [level for level in column.levels if level.casefold() not in (*_BLANKS, *refusals)]
    return column.with_levels(classes) if len(classes) == 2 < len(column.levels) else column


def _kind_of_family(options: Options, has_two_classes: bool) -> type[Family]:
    return (
        default_family(has_two_classes)
        if options.family == "auto"
        else family_named(options.family)
    )


def _family(kind: type[Family], options: Options, has_classes: bool) -> Family:
    if options.event is not None and not has_classes:
        raise OptionError(
            "event= applies to a yes/no model of a response with two values. Remove it."
        )
    family = kind(options.link or kind.links[0])
    if family.link not in kind.links:
        raise OptionError(
            f'link="{options.link}" does not suit family="{family.name}". '
            f"It takes {listing(kind.links)}."
        )
    given = given_parameters(options)
    for name in given.keys() - {each.name for each in fields(family)}:
        raise OptionError(f'{name}= does not apply to family="{family.name}". Remove it.')
    return replace(family, **given)


def given_parameters(options: Options) -> dict[str, Any]:
    """Gives the options that set a parameter of some family."""
    values = {name: getattr(options, name, None) for name in _parameter_names()}
    return {name: value for name, value in values.items() if value is not None}


@cache
def _parameter_names() -> set[str]:
    return {each.name for name in NAMES for each in fields(family_named(name))} - {"link"}


def _with_trials(outcome: Outcome, options: Options) -> Outcome:
    """In R's idiom the weights are the trials, and they must not count twice."""
    node = outcome.node
    if isinstance(node, Chain) and node.operators == ("/",) and options.weights is None:
        return replace(outcome, trials=node.operands[1], event=None)
    return outcome


def _event(node: Node, classes: dict[str, int], wanted: object) -> str:
    label = label_in(node)
    spelling: dict[str, str] = {}
    sizes: dict[str, int] = {}
    for level, rows in classes.items():  # "Yes" and "yes" are one class
        spelling.setdefault(level.casefold(), level)
        sizes[level.casefold()] = sizes.get(level.casefold(), 0) + rows
    if len(sizes) != 2:
        first = Constant(node.place, spelling[max(sizes, key=sizes.__getitem__)])
        raise DataError(
            f"The response {label} has {counted(len(sizes), 'value')} "
            f"({listing(map(repr, spelling.values()))}), and a text response needs exactly two. "
            f"To model one against the rest, write ({spell(node)} == {spell(first)}) ~ ... For "
            f"the codes of a scale, write as.numeric({spell(node)}) ~ ..."
        )
    if wanted is None:
        said = [key for key in sizes if key in _YES or (set(sizes) in _INITIALS and key in "yt")]
        return spelling[said[0] if len(said) == 1 else min(reversed(sizes), key=sizes.__getitem__)]
    key = label_of(wanted).casefold()
    for true, one in (("true", "1"), ("false", "0")):
        key = next((each for each in sizes if {key, each} <= {true, one}), key)
    if key not in sizes:
        hint = suggestion(key, spelling.values(), "values")
        raise OptionError(f"event={wanted!r} is not a value of {label}. {hint}")
    return spelling[key]
