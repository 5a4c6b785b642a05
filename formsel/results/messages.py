"""A sentence before it is worded: its key in the catalogue, and a value for each slot.

A slot holds text, a number, another message, or one of the types here, which say how to write it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # the command line's help must not wait for numpy
    from formsel.results.actuals import Band
    from formsel.results.variables import Variable


class Message:
    def __init__(self, key: str, /, **slots: Any) -> None:
        self.key, self.slots = key, slots


class Columns(NamedTuple):
    """Columns, to be listed by their labels."""

    names: Sequence[str]
    most: int = 4


class Number(NamedTuple):
    value: float
    figures: int = 15


class Cases(NamedTuple):
    """A number of rows, with the author's noun for them."""

    value: float


class Response(NamedTuple):
    """A value of the response, in its own unit or as a rate."""

    value: float
    figures: int = 2
    beside: tuple[float, ...] = ()
    """Other such values in the sentence, which must be rounded alike."""


class Value(NamedTuple):
    variable: Variable
    value: float


class Within(NamedTuple):
    variable: Variable
    band: Band


class Joined(NamedTuple):
    """Several slots in one. With no separator, they are listed as in prose."""

    parts: Sequence[Any]
    separator: str | None = None
    most: int = 5
