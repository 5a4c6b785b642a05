"""Reasons in the report's labels and the rows' own values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from formsel.api.lists.texts import TEXT, Texts, by_group, by_value, numerals
from formsel.api.wording import words_of
from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.identifiers import are_years
from formsel.data.kinds.numerals import is_plain
from formsel.data.table import Names, Table
from formsel.design.calendar import CYCLES, on_clock
from formsel.formula.syntax import names_in, spell
from formsel.options.analysis import ListOptions
from formsel.options.style import ReportOptions
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import Measure, as_asked, as_fitted, measured_chunk, typed_inputs
from formsel.pipeline.reasons import NO_REASON, Reasons
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Unit
from formsel.results.labels import MISSING_LEVEL, label_of
from formsel.results.results import Naming
from formsel.support.arrays import Floats, Ints

_ANSWERS = {"True": "yes", "False": "no"}


@dataclass(frozen=True, eq=False)
class Wording:
    model: Model
    style: ReportOptions
    stored_labels: Mapping[str, str]
    """The labels that the fitted table's file gave its columns."""

    def reasons(self, source: Dataset, options: ListOptions) -> list[Texts]:
        """Gives the rows' first reasons, then their second, and so on. Some may be empty."""
        rows = source.rows(typed_inputs(self.model, source))
        reasons = Reasons.of(as_asked(self.model, options), options.scale)
        words = self._vocabulary(source)
        found = None
        if reasons.candidates:
            found = rows.gather(partial(_of_chunk, reasons, words, options))
        found = found or [[pa.repeat(pa.scalar("", TEXT), len(source))] * options.reasons]
        return [pa.chunked_array(chunks) for chunks in zip(*found, strict=True)]

    def _vocabulary(self, source: Dataset) -> Vocabulary:
        model = self.model
        present = Names(source.names)
        own = {name: str(present.find(name)) for name in model.kinds}
        labels = {
            name: self.stored_labels.get(name) or source.labels.get(own[name]) for name in own
        }
        numbers = (name for name, kind in model.kinds.items() if kind is Kind.NUMERIC)
        naming = Naming(
            model.scale.label,
            Unit.RESPONSE,
            None,
            {name: label for name, label in labels.items() if label},
            [name for name in numbers if source.has_percent_signs(own[name])],
            model.spec.cycle_parts,
            list(own),
        )
        return words_of(naming, [*model.kinds, *model.spec.subjects], self.style)


def _of_chunk(
    reasons: Reasons, words: Vocabulary, options: ListOptions, table: Table
) -> list[list[Texts]]:
    model = reasons.model
    count = len(table)
    measure = Measure(options.reasons, partial(reasons.chosen, options.reasons))
    (chosen,), _ = measured_chunk(model, options, measure, table)
    columns = _own_values(model, as_fitted(model, table))

    def write(candidate: int, places: Ints) -> Texts:
        if candidate == NO_REASON:
            return pa.repeat(pa.scalar("", TEXT), len(places))
        pieces: list[Texts] = []
        for name in reasons.candidates[candidate]:
            lead = f"{'; ' if pieces else ''}{capitalised(words.label(name))}: "
            values = _values(model, words, name, columns[name].take(places % count))
            pieces += [pa.scalar(lead, TEXT), values]
        return pc.binary_join_element_wise(*pieces, pa.scalar("", TEXT))

    texts = by_group(np.nan_to_num(chosen.T, nan=NO_REASON).astype(np.int32).ravel(), write)
    return [[texts.slice(slot * count, count) for slot in range(options.reasons)]]


def _own_values(model: Model, table: Table) -> dict[str, Column]:
    """Gives the columns as the rows had them, with no gap filled and no level pooled."""
    columns = dict(table.columns)
    for call in model.spec.cycles:
        zone = model.spec.evaluator.memory.get(spell(call), {}).get("zone", "")
        columns[spell(call)] = CYCLES[call.function].of(table[names_in(call)[0]].values, zone)
    return columns


def _values(model: Model, words: Vocabulary, name: str, column: Column) -> Texts:
    def write(is_gap: int, rows: Ints) -> Texts:
        values = column.values[rows]
        if is_gap:
            return pa.repeat(pa.scalar(words.level(name, MISSING_LEVEL), TEXT), len(rows))
        if column.kind.has_levels:
            return by_value(values, lambda code: _level(words, name, column.levels[code]))
        if column.kind is Kind.DATE:
            seconds = np.rint(on_clock(values, column.zone) * 86_400).astype("M8[s]")
            return pc.replace_substring(pa.array(seconds).cast(TEXT), " 00:00:00", "")
        return _numbers(model, words, name, values)

    return by_group(column.gaps().astype(np.int32), write)


def _level(words: Vocabulary, name: str, label: str) -> str:
    is_renamed = label in words.style(name).levels
    return words.level(name, label if is_renamed else _ANSWERS.get(label, label))


def _numbers(model: Model, words: Vocabulary, name: str, values: Floats) -> Texts:
    """Codes and years are written without separators."""
    style = words.style(name)
    low, high = model.extents.get(name, (0.0, 0.0))
    is_label = np.isin(values, [float(each) for each in style.levels if is_plain(each)])
    if not style.unit and style.times == 1:
        is_label |= any(map(is_plain, model.levels_of(name)))
        is_label |= are_years(np.array([low, high])) & (values % 1 == 0)

    def amount(shown: float, figures: int) -> str:
        return words.amount(name, shown / style.times, figures)

    def write(are_labels: int, rows: Ints) -> Texts:
        if are_labels:
            return by_value(values[rows], lambda value: words.level(name, label_of(value)))
        return numerals(
            values[rows] * style.times, (high - low) * style.times, amount, words.is_money(name)
        )

    return by_group(is_label.astype(np.int32), write)
