"""Typing a column of text or mixed objects, one distinct value at a time."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from formsel.data.column import BOOLEAN_LEVELS, Column, Kind
from formsel.data.kinds.codes import are_codes, are_lists, are_long_codes
from formsel.data.kinds.dates import ORDERS, customary_orders, zone_of
from formsel.data.kinds.letter_case import with_one_spelling
from formsel.data.kinds.notation import Notation
from formsel.data.kinds.numerals import Numeral, is_plain
from formsel.data.kinds.spelling import FLAGS, is_missing_word, quoted
from formsel.data.kinds.values import Value, as_date, as_label, as_numeral, value_of
from formsel.data.table import RowNamer
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions
from formsel.results.labels import date_label, label_of
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

Readings = Mapping[int, Mapping[str, float]]
"""For the position of a distinct value, its meaning under each notation that fits it."""
Settled = tuple[Floats, dict[str, Any]]
"""Each distinct value's meaning, and the option that names the notation, if only one fits."""

_MOST_CODES = 12
_FEWEST_ON_SCALE = 5
_MOST_SLOTS = 24
_BAND = re.compile(
    r"[<>≤≥]=? ?\d+|\d+ ?(\+|plus|(or |and )?(more|less|fewer|over|under|up))|\d+ ?(-|–|to) ?\d+"
    r"|(over|under|more than|less than) \d+",
    re.IGNORECASE,
)
_SEASON = re.compile(r"\d{4}[-/]\d{2,4}")
_ANSWERS = {**FLAGS, "yes": True, "no": False, "1": True, "0": False}


class MixedColumn(DataError):
    """A column holds numbers or dates, and also values that are neither those nor gaps."""


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    codes: Ints
    """Each row's position in `distinct`, with -1 for a gap."""
    distinct: Sequence[object]
    row_name: RowNamer
    notation: Notation
    is_factor: bool = False
    """Whether the values are categories already, in an order of their own."""
    repeats: Ints | None = None
    """How many rows each of `codes` stands for, if not one."""

    def column(self, kind: Kind | None) -> Column:
        if self.is_factor and kind in (None, Kind.CATEGORICAL):
            labels = [as_label(value) for value in self._values]
            return replace(self._with_levels(labels, list(dict.fromkeys(labels))), is_factor=True)
        kind = kind or self._kind()
        if kind is Kind.CATEGORICAL:
            return with_one_spelling(self._categories(), self.repeats)
        if kind is Kind.BOOLEAN:
            return self._flags()
        found, _ = self._numbers if kind is Kind.NUMERIC else self._dates
        zone = zone_of(self.distinct) if kind is Kind.DATE else ""
        return Column(kind, found[self.codes], zone=zone)

    def options_for(self, kind: Kind) -> ReadOptions:
        """Gives options that read more of this column in the notation that it has settled."""
        if kind.has_levels:
            return self.notation.options
        _, choice = self._numbers if kind is Kind.NUMERIC else self._dates
        return replace(self.notation.options, **choice)

    @cached_property
    def _values(self) -> list[Value]:
        values = []
        for index, cell in enumerate(self.distinct):
            if (value := value_of(cell)) is None:
                raise unusable(self.name, cell, self._row(index))
            values.append(value)
        return values

    @cached_property
    def _counts(self) -> list[int]:
        counts = np.bincount(self.codes + 1, self.repeats, len(self.distinct) + 1)
        return list(counts[1:].astype(int).tolist())

    @cached_property
    def _present(self) -> dict[int, Value]:
        """The values that would not be gaps among numbers."""
        return {
            index: value
            for index, value in enumerate(self._values)
            if self._counts[index] and not (isinstance(value, str) and is_missing_word(value))
        }

    @cached_property
    def _numerals(self) -> dict[int, Numeral]:
        return {i: found for i, value in self._present.items() if (found := as_numeral(value))}

    @cached_property
    def _date_readings(self) -> Readings:
        return {i: found for i, value in self._present.items() if (found := as_date(value))}

    def _kind(self) -> Kind:
        present = self._present
        if not present:
            return Kind.CATEGORICAL if any(self._values) else Kind.NUMERIC
        if self._are_flags():
            return Kind.BOOLEAN
        if self._prevail(self._numerals) and not self._are_codes():
            return Kind.NUMERIC
        if self._prevail(self._date_readings):
            # 2010-11 reads as a month and 2010-123 as a day, but not beside 2012-13 or 2010-400.
            others = (value for i, value in present.items() if i not in self._date_readings)
            if not any(_SEASON.fullmatch(str(value)) for value in others):
                return Kind.DATE
        return Kind.CATEGORICAL

    def _are_flags(self) -> bool:
        return all(str(value).lower() in FLAGS for value in self._present.values())

    def _rows(self, indices: Collection[int]) -> int:
        return sum(self._counts[index] for index in indices)

    def _prevail(self, found: Collection[int]) -> bool:
        """Tells whether these values fill most rows, or are most of many distinct values.

        By the second test, 'unknown' in 60% of the rows does not hide a column of numbers.
        """
        is_varied = len(found) > _MOST_CODES and 2 * len(found) > len(self._present)
        return is_varied or 2 * self._rows(found) > self._rows(self._present)

    def _are_codes(self) -> bool:
        """Tells whether a column that is mostly numerals holds labels all the same."""
        numerals, present = self._numerals, self._present
        texts = {index: _text(value) for index, value in present.items()}
        if are_lists(texts.values(), has_points=True) and "," not in self.notation.marks:
            return True
        digits = [texts[index] for index in numerals]
        words = {text: self._counts[i] for i, text in texts.items() if i not in numerals}
        if clocks := {text.count(":") for text in digits} - {0}:
            # A few times are shifts or slots. Beside 1:02:10, 59:30 may be minutes or hours.
            return len(numerals) <= _MOST_SLOTS or len(clocks) > 1 or bool(words)
        if not words:
            whole = [int(text) for text in digits if is_plain(text) and "." not in text]
            return len(whole) == len(digits) and are_long_codes(whole, self._rows(present))
        if len(numerals) <= _MOST_CODES:  # as in 1, 2, 3+, or 2, 4, van
            repeats = self._rows(numerals) / len(numerals)
            are_whole = all(x.is_integer() for n in numerals.values() for x in n.readings.values())
            # A lone 1O is a mistyped 10, but a lone 'rotary' among cylinders is a real level.
            is_slip = len(numerals) >= _FEWEST_ON_SCALE and all(
                rows == 1 and any(map(str.isdigit, word)) for word, rows in words.items()
            )
            if are_whole and all(map(_BAND.fullmatch, words)):
                return True
            if repeats >= (2 if are_whole else 5) and not is_slip:
                return True
        return are_codes(self.name, digits, words)

    def _categories(self) -> Column:
        labels = [as_label(value) for value in self._values]
        if self._present and all(is_plain(labels[index]) for index in self._present):
            codes = {index: labels[index] for index in self._present}
            codes |= {i: label_of(float(code)) for i, code in codes.items() if "." in code}
            labels = [codes.get(index, "") for index in range(len(labels))]
            return self._with_levels(labels, sorted(set(filter(None, labels)), key=Decimal))
        column = Column.of_labels(self.codes, labels)
        return column.with_levels(list(filter(None, column.levels)))

    def _with_levels(self, labels: Sequence[str], levels: Sequence[str]) -> Column:
        column = Column(Kind.CATEGORICAL, self.codes, tuple(labels))
        return column.with_levels(list(filter(None, levels)))

    def _flags(self) -> Column:
        flags = {index: as_label(value).lower() for index, value in self._present.items()}
        self._require([index for index in flags if flags[index] in _ANSWERS], "true or false")
        recode = np.full(len(self.distinct) + 1, -1, np.int32)
        recode[list(flags)] = [_ANSWERS[text] for text in flags.values()]
        return Column(Kind.BOOLEAN, recode[self.codes], BOOLEAN_LEVELS)

    @cached_property
    def _numbers(self) -> Settled:
        numerals = self._numerals
        if self._are_flags():
            flags = [FLAGS.get(str(each).lower(), np.nan) for each in (*self._values, "")]
            return np.array(flags), {}
        self._require(numerals, "a number")
        # Zero is the same in every unit, and a currency is often written on some rows only.
        units = {i: each.unit for i, each in numerals.items() if any(each.readings.values())}
        if "%" not in units.values():
            units = {index: unit for index, unit in units.items() if unit}
        if len(tally := Counter(units.values())) > 1:
            usual = tally.most_common(1)[0][0]
            odd = next(index for index, unit in units.items() if unit != usual)
            like = next(index for index, unit in units.items() if unit == usual)
            raise MixedColumn(
                f"Column '{self.name}' has {self._place(odd)} but {self._place(like)}. "
                "Write all its numbers in one unit."
            )
        readings = {index: each.readings for index, each in numerals.items()}
        return self._settled(readings, "decimal", (".", ","), lambda _: self.notation.marks)

    @cached_property
    def _dates(self) -> Settled:
        def likely(index: int) -> Collection[str]:
            customary = customary_orders(str(self._values[index]))
            return self.notation.orders.intersection(customary) or customary

        self._require(self._date_readings, "a date")
        return self._settled(self._date_readings, "date_order", ORDERS, likely)

    def _settled(
        self,
        readings: Readings,
        option: str,
        choices: Sequence[str],
        likely: Callable[[int], Collection[str]],
    ) -> Settled:
        """Reads the column in one notation: the option's, its own, or else the table's."""
        given = getattr(self.notation.options, option)
        fitting, witness = [given] if given else list(choices), None
        for index, each in readings.items():
            if len(left := [choice for choice in fitting if choice in each]) == len(fitting):
                continue
            if not left:
                rival = f'{option}="{given}"' if witness is None else self._place(witness)
                raise MixedColumn(
                    f"Column '{self.name}' has {self._place(index)}, which does not agree with "
                    f"{rival}. Write the whole column in one way."
                )
            fitting, witness = left, index

        def first_unclear() -> int | None:
            unclear = (i for i, each in readings.items() if len({each[c] for c in fitting}) > 1)
            return next(unclear, None) if len(fitting) > 1 else None

        if (unclear := first_unclear()) is not None:
            fitting = [choice for choice in fitting if choice in likely(unclear)] or fitting
        if (unclear := first_unclear()) is not None:
            show = date_label if option == "date_order" else label_of
            ways = (f'{option}="{c}" for {show(readings[unclear][c])}' for c in fitting)
            raise DataError(
                f"Column '{self.name}' has {self._place(unclear)}, which can be read in more than "
                f"one way. Use {' or '.join(ways)}."
            )
        values = np.full(len(self.distinct) + 1, np.nan)
        values[list(readings)] = [each[fitting[0]] for each in readings.values()]
        return values, {option: fitting[0]} if len(fitting) == 1 else {}

    def _require(self, found: Collection[int], noun: str) -> None:
        if strays := self._present.keys() - found:
            stray = int(self.codes[np.isin(self.codes, list(strays)).argmax()])
            rows = self._rows(strays)
            raise MixedColumn(
                f"Column '{self.name}' has {self._place(stray)}, which is not {noun}"
                f"{f' (one of {rows:,} such cells)' if rows > 1 else ''}. Correct or empty the "
                f"cell, leave the column out, or use categorical={self.name!r} if it holds labels."
            )

    def _row(self, index: int) -> str:
        return self.row_name(int((self.codes == index).argmax()))

    def _place(self, index: int) -> str:
        return f"{quoted(self.distinct[index])} in row {self._row(index)}"


def _text(value: Value) -> str:
    return value if isinstance(value, str) else as_label(value)


def unusable(name: str, cell: object, row: str) -> DataError:
    return DataError(
        f"Column '{name}' has a value of type {type(cell).__name__} in row {row}. "
        "Convert it to numbers, text, dates or true and false, or leave it out of the formula."
    )
