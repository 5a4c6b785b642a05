"""The kinds of value that a method's arguments take."""

import math
from collections.abc import Callable
from dataclasses import field
from typing import Any

from formsel.errors import suggestion

Reader = Callable[[str, Any], Any]
"""Takes an argument's name and its value as typed, and gives the value checked."""


class BadArgument(Exception):
    """An argument has a wrong value. The parser adds its place in the formula."""


def argument(read: Reader, default: Any = None) -> Any:
    """Declares a field of a method as one of its arguments."""
    return field(default=default, metadata={"read": read})


def level(name: str, value: Any) -> float:
    if not isinstance(value, float) or not 0 < value <= 1:
        raise BadArgument(f"{name}= is a p-value level above 0 and at most 1, such as 0.05.")
    return value


def count(name: str, value: Any) -> int:
    if not isinstance(value, float) or not 0 <= value < math.inf or not value.is_integer():
        raise BadArgument(f"{name}= is a whole number, such as 5.")
    return int(value)


def one_of(*choices: str) -> Reader:
    def read(name: str, value: Any) -> str:
        choice = {"lrt": "lr"}.get(str(value).lower(), str(value).lower())  # R's spelling
        if choice not in choices:
            raise BadArgument(f"'{value}' is not a {name}. {suggestion(str(value), choices)}")
        return choice

    return read


def terms(name: str, value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(each, str) for each in values):
        raise BadArgument(f'{name}= lists terms in quotes, such as ["age", "region"].')
    return values
