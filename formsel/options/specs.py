"""How an option is declared, and how a given value is checked."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

from formsel.errors import OptionError, suggestion
from formsel.support.paths import user_path

# What R, Stata and statsmodels call the same things.
_SPELLINGS = {
    **dict.fromkeys(("negativebinomial", "negbin", "negbinomial", "nb"), "negative_binomial"),
    "quasipoisson": "quasipoisson",
    "lrt": "lr",
}


@dataclass(frozen=True)
class Spec:
    """What an option accepts. `kind` is its type where it is typed as text."""

    help: str
    kind: type = str
    choices: tuple[str, ...] = ()
    lowest: float = 0
    highest: float = math.inf
    """Of a fraction, which must lie strictly between the two."""
    free_form: bool = False
    """A script may pass other types, which are checked where they are used."""

    @property
    def described(self) -> str:
        return self.help + (f" One of: {' | '.join(self.choices)}" if self.choices else "")

    def checked(self, name: str, value: Any) -> Any:
        if self.kind is list:
            is_many = hasattr(value, "__iter__") and not isinstance(value, str)
            item = replace(self, kind=str)
            return tuple(item.checked(name, str(each)) for each in (value if is_many else [value]))
        if self.choices:
            choice = str(value).lower()
            choice = next((x for x in self.choices if x == re.sub("[- ]", "_", choice)), choice)
            choice = _SPELLINGS.get(re.sub(r"[-_. ]", "", choice), choice)
            if choice not in self.choices:
                raise OptionError(
                    f"{name}={value!r} is not known. {suggestion(choice, self.choices)}"
                )
            return choice
        if self.kind is Path:
            if not isinstance(value, str | os.PathLike):
                raise OptionError(f"{name}={value!r} must be a path.")
            return user_path(value).absolute()
        if self.free_form:
            return value

        if self.kind is int:
            if (
                isinstance(value, bool)
                or not isinstance(value, Integral)
                or int(value) < self.lowest
            ):
                raise OptionError(f"{name}={value!r} must be a whole number from {self.lowest} up.")
            return int(value)
        if self.kind is float:
            if not isinstance(value, Real) or not self.lowest < float(value) < self.highest:
                limits = f"{self.lowest} and {self.highest}"
                raise OptionError(f"{name}={value!r} must lie between {limits}.")
            return float(value)
        if not isinstance(value, self.kind):
            wanted = "True or False" if self.kind is bool else "text"
            raise OptionError(f"{name}={value!r} must be {wanted}.")
        return value


def option(default: Any, help: str, kind: type = str, **spec: Any) -> Any:
    return field(default=default, metadata={"spec": Spec(help, kind, **spec)})


@dataclass(frozen=True, eq=False)
class Settings:
    """A record whose fields, declared with `option`, are checked as they are given."""

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {each.name: each.metadata["spec"] for each in fields(cls) if "spec" in each.metadata}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known, specs = [each.name for each in fields(cls)], cls.specs()
        readers = {
            each.name: each.metadata["read"] for each in fields(cls) if "read" in each.metadata
        }
        readers.update({name: partial(spec.checked, name) for name, spec in specs.items()})
        for name in given:
            if name not in known:
                raise OptionError(
                    f"There is no option '{name}'. {suggestion(name, known, 'options')}"
                )
        return cls(
            **{name: readers[name](value) for name, value in given.items() if value is not None}
        )
