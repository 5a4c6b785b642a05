"""Evaluates an expression on a table by walking its tree."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from formsel.chunks.passes import Chunks, Held
from formsel.data.column import Column
from formsel.data.table import Table
from formsel.design import operators
from formsel.design.functions import FUNCTIONS, from_script
from formsel.design.terms import is_cycle
from formsel.design.values import Basis, Context, LazyBasis, Misuse, Value
from formsel.errors import DataError, listing, suggestion
from formsel.formula.syntax import (
    Call,
    Chain,
    Constant,
    Name,
    Node,
    Unary,
    label_in,
    names_in,
    spell,
    walk,
)
from formsel.support.arrays import Mask

LARGEST = 1e140
"""Beyond this size, sums of squares overflow."""

_signature = cache(inspect.signature)


@dataclass(frozen=True)
class Evaluator:
    """Learns once, from `rows` or else from the first table, and applies that to later ones."""

    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """The functions that a script has passed."""
    memory: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each expression has learnt, by its spelling."""
    rows: Chunks[Table] | None = None

    def learning_from(self, rows: Chunks[Table]) -> "Evaluator":
        """Gives an evaluator that learns from these rows, and shares its memory with this one."""
        return Evaluator(self.functions, self.memory, rows)

    def column(self, node: Node, table: Table) -> Column | Basis:
        """Gives the expression's value on each row, all of them finite."""
        value = self.factor(node, table)
        return Basis(value.matrix) if isinstance(value, LazyBasis) else value

    def factor(self, node: Node, table: Table) -> Column | Basis | LazyBasis:
        """Gives what `column` does, but leaves a wide basis to be built when it is needed."""
        if isinstance(node, Name):
            value: Value = table[node.name]
        else:
            with np.errstate(all="ignore"):
                value = self.value(node, table)
        if isinstance(value, LazyBasis):
            return value
        if not isinstance(value, Column | Basis):
            raise node.place.error("This is the same in every row. It must use a column.")
        if isinstance(value, Column) and value.kind.has_levels:
            if value.has_missing:
                raise _undefined(node, table, value.gaps())
            return value
        if isinstance(value, Column) and value.lowest > -LARGEST and value.highest < LARGEST:
            return value
        values = value.matrix if isinstance(value, Basis) else value.values[:, None]
        if not (usable := (np.abs(values) < LARGEST).all(axis=1)).all():
            raise _undefined(node, table, np.asarray(~usable))
        return value

    def value(self, node: Node, table: Table) -> Value:
        if isinstance(node, Name):
            return table[node.name]
        if isinstance(node, Constant):
            return node.value
        key = spell(node)
        if key in table.columns and is_cycle(node):  # a contrast sets it apart from its date
            return table[key]
        everywhere = partial(self._everywhere, node, table)
        context = Context(table, node.place.text, self.memory.get(key, {}), everywhere)
        try:
            value = self._apply(node, context)
        except Misuse as misuse:
            raise node.place.error(str(misuse)) from misuse.__cause__
        if context.memory:
            self.memory[key] = context.memory
        return value

    def only(self, nodes: list[Node]) -> "Evaluator":
        keys = {spell(part) for node in nodes for part in walk(node)}
        return Evaluator(self.functions, {k: v for k, v in self.memory.items() if k in keys})

    def _everywhere(
        self, call: Node, table: Table, read: Callable[[Value, Context], Any]
    ) -> Chunks[Any]:
        assert isinstance(call, Call)
        subject = call.subject
        learnt = Evaluator(self.functions, self.memory)

        def of_chunk(chunk: Table) -> Any:
            context = Context(chunk, call.place.text, {}, partial(learnt._everywhere, call, chunk))
            with np.errstate(all="ignore"):
                return read(learnt.value(subject, chunk), context)

        rows = Held([table]) if self.rows is None else self.rows
        return rows.only(names_in(subject)).map(of_chunk)

    def _apply(self, node: Node, context: Context) -> Value:
        table = context.table
        match node:
            case Unary():
                return operators.unary(context, node.operator, self.value(node.operand, table))
            case Chain():
                result = self.value(node.operands[0], table)
                for symbol, operand in node.links():
                    result = operators.binary(context, symbol, result, self.value(operand, table))
                return result
            case Call():
                return self._call(node, context)
        raise Misuse("'.' stands for terms, so it cannot be used here. Name a column.")

    def _call(self, call: Call, context: Context) -> Value:
        if call.function in self.functions:
            function = from_script(self.functions[call.function])
        elif call.function in FUNCTIONS:
            function = FUNCTIONS[call.function]
        else:
            hint = suggestion(call.function, [*FUNCTIONS, *self.functions], "functions")
            raise Misuse(
                f"'{call.function}' is not a function that a formula may call. {hint} "
                "A script can pass its own with functions=."
            )
        values = [self.value(argument, context.table) for argument in call.arguments]
        pairs = list(zip(call.keywords, values, strict=True))
        positional = [value for key, value in pairs if key is None]
        named = {key.replace(".", "_"): value for key, value in pairs if key is not None}
        if call.function not in self.functions:
            if "from" in named:  # seq()'s first argument in R, and a keyword in Python
                named["start"] = named.pop("from")
            try:
                _signature(function).bind(context, *positional, **named)
            except TypeError as error:
                takes = [name.replace("_", ".") for name in _signature(function).parameters][1:]
                raise Misuse(f"{call.function}() takes {listing(takes, 8)}: {error}.") from None
        return function(context, *positional, **named)


def _undefined(node: Node, table: Table, rows: Mask) -> DataError:
    first = np.flatnonzero(rows)[:1]
    shown = (
        f"'{name}' is {table[name].take(first).as_categorical().labels()[0]}"
        for name in names_in(node)
    )
    calls = {part.function for part in walk(node) if isinstance(part, Call)}
    fix = "Correct or remove those rows"
    if calls & {"log", "log2", "log10"}:
        fix = "A log needs values above 0. Correct those rows, drop the log, or for 0 use log1p()"
    return DataError(
        f"{label_in(node)} is not a finite number of usable size in {table.name_rows(rows)} "
        f"(in the first, {listing(shown)}). {fix}."
    )
