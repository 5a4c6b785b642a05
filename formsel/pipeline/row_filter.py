"""The option `where`, which narrows a table to the rows that meet a condition."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.dataset import Dataset
from formsel.data.held import HeldDataset, Reader
from formsel.data.kinds.letter_case import spelling_key
from formsel.data.table import Names, Table
from formsel.design.conditions import GAP_TEST, Condition, links_of
from formsel.design.evaluation import Evaluator
from formsel.design.terms import bind
from formsel.errors import DataError, FormulaError, counted, suggestion
from formsel.formula.condition import parse_condition
from formsel.formula.plan import CONSTANTS
from formsel.formula.syntax import Call, Constant, Name, Node, names_in, replace_names, walk
from formsel.options.analysis import Options
from formsel.pipeline.weights import role_columns, role_names
from formsel.results.catalogue import Note
from formsel.results.labels import label_of
from formsel.support.arrays import Mask

_NOTE = "where"
_GAP_WORDS = ("na", "nan", "null", "none")
_GAP_HINT = "For a gap, write is.na(x) or !is.na(x), with one column."
_FOREIGN = {
    **dict.fromkeys(("isna", "isnull", "isnan", "notna", "notnull", "null", "missing"), _GAP_HINT),
    "isin": "For any of several values, write x %in% c('a', 'b').",
    "year": "For a year, write x >= '2024-01-01' & x < '2025-01-01'.",
}


def filtered(source: Dataset, options: Options) -> tuple[Dataset, Options]:
    """Also cuts the vectors among the options to match. A second call changes nothing."""
    text = " ".join(options.where.split())
    if not text or any(isinstance(each, Note) and each.key == _NOTE for each in source.notes):
        return source, options
    try:
        return _filtered(source, options, text)
    except FormulaError as error:
        message, *excerpt = str(error).split("\n")
        message = message.replace("The formula", "It").replace("a formula", "a condition")
        raise FormulaError("\n".join([f"where= has a mistake. {message}", *excerpt])) from None


def _filtered(source: Dataset, options: Options, text: str) -> tuple[Dataset, Options]:
    node = _bound(parse_condition(options.where), Names(source.names), options.functions)
    columns = _columns(source, node)
    readers = {name: source.reader(name, column) for name, column in columns.items()}
    chunks = source.chunks.only(readers)
    condition = Condition(node, Evaluator(options.functions))
    condition.learn(chunks.map(partial(_typed, readers), readers))
    meets = partial(_meets, condition, readers)
    kept = chunks.gather(lambda chunk: int(meets(chunk).sum()))
    total = counted(len(source), "row")
    if not kept:
        raise DataError(
            f"where= keeps none of the table's {total}. Loosen the condition, and mind that a "
            f"row with a gap does not meet it.\n    {text}"
        )
    roles = role_names(Names(source.names), options)
    if given := {role: x for role, x in roles.items() if x not in source.names}:
        vectors = role_columns(source, given, options)
        is_kept = np.concatenate(chunks.gather(lambda chunk: [meets(chunk)]))
        cut: dict[str, Any] = {role: vectors[x].values[is_kept] for role, x in given.items()}
        options = replace(options, **cut)
    note = Note(_NOTE, condition=text, kept=f"{kept:,}", total=total)
    return source.subset(meets, list(readers), note), options


def _typed(readers: Mapping[str, Reader], chunk: HeldDataset) -> Table:
    return chunk.table({name: read(chunk) for name, read in readers.items()})


def _meets(condition: Condition, readers: Mapping[str, Reader], chunk: HeldDataset) -> Mask:
    return condition.holds(_typed(readers, chunk))


def _bound(node: Node, names: Names, functions: Collection[str]) -> Node:
    def resolve(name: Name) -> Node:
        word = name.name.lower()
        if names.find(name.name) or name.name in CONSTANTS:
            return bind(name, names)
        if word in ("true", "false"):
            return Constant(name.place, word == "true")
        if word in _GAP_WORDS:
            raise name.place.error(_GAP_HINT)
        hint = f"If it is a value, put it in quotes: '{name.name}'."
        raise name.place.error(f"{names.not_found(name.name)} {hint}")

    bound = replace_names(node, resolve)
    for call in (each for each in walk(bound) if isinstance(each, Call)):
        hint = _FOREIGN.get(call.function.lower().rpartition(".")[2])
        if hint and call.function not in functions:
            raise call.place.error(hint)
        if call.function == GAP_TEST and list(map(type, call.arguments)) != [Name]:
            raise call.place.error(_GAP_HINT)
    if not names_in(bound):
        raise node.place.error(
            "It names no column. Quotes make text, so put a column's name in backticks: "
            "`sale price` > 5."
        )
    return bound


def _columns(source: Dataset, node: Node) -> dict[str, Column]:
    """Types the condition's columns in the light of the values that they are compared with."""
    source.infer_schema(names_in(node))
    columns = {name: source.column(name) for name in names_in(node)}
    compared = list(_compared(node))
    with_text = {name for name, _, value in compared if isinstance(value.value, str)}
    for name, symbol, value in compared:
        column, kind = columns[name], None
        if name not in with_text:
            kind = Kind.NUMERIC if column.is_factor else None  # years or codes kept as categories
        elif "-" in str(value.value)[1:] and (not column.levels or symbol[0] in "<>"):
            kind = Kind.DATE  # such as 20240131
        if kind is not None:
            with suppress(DataError):
                columns[name] = source.column(name, kind)
    for name, symbol, value in compared:
        column = columns[name]
        is_listed = source.high_cardinality(name, column) is None
        if column.kind is Kind.CATEGORICAL and is_listed and symbol[0] not in "<>":
            _require_level(name, column, value)
    return columns


def _compared(node: Node) -> Iterator[tuple[str, str, Constant]]:
    """Gives each column with each operator and fixed value that it stands beside."""
    for left, symbol, right in (link for each in walk(node) for link in links_of(each)):
        for one, other in ((left, right), (right, left)):
            is_list = isinstance(other, Call) and other.function == "c"
            for value in walk(other) if is_list else [other]:
                if isinstance(one, Name) and isinstance(value, Constant):
                    yield one.name, symbol, value


def _require_level(name: str, column: Column, value: Constant) -> None:
    """A misspelt level would keep the very rows that were meant to go, in silence."""
    label = label_of(value.value)
    if not label:
        raise value.place.error(_GAP_HINT)
    if label not in column.levels and spelling_key(label) not in map(spelling_key, column.levels):
        hint = suggestion(label, column.levels, "values")
        raise value.place.error(f"No row holds '{label}' in '{name}'. {hint}")
