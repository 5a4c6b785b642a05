"""Types the columns of a table, in the light of what a formula does with them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.held import HeldDataset
from formsel.data.kinds.dates import days_of_digits
from formsel.design.categories import FACTOR_MAKERS
from formsel.errors import DataError
from formsel.formula.syntax import (
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Unary,
    children,
    names_in,
    walk,
)
from formsel.results.labels import label_of

_TO_NUMBERS = ("as.numeric", "as.integer")
_CONDITIONS = {"<", ">", "<=", ">=", "==", "!=", "%in%"}
_FEWEST_DATES = 3
_EARLIEST_DATE = 1900_00_00


class ColumnTypes:
    def __init__(
        self, source: Dataset, response: Node, predictors: Node, categorical: Collection[str]
    ) -> None:
        self._source = source
        calls = [
            node for side in (response, predictors) for node in walk(side) if isinstance(node, Call)
        ]
        self._computed = set(names_in(response, *calls))
        self._kinds: dict[str, Kind | None] = dict.fromkeys(categorical, Kind.CATEGORICAL)
        for name in names_in(response):  # SPSS calls any number with few values nominal
            if name in source.value_labels and not source.value_labels[name].names:
                self._kinds.setdefault(name, Kind.NUMERIC)
        for call in (each for each in calls if each.function in _TO_NUMBERS):
            for name in (each.name for each in call.arguments if isinstance(each, Name)):
                if name in source.value_labels:  # its codes, which need not run 1, 2, 3
                    self._kinds[name] = Kind.NUMERIC
        self.factors = set(names_in(*calls)).difference(_amounts(response), _amounts(predictors))
        """The columns that the formula names only to make a factor of them."""
        self.compared: dict[str, list[float]] = {}
        """For each column in a condition, the numbers that it is compared with."""
        for node in (node for side in (response, predictors) for node in walk(side)):
            if isinstance(node, Chain) and not _CONDITIONS.isdisjoint(node.operators):
                for name in names_in(node):
                    self.compared.setdefault(name, []).extend(_bounds(node))

    def columns(self, names: Iterable[str]) -> dict[str, Column]:
        source, names = self._source, list(dict.fromkeys(names))
        source.infer_schema(names)
        columns = {name: source.column(name, self._kinds.get(name)) for name in names}
        numeric = [name for name in names if columns[name].kind is Kind.NUMERIC]
        unsettled = [name for name in numeric if name not in self._kinds]
        look = partial(_other_kinds, unsettled, self._computed)
        found = source.chunks.only(unsettled).first(look) if unsettled else {}
        self._kinds |= dict.fromkeys(unsettled, None)
        for name, kind in found.items():
            with suppress(DataError):  # a later value shows them to be numbers after all
                columns[name] = source.column(name, kind)
                self._kinds[name] = kind
        return columns


def _amounts(node: Node) -> Iterator[str]:
    if isinstance(node, Name):
        yield node.name
    elif not (isinstance(node, Call) and node.function in (*FACTOR_MAKERS, "relevel")):
        for child in children(node):
            yield from _amounts(child)


def _bounds(condition: Chain) -> Iterator[float]:
    """Gives a condition's numbers, each moved to where it splits: x > 10 splits above 10."""
    nudge = {">": 1e-9, "<=": 1e-9, "<": -1e-9, ">=": -1e-9}.get(condition.operators[0], 0)
    return (number + nudge for number in _numbers(condition))


def _numbers(node: Node) -> Iterator[float]:
    match node:
        case Unary(operator="-", operand=Constant(value=float(number))):
            yield -number
        case Constant(value=float(number)):
            yield number
        case _:
            for child in children(node):
                yield from _numbers(child)


def _other_kinds(
    names: list[str], computed: Collection[str], chunk: HeldDataset
) -> dict[str, Kind]:
    """Finds the long codes and the dates such as 20240131 among columns stored as numbers.

    A formula that computes with such a date has taken it for the number.
    """
    found = {}
    for name in names:
        with suppress(DataError):
            column = chunk.column(name)
            if any(level.lstrip("-").isdecimal() for level in column.levels):
                found[name] = Kind.CATEGORICAL
            elif name not in computed and _are_dates(column):
                found[name] = Kind.DATE
    return found


def _are_dates(column: Column) -> bool:
    if column.values[0] < _EARLIEST_DATE:  # which settles most columns at once
        return False
    values = column.present()
    if not len(values) or days_of_digits(label_of(values[0])) is None:
        return False
    days = [days_of_digits(label_of(value)) for value in np.unique(values).tolist()]
    return len(days) >= _FEWEST_DATES and None not in days
