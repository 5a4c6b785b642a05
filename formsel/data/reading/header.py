"""Finding the column names among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from formsel.data.kinds.numerals import CURRENCY, numeral
from formsel.data.kinds.spelling import is_missing_word, quoted
from formsel.data.kinds.values import is_value
from formsel.data.reading.frames import require_distinct
from formsel.data.reading.header_option import GivenRows
from formsel.errors import DataError
from formsel.results.catalogue import Note

_MOST_EXTRA_HEADERS = 3
# How SurveyMonkey and Qualtrics mark their further header rows.
_SURVEY_MARK = re.compile(r"(Open-Ended )?Response|\{\s*.ImportId.\s*:.*")
_MOST_TITLE_ROWS = 40
_ROWS_BELOW = 10
_YEAR = re.compile(r"(18|19|20|21)\d\d")
_MEASURE = (
    rf"(?:{CURRENCY}|[kcmnµ]?m|[kmµ]?g|t|lbs?|oz|[md]?l|mi|ft|in|ha|m?s|sec|min|h|hrs?|d|yrs?"
    r"|(?:year|month|week|day|hour|minute|second|dollar|euro|unit|count|point|thousand|million)s?"
    r"|[km]?wh?|k?pa|bar|k?j|kcal|mph|rpm|ppm|m?mol|hz|°[cf]?|%|pct|percent|pcs|qty|sq ?ft)[23²³]?"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|-|(?:in |k)?{_MEASURE}(?: ?(?:/|per) ?{_MEASURE})?[km]?", re.I)


@dataclass(frozen=True)
class Row:
    number: int
    """Its line in the file, or its row in the sheet."""
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


@dataclass(frozen=True)
class Header:
    names: list[str]
    """An empty one where the file gives none."""
    number: int
    body: list[Row]
    """The rows of the head that hold data."""
    notes: tuple[str, ...]

    def distinct_cells(self, width: int) -> list[set[str]]:
        """Gives the distinct cells in each of the body's first `width` columns."""
        padded = ([*row.cells, *[""] * (width - len(row.cells))][:width] for row in self.body)
        return list(map(set, zip(*padded, strict=True))) or [set() for _ in range(width)]


def find_header(head: Sequence[Row], given: GivenRows | None = None) -> Header:
    rows = [row for row in head if any(row.cells)]
    if not rows:
        raise DataError("The file is empty: no cell has a value. Export the table again.")
    header = _recognised(rows) if given is None else _as_given(rows, given)
    numbered = [name or f"\0{column}" for column, name in enumerate(header.names)]
    require_distinct(numbered, f"Row {header.number}")
    return header


def _as_given(rows: Sequence[Row], given: GivenRows) -> Header:
    header = next((row for row in rows if row.number == given.names), None)
    if header is None:
        raise DataError(f"header= names row {given.names}, which is empty. Rows count from 1.")
    body = [row for row in rows if row.number > header.number and not given.lists(row.number)]
    return Header(list(header.cells), header.number, body, ())


def _recognised(rows: Sequence[Row]) -> Header:
    marked = [at for at, row in enumerate(rows[: _MOST_EXTRA_HEADERS + 1]) if _is_marked(row, rows)]
    position = 0 if any(marked) else _position(rows)
    header, above, body = rows[position], rows[:position], rows[position + 1 :]
    _require_names(header, body)
    names, notes = list(header.cells), list[str]()
    if above:
        last = above[-1]
        if last.number == header.number - 1 and len(last.filled) > 1:
            # A name in a cell merged over both header rows is stored in the upper one.
            names = [name or last.cell(column) for column, name in enumerate(names)]
        notes.append(Note("title", number=header.number, text=quoted(above[0].filled[0])))
    if any(marked) and not all(names):
        names = _with_items(names, body[0])
    for at, row in enumerate(body[:_MOST_EXTRA_HEADERS], 1):
        if _is_units(row, body[1:]):
            notes.append(Note("units", number=row.number))
        elif at <= max(marked, default=0) or _describes_columns(row, body[1:]):
            notes.append(Note("descriptions", number=row.number))
        else:
            break
        body = body[1:]
    return Header(names, header.number, list(body), tuple(notes))


def _is_marked(row: Row, rows: Sequence[Row]) -> bool:
    """Tells whether a survey tool has marked this row as a further header.

    A survey tool's mark that no other row of its column repeats is no answer to a question.
    """
    marks = {at: cell for at, cell in enumerate(row.cells) if _SURVEY_MARK.fullmatch(cell)}
    repeats = (
        other.cell(at) == cell for at, cell in marks.items() for other in rows if other != row
    )
    if not marks or any(repeats):
        return False
    below = rows[rows.index(row) + 1 :]
    return not any(is_value(row.cell(at)) for at in _value_columns(below))


def _with_items(names: list[str], items: Row) -> list[str]:
    """Names each column by its question and its item.

    A question with several items is named once, above the first of them.
    """
    named, question = [], ""
    for at, name in enumerate(names):
        question, item = name or question, items.cell(at)
        has_items = not name or not all(names[at + 1 : at + 2])
        is_item = has_items and item and not _SURVEY_MARK.fullmatch(item)
        named.append(f"{question} - {item}" if is_item else name)
    return named


def _describes_columns(row: Row, below: Sequence[Row]) -> bool:
    """Tells a row of questions or labels: all words, even above numbers, and none recurs."""
    if not all(map(_is_word, row.filled)):
        return False
    columns = _value_columns(below)
    if not columns:  # in a survey of ticked answers, only the questions are long and stand alone
        return len(row.filled) > 1 and all(_asks(row, at, below) for at in range(len(row.cells)))
    over_values = list(filter(None, map(row.cell, columns)))
    is_wordy = len(over_values) > 1 or any(len(cell.split()) > 2 for cell in over_values)
    covers_most = 2 * len(over_values) > len(columns)
    if not (is_wordy and covers_most) or len(set(over_values)) < len(over_values):
        return False
    return not any(
        cell == other.cell(at) for at, cell in enumerate(row.cells) if cell for other in below
    )


def _asks(row: Row, column: int, below: Sequence[Row]) -> bool:
    answers = {other.cell(column) for other in below}
    longest = max((len(answer.split()) for answer in answers), default=0)
    return 4 * len(answers) <= len(below) and len(row.cell(column).split()) > max(longest, 2)


def _position(rows: Sequence[Row]) -> int:
    """Finds the header among the rows.

    It is the first, unless a later one is fuller and shows that what came before is a title.
    """
    width = max(len(row.filled) for row in rows)
    best = 0
    for index, row in enumerate(rows[1:_MOST_TITLE_ROWS], 1):
        held, below = rows[best], rows[index + 1 :]
        gain = len(row.filled) - len(held.filled)
        is_set_apart = row.number > rows[index - 1].number + 1 and index <= _ROWS_BELOW
        is_remark = held.filled[0].startswith(("# ", "##", "//", "```"))
        is_partial = len(held.filled) < width
        is_rival = gain > 0 or is_remark or (gain == 0 and (is_set_apart or is_partial))
        # Index columns have no names, so a header can be short on the left.
        lacks_only_corner = not held.cells[0] and bool(held.cell(len(row.cells) - 1))
        lacks_only_corner &= len(held.filled) == width - 1 or any(map(is_value, row.filled))
        if gain > 0 and 2 * len(held.filled) <= width and not lacks_only_corner:
            best = index
        elif is_rival and _names_values(row, below) and not _is_units(row, below):
            # A row under which values already stand is a header, whatever follows.
            between = rows[best + 1 : index]
            if len(between) < 3 or not _names_values(held, between):
                best = index
    return best


def _value_columns(rows: Sequence[Row]) -> list[int]:
    """Finds the columns in which these rows hold mostly numbers or dates."""
    rows = rows[:_ROWS_BELOW]
    columns = []
    for column in range(max((len(row.cells) for row in rows), default=0)):
        cells = [cell for row in rows if not is_missing_word(cell := row.cell(column))]
        if 2 * sum(map(is_value, cells)) > len(cells):
            columns.append(column)
    return columns


def _is_word(cell: str) -> bool:
    return not is_missing_word(cell) and not is_value(cell)


def _names_values(row: Row, below: Sequence[Row]) -> bool:
    if any(map(is_value, row.filled)):
        return False
    columns = _value_columns(below)
    return 2 * sum(_is_word(row.cell(column)) for column in columns) > len(columns)


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    if any(map(is_value, row.filled)):
        return False
    columns = set(_value_columns(below))
    over_values = [row.cell(column) for column in columns if row.cell(column)]
    elsewhere = {i: cell for i, cell in enumerate(row.cells) if cell and i not in columns}
    # An 'm' that recurs below is a label, and so its row is data.
    if any(cell == other.cell(i) for i, cell in elsewhere.items() for other in below):
        return False
    if not over_values or not all(map(_UNIT.fullmatch, elsewhere.values())):
        return False
    return all(map(_UNIT.fullmatch, over_values))


def _require_names(header: Row, body: Sequence[Row]) -> None:
    """Refuses a header that holds values.

    Years, dates and counters can name columns. Other numbers are a first row of data.
    """
    numbers = {column: cell for column, cell in enumerate(header.cells) if numeral(cell)}
    if not numbers or any(_is_word(header.cell(column)) for column in _value_columns(body)):
        return
    below = [row.cell(column) for row in body[:_ROWS_BELOW] for column in numbers]
    are_years = all(map(_YEAR.fullmatch, numbers.values())) and not all(map(_YEAR.fullmatch, below))
    # A lone 1 is no counter, but a lone 0 is what pandas calls a series without a name.
    firsts = (0, 1) if len(numbers) > 1 else (0,)
    counters = [list(map(str, range(first, first + len(numbers)))) for first in firsts]
    are_counters = list(numbers.values()) in counters
    if not are_years and not are_counters:
        raise DataError(
            f"Row {header.number} holds values such as {quoted(header.filled[0])} where the "
            "column names should be. Add a row of names above it, or name the row with header=."
        )
