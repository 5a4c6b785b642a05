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
from formsel.data.value_labels import ValueLabels, is_no_answer
from formsel.design.evaluation import Evaluator
from formsel.design.values import Basis
from formsel.errors import DataError, OptionError, counted, listing
from formsel.families import NAMES, default_family, family_named
from formsel.families.base import Family
from formsel.families.cox import Cox
from formsel.families.joint import Classes
from formsel.families.multinomial import Multinomial
from formsel.families.ordinal import Ordinal
from formsel.formula.syntax import Call, Chain, Constant, Name, Node, label_in, names_in, spell
from formsel.options.analysis import Options
from formsel.pipeline.classes import (
    Marks,
    in_order,
    is_labelled_scale,
    is_written_as_ordered,
    merged_spellings,
    named_class,
    with_classes,
)
from formsel.pipeline.joint_outcomes import ClassOutcome, SurvivalOutcome
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.rows import Rows
from formsel.pipeline.spells import Spell, horizon_of, in_one_piece, is_survival
from formsel.results.labels import truth_of
from formsel.results.ordering import scale_order
from formsel.support.arrays import Floats

Result = TypeVar("Result")
_DRAWN_PER_CLASS = 20_000  # so that a rare event is not rare among the rows drawn
_FEWEST_CODED = 10  # rows; in fewer, an amount may well take only two values
_YES = ("true", "1", "yes")
_BLANKS = ("na", "n/a", "#n/a", "nan", "null")
_ENDINGS = ("dead", "died", "death", "event", "failed", "failure", "churned", "left", "cancelled")
_GOING_ON = ("alive", "censored", "active", "current", "stayed", "retained", "ongoing", "open")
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
    node: Node, chunks: Chunks[Table], count: int, options: Options, marks: Marks
) -> tuple[Outcome, Rows]:
    """The rows are less those that hold no trials, if the response counts them."""
    evaluator = Evaluator(options.functions)
    if is_survival(node) or options.family == "cox":
        chunks = in_one_piece(chunks)
        rows = Rows(chunks, count, options.seed)
        return _of_spells(node, rows.pilot, evaluator, options), rows
    rows = Rows(chunks, count, options.seed)
    first = evaluator.learning_from(chunks).column(node, rows.pilot)
    response = _Response(node, chunks, evaluator)
    if isinstance(first, Basis):
        return _of_counts(response, first, rows, options)
    if first.kind is Kind.DATE:
        raise DataError(
            f"The response {response.label} is a date. Model a duration, such as end - start."
        )
    outcome = _of_classes(response, first, options, marks) or _of_column(
        response, first.kind, count, options
    )
    if outcome.class_sizes is not None and rows.is_long:
        chances = _DRAWN_PER_CLASS / np.array(outcome.class_sizes)
        rows = Rows(
            chunks,
            count,
            options.seed,
            lambda table: chances[1 * (outcome.values(table, evaluator)[0] != 0)],
        )
    return outcome, rows


def _of_spells(node: Node, table: Table, evaluator: Evaluator, options: Options) -> Outcome:
    if not is_survival(node) or options.family not in ("auto", "cox"):
        raise node.place.error(
            'A time to an event is written Surv(time, event), and goes with family="cox" alone.'
        )
    spell, event = Spell.of(node), None
    if spell.status is not None:
        event = _status_event(spell.status, evaluator.column(spell.status, table), options.event)
    family = _family(Cox, options, event is not None)
    assert isinstance(family, Cox)
    outcome = SurvivalOutcome(node, family, event, spell=spell)
    if not (detail := outcome.detail(table, evaluator, ()))[:, 2].any():
        raise DataError(f"No row of {label_in(node)} ends in the event, so nothing can be fitted.")
    if not np.ptp(detail[:, 1]):
        raise DataError(f"Every row of {label_in(node)} has the same time. Model the event alone.")
    style = options.columns.get(label_in(spell.stop))
    unit = spell.unit(table, style.unit if style else "")
    horizon = horizon_of(detail, unit, options.horizon)
    return replace(outcome, family=replace(family, horizon=horizon, unit=unit))


def _status_event(node: Node, value: Column | Basis, wanted: object) -> str:
    """As in R, the event is the higher of two numbers. The rarer label need not be it."""
    if isinstance(value, Basis):
        raise node.place.error("This must be one column, which tells whether the event occurred.")
    classes = Levels.of(value.as_categorical()).used
    keys = {label.casefold(): label for label in classes}
    said = [keys[key] for key in keys if truth_of(key) or key in _ENDINGS]
    others = [keys[key] for key in keys if truth_of(key) is not False and key not in _GOING_ON]
    if wanted is not None:
        return named_class(node, keys, wanted)
    if len(keys) <= 2 and value.kind is Kind.NUMERIC and classes.keys() != {"0"}:
        return list(classes)[-1]
    if len(keys) <= 2 and len(found := said or others) <= 1:
        return found[0] if found else "1"
    raise DataError(
        f"{label_in(node)} has the values {listing(map(repr, classes))}, so it is not clear which "
        "is the event. Name it with event=. Rows with any other value count as still going on."
    )


def _of_classes(
    response: _Response, first: Column, options: Options, marks: Marks
) -> Outcome | None:
    """Gives None unless the response is a rating or a choice."""
    node, is_text = response.node, first.kind is Kind.CATEGORICAL
    is_asked = options.family != "auto" and issubclass(family_named(options.family), Classes)
    may_be = options.family == "auto" and options.link in (None, "logit")
    if not is_asked and not (may_be and (is_text or marks.labels is not None)):
        return None
    sizes = merged_spellings(response.gather(_class_sizes), is_text)
    is_scale = is_labelled_scale(marks.labels, len(sizes))
    if not is_asked and (len(sizes) < 3 or not (is_text or is_scale)):
        return None
    is_declared = marks.is_ordered or is_written_as_ordered(node) or not is_text
    is_ordered = is_declared or is_scale or scale_order(list(sizes)) is not None
    kind = family_named(options.family) if is_asked else Ordinal if is_ordered else Multinomial
    family = _family(kind, options, True)
    if isinstance(family, Ordinal) and 2 < len(sizes) <= family.most_classes:
        is_declared |= first.is_factor and not is_ordered
        order = in_order(node, list(sizes), is_declared, is_text and marks.labels is not None)
        sizes = {label: sizes[label] for label in order}
    assert isinstance(family, Classes)
    family = with_classes(family, node, sizes, options.event)
    return ClassOutcome(node, family, family.classes[family.shown])


def _class_sizes(value: Column, table: Table) -> dict[str, int]:
    """Every level is listed, so that their order does not hang on the chunks."""
    value = value.as_categorical()
    return dict(zip(value.levels, value.counts().tolist(), strict=True))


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
            "Leave family= out."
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
    """A code that is labelled as refused is a gap. Beside two classes or a rating, so is NA."""
    refusals = [labels.levels[code].casefold() for code in labels.no_answers] if labels else []
    classes = [level for level in column.levels if level.casefold() not in (*_BLANKS, *refusals)]
    answers = [level for level in classes if not is_no_answer(level)]
    if answers[2:] and (is_labelled_scale(labels, len(answers)) or scale_order(answers)):
        classes = answers
    elif len(classes) != 2:
        classes = [level for level in column.levels if level.casefold() not in refusals]
    return column.with_levels(classes) if 2 <= len(classes) < len(column.levels) else column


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
    return {each.name for name in NAMES for each in fields(family_named(name))} & {
        each.name for each in fields(Options) if each.name != "link"
    }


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
            f"({listing(map(repr, spelling.values()))}), and a yes/no model needs exactly two. "
            "Leave family= and link= out to model them all. To set one against the rest, write "
            f"({spell(node)} == {spell(first)}) ~ ..."
        )
    if wanted is None:
        said = [key for key in sizes if key in _YES or (set(sizes) in _INITIALS and key in "yt")]
        return spelling[said[0] if len(said) == 1 else min(reversed(sizes), key=sizes.__getitem__)]
    return named_class(node, spelling, wanted)
