"""Reads the response to find its kind, and so which family `auto` means."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Extent
from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.data.value_counts import Levels
from formsel.design.evaluation import Evaluator
from formsel.design.values import Basis
from formsel.errors import DataError, counted
from formsel.families import family_named
from formsel.families.cox import Cox
from formsel.families.joint import Classes
from formsel.families.multinomial import Multinomial
from formsel.families.ordinal import Ordinal
from formsel.families.risk_sets import IS_EVENT, STOP
from formsel.formula.syntax import Chain, Name, Node, label_in, names_in
from formsel.options.analysis import Options
from formsel.pipeline.classes import (
    Marks,
    in_order,
    is_labelled_scale,
    is_written_as_ordered,
    merged_spellings,
    with_classes,
)
from formsel.pipeline.events import event_among, status_event
from formsel.pipeline.family_options import configured, kind_of_family
from formsel.pipeline.joint_outcomes import ClassOutcome, SurvivalOutcome
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.rows import Rows
from formsel.pipeline.spells import Spell, horizon_of, in_one_piece, is_survival
from formsel.results.ordering import scale_order
from formsel.support.arrays import Floats

Result = TypeVar("Result")
_DRAWN_PER_CLASS = 20_000  # so that a rare event is not rare among the rows drawn
_FEWEST_CODED = 10  # rows; in fewer, an amount may well take only two values


class _Answers(NamedTuple):
    extent: Extent
    varied_chunks: int
    """How many chunks hold three or more distinct numbers."""
    classes: Levels | None
    """The levels in the other chunks."""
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
        event = status_event(spell.status, evaluator.column(spell.status, table), options.event)
    family = configured(Cox, options, event is not None)
    assert isinstance(family, Cox)
    outcome = SurvivalOutcome(node, family, event, spell=spell)
    detail = outcome.detail(table, evaluator, ())
    if not detail[:, IS_EVENT].any():
        raise DataError(f"No row of {label_in(node)} ends in the event, so nothing can be fitted.")
    if not np.ptp(detail[:, STOP]):
        raise DataError(f"Every row of {label_in(node)} has the same time. Model the event alone.")
    style = options.columns.get(label_in(spell.stop))
    unit = spell.unit(table, style.unit if style else "")
    horizon = horizon_of(detail, unit, options.horizon)
    return replace(outcome, family=replace(family, horizon=horizon, unit=unit))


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
    family = configured(kind, options, True)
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
    kind = kind_of_family(options, has_two_classes=True)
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
    return Outcome(node, configured(kind, options, False)), rows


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
    chosen = kind_of_family(options, has_two_classes=two_valued and is_class)
    is_share = not kind.has_levels and low >= 0 and high <= 1 and (low, high) != (0, 1)
    is_share = is_share and options.family != "auto" and options.event is None
    if chosen.predicts_probability and two_valued and not is_share:
        event = event_among(node, classes, options.event)
        events = sum(
            rows for level, rows in classes.items() if level.casefold() == event.casefold()
        )
        outcome = Outcome(
            node, configured(chosen, options, True), event, None, (count - events, events)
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
        configured(chosen, options, False),
        class_sizes=sizes,
        extent=found.extent,
        is_whole=not found.fractions,
    )
    for requirement in outcome.family.requirements:
        response.require(*requirement)
    return _with_trials(outcome, options) if chosen.predicts_probability else outcome


def _with_trials(outcome: Outcome, options: Options) -> Outcome:
    """In R's idiom the weights are the trials, and they must not count twice."""
    node = outcome.node
    if isinstance(node, Chain) and node.operators == ("/",) and options.weights is None:
        return replace(outcome, trials=node.operands[1], event=None)
    return outcome
