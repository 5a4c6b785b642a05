"""Tells which rows meet a condition, where a gap makes a comparison unknown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.data.column import Column, Kind
from formsel.data.kinds.dates import DAY
from formsel.data.kinds.letter_case import spelt_as
from formsel.data.missing import complete_cases, incomplete_rows
from formsel.data.table import Table
from formsel.design.calendar import on_clock
from formsel.design.evaluation import Evaluator
from formsel.design.operators import COMPARISONS as UFUNCS
from formsel.design.operators import as_date_beside, labels
from formsel.design.values import Misuse, Scalar, Value, is_text, items, label_list, numbers
from formsel.formula.condition import COMPARISONS, MEMBERSHIPS
from formsel.formula.syntax import Call, Chain, Name, Node, Unary, names_in, replace_nodes, walk
from formsel.support.arrays import Floats, Mask

GAP_TEST = "is.na"
# In Kleene's logic, as in R and SQL, 'and' is then the minimum, 'or' the maximum and 'not' 1 - x.
_UNKNOWN = 0.5
_MILLISECONDS = 1_000 * DAY
_DATE = re.compile(r"\d{4}(-\d\d){0,2}([ T][\d:.]+)?")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True, eq=False)
class Condition:
    node: Node
    evaluator: Evaluator

    def learn(self, rows: Chunks[Table]) -> None:
        """Settles the likes of median(x) on all the rows that have an x, before any is judged."""
        for call in reversed(list(walk(_without_gap_tests(self.node)))):
            if isinstance(call, Call) and (names := names_in(call)):
                known = rows.map(self._prepared).map(partial(complete_cases, names=names))
                if known.gather(len):
                    with np.errstate(all="ignore"):
                        pilot = known.first(Table.detached)
                        self.evaluator.learning_from(known).value(call, pilot)

    def holds(self, table: Table) -> Mask:
        with np.errstate(all="ignore"):
            truth = self._truth(_without_gap_tests(self.node), self._prepared(table))
        return np.asarray(truth == 1)

    def _prepared(self, table: Table) -> Table:
        """Gives each test for a gap a column, and reads each date by its own clock."""
        columns = {
            name: replace(each, values=_to_milliseconds(on_clock(each.values, each.zone)), zone="")
            for name, each in table.columns.items()
            if each.kind is Kind.DATE
        }
        for call in (each for each in walk(self.node) if _is_gap_test(each)):
            columns[call.place.text] = Column.of_flags(table[names_in(call)[0]].gaps())
        return table.with_columns(columns)

    def _truth(self, node: Node, table: Table) -> Floats:
        match node:
            case Unary(operator="!"):
                return 1 - self._truth(node.operand, table)
            case Chain(operators=("&" | "|" as symbol, *_)):
                parts = (self._truth(each, table) for each in node.operands)
                return reduce(np.minimum if symbol == "&" else np.maximum, parts)
        try:
            links = [self._compared(*link, table) for link in links_of(node)]
            return reduce(np.minimum, links) if links else self._flag(node, table)
        except Misuse as misuse:
            raise node.place.error(str(misuse)) from None

    def _values(self, nodes: Sequence[Node], table: Table) -> tuple[Mask, list[Value]]:
        """Gives the rows that have no gap, and each expression's value in them."""
        names = names_in(*nodes)
        is_known = ~incomplete_rows(table, names)
        rows = table.only(names).take(is_known)
        return is_known, [self.evaluator.value(node, rows) for node in nodes if len(rows)]

    def _compared(self, left: Node, symbol: str, right: Node, table: Table) -> Floats:
        if not names_in(left, right):
            raise Misuse(
                "This compares no column. Quotes make text, so put a column's name in backticks: "
                "`sale price` > 5."
            )
        truth = np.full(len(table), _UNKNOWN)
        is_known, values = self._values((left, right), table)
        if values:
            truth[is_known] = _comparison(values[0], symbol, values[1])
        return truth

    def _flag(self, node: Node, table: Table) -> Floats:
        truth = np.full(len(table), _UNKNOWN)
        is_known, values = self._values((node,), table)
        for value in values:
            if is_text(value) or not np.isin(numbers(value), (0, 1)).all():
                example = repr(labels(value).flat[0]) if is_text(value) else "1"
                raise Misuse(
                    "This is neither true nor false. Compare it, as in "
                    f"{node.place.text[:60]} == {example}."
                )
            truth[is_known] = numbers(value)
        return truth


def links_of(node: Node) -> Iterator[tuple[Node, str, Node]]:
    """Gives each comparison of a chain, so that 1 < x < 5 means what it does in Python."""
    if isinstance(node, Chain) and all(symbol in COMPARISONS for symbol in node.operators):
        yield from zip(node.operands, node.operators, node.operands[1:], strict=False)


def _is_gap_test(node: Node) -> bool:
    return isinstance(node, Call) and node.function == GAP_TEST


def _without_gap_tests(node: Node) -> Node:
    return replace_nodes(node, lambda x: Name(x.place, x.place.text) if _is_gap_test(x) else x)


def _to_milliseconds(days: Floats) -> Floats:
    """A time that was read and the same time that was typed must be the same float."""
    return np.round(days * _MILLISECONDS) / _MILLISECONDS


def _comparison(left: Value, symbol: str, right: Value) -> Floats | Mask:
    if symbol in MEMBERSHIPS:
        found = _among(left, items(right, symbol))
        return 1 - found if symbol == "not in" else found
    if isinstance(left, tuple) or isinstance(right, tuple):
        raise Misuse("For any of several values, write x %in% c('a', 'b').")
    left, right = _beside(left, right), _beside(right, left)
    if not (is_text(left) or is_text(right)):
        a, b = numbers(left), numbers(right)
        return np.where(np.isnan(a) | np.isnan(b), _UNKNOWN, UFUNCS[symbol](a, b))
    if symbol not in ("==", "!="):
        raise Misuse("Labels have no order. List those that you want: x %in% c('a', 'b').")
    column, other = (right, left) if isinstance(left, Scalar) else (left, right)
    same = _among(column, (other,)) if isinstance(other, Scalar) else labels(left) == labels(right)
    return same if symbol == "==" else 1 - same


def _among(value: Value, wanted: tuple[Scalar, ...]) -> Floats:
    if isinstance(value, Column) and value.kind is Kind.CATEGORICAL:
        listed = label_list(wanted, "A comparison")
        is_unlisted = spelt_as(value, listed).with_levels(listed).gaps()
        return (~is_unlisted).astype(float)
    own = numbers(value)
    found = np.isin(own, [numbers(_beside(each, value)) for each in wanted])
    return np.where(np.isnan(own), _UNKNOWN, found)


def _beside(value: Value, other: Value) -> Value:
    """Reads a fixed value as the kind of the column that it is compared with."""
    if not isinstance(other, Column) or not isinstance(value, Scalar) or is_text(other):
        return value
    if other.kind is Kind.DATE:
        if not isinstance(value, str) or not _DATE.fullmatch(value):
            raise Misuse("Write a date in quotes, as '2024-01-31' or '2024-01-31 09:30'.")
        return as_date_beside(value, other)
    if not isinstance(value, str):
        return value
    try:
        return _FLAGS[value.lower()] if other.kind is Kind.BOOLEAN else float(value)
    except (KeyError, ValueError):
        holds = "TRUE and FALSE" if other.kind is Kind.BOOLEAN else "numbers"
        raise Misuse(f"The column holds {holds}, so it cannot be '{value}'.") from None
