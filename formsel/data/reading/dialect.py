"""Working out from its first lines how a text file is laid out."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from formsel.data.kinds.codes import are_lists
from formsel.data.kinds.numerals import marks_shown, numeral
from formsel.data.kinds.spelling import is_missing_word, tidy, tidy_all
from formsel.data.kinds.values import is_value
from formsel.data.naming import IDENTITIES, names_an_identity
from formsel.data.reading.files import unknown_format
from formsel.data.reading.header import Header, Row, find_header
from formsel.data.reading.header_option import HEAD_ROWS, given_rows
from formsel.data.table import Names
from formsel.errors import DataError, OptionError
from formsel.options.analysis import ReadOptions

_HEAD_BYTES = 2**17
_FEWEST_HEAD_LINES = 12
_SEPARATORS = "\t;|,"
"""On a tie the first wins: commas also stand inside numbers and names."""
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_NO_TABLE = re.compile(
    rb'\s*(%PDF-|\{\\rtf|\{\s*"|\[\s*[{\[]|<(\?xml|!doctype|html|table))', re.IGNORECASE
)


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Header
    width: int
    """Fields in a row of the body."""
    offset: int
    """The byte at which the body starts."""
    first_line: int
    decimal_mark: str | None
    """None if the head does not show it."""
    text_columns: tuple[int, ...]
    gap_words: frozenset[str]
    """What stands for a gap in the other columns."""
    is_regular: bool
    """Whether the head has no padding and no surplus fields, which only `records` can split."""
    quotes_text: bool
    """Whether all its text is in quotes, as R writes it. A bare NA is then a gap among labels."""


def dialect_of(content: bytes, options: ReadOptions, as_text: Collection[str] = ()) -> Dialect:
    """Works out a text file's layout.

    `content` is UTF-8, and only its head is looked at. `as_text` names columns not to parse.
    """
    if _NO_TABLE.match(content):
        raise unknown_format()
    lines = _head(content)
    declared = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    visible = ["\n", *lines[1:]] if declared else lines
    given = given_rows(options.header)
    if given is not None:  # what is skipped need not even split into fields
        is_read = (n == given.names or (n > given.names and not given.lists(n)) for n in count(1))
        visible = [line if reads else "\n" for line, reads in zip(visible, is_read, strict=False)]
    separator = _given(options) or (declared[1] if declared else _separator(visible))
    rows = [Row(number, tidy_all(cells)) for number, cells in records(visible, separator)]
    header = _with_row_names(find_header(rows, given))
    body = header.body
    first_line = body[0].number if body else len(lines) + 1
    lengths = Counter(len(row.cells) for row in body) or Counter([0])
    width = max(len(header.names), lengths.most_common(1)[0][0])
    columns = header.distinct_cells(width)
    have_values = [any(map(is_value, cells)) and not are_lists(cells - {""}) for cells in columns]
    if IDENTITIES in as_text:
        as_text = [*as_text, *filter(names_an_identity, header.names)]
    for own in filter(None, map(Names(header.names).find, as_text)):
        have_values[header.names.index(own)] = False
    cells = set().union(*(cells for cells, has in zip(columns, have_values, strict=True) if has))
    is_padded = separator == " " or any(f'{separator} "' in line for line in lines)
    return Dialect(
        separator,
        header,
        width,
        offset=sum(len(line.encode()) for line in lines[: first_line - 1]),
        first_line=first_line,
        decimal_mark=options.decimal or _decimal_mark(cells, separator),
        text_columns=tuple(column for column, has in enumerate(have_values) if not has),
        gap_words=frozenset(filter(is_missing_word, cells)),
        is_regular=not is_padded and width == len(header.names),
        quotes_text=_quotes_text(lines[header.number - 1 :], separator),
    )


def lines_of(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def records(
    lines: Iterable[str], separator: str, first_line: int = 1, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Gives each record with the line on which it starts."""
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    number = first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        raise DataError(
            f"Row {number} cannot be split into fields ({error}). Look for a quotation mark that "
            'is not closed; one inside a quoted field is written "".'
        ) from None


def _head(content: bytes) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in lines_of(content):
        lines.append(line)
        size += len(line)
        if len(lines) >= (_FEWEST_HEAD_LINES if size > _HEAD_BYTES else HEAD_ROWS):
            break
    return lines


def _given(options: ReadOptions) -> str | None:
    if options.separator is None:
        return None
    separator = _NAMED_SEPARATORS.get(options.separator.lower(), options.separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise OptionError(f"separator={separator!r} must be one character, such as ';', or 'tab'.")
    return separator


def _separator(lines: Sequence[str]) -> str:
    """Picks the separator that splits the most lines into the same number of fields."""
    lines = [line for line in lines if line.strip()] or [""]
    scores = {separator: _evenly_split(lines, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    # Under a single name, 1,5 is one number.
    is_one_column = best == "," and "," not in lines[0]
    if is_one_column and all(
        numeral(text) or is_missing_word(text) for text in map(tidy, lines[1:])
    ):
        return _NO_SEPARATOR
    if 2 * scores[best] >= len(lines):
        return best
    spaced = _evenly_split(lines, " ") >= len(lines) - 1 and len(lines[0].split()) > 1
    if spaced and any(map(numeral, lines[-1].split())) and not is_value(tidy(lines[-1])):
        return " "
    return best if scores[best] else _NO_SEPARATOR


def _evenly_split(lines: Sequence[str], separator: str) -> int:
    try:
        widths = Counter(len(cells) for _, cells in records(lines, separator) if len(cells) > 1)
    except DataError:
        return 0
    return max(widths.values(), default=0)


def _with_row_names(header: Header) -> Header:
    """R's write.table starts each row with its name, and gives that column no header field."""
    body, width = header.body, len(header.names) + 1
    if not all(len(row.cells) == width for row in body) or not any(row.cells[-1] for row in body):
        return header
    names = [row.cells[0] for row in body]
    are_counted = all(map(str.isdecimal, names)) and names == sorted(names, key=int)
    if len(set(names)) == len(names) and (are_counted or not any(map(is_value, names))):
        return replace(header, names=["", *header.names])
    return header


def _quotes_text(lines: Sequence[str], separator: str) -> bool:
    text = "".join(lines[1:])
    if not lines[0].startswith('"') or '"' not in text:
        return False
    bare = set(re.split(f"[{re.escape(separator)}\r\n]", re.sub(r'"[^"]*("|$)', "", text)))
    words = filter(re.compile("[A-DF-Za-df-z]").search, bare - {"NA", "NaN", "TRUE", "FALSE"})
    return all(map(is_value, words))


def _decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    shown = marks_shown(cells)
    if len(shown) == 1:
        return shown.pop()
    # Where the comma is the decimal mark, programs separate fields with something else.
    return "." if separator == "," else None
