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
    "quasipoisson": "quasipoisson",  # for quasi-Poisson, since punctuation is dropped first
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
    """A float lies strictly between these two. An integer may equal `lowest`."""
    takes_lowest: bool = False
    """Whether a float may equal `lowest` too."""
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
            return self._choice(name, value)
        if self.kind is Path:
            if not isinstance(value, str | os.PathLike):
                raise OptionError(f"{name}={value!r} must be a path.")
            return user_path(value).absolute()
        if self.free_form:
            return value
        if self.kind is int:
            is_whole = isinstance(value, Integral) and not isinstance(value, bool)
            if not is_whole or int(value) < self.lowest:
                raise OptionError(f"{name}={value!r} must be a whole number from {self.lowest} up.")
            return int(value)
        if self.kind is float:
            return self._number(name, value)
        if not isinstance(value, self.kind):
            wanted = "True or False" if self.kind is bool else "text"
            raise OptionError(f"{name}={value!r} must be {wanted}.")
        return value

    def _choice(self, name: str, value: Any) -> str:
        choice = str(value).lower()
        if (joined := re.sub("[- ]", "_", choice)) in self.choices:
            choice = joined
        choice = _SPELLINGS.get(re.sub(r"[-_. ]", "", choice), choice)
        if choice not in self.choices:
            raise OptionError(f"{name}={value!r} is not known. {suggestion(choice, self.choices)}")
        return choice

    def _number(self, name: str, value: Any) -> float:
        number = float(value) if is_number(value) else math.nan
        if self.lowest < number < self.highest or (self.takes_lowest and number == self.lowest):
            return number
        if self.highest < math.inf:
            wanted = f"lie between {self.lowest} and {self.highest}"
        elif self.lowest == -math.inf:
            wanted = "be a finite number"
        elif self.takes_lowest:
            wanted = f"be a number from {self.lowest} up"
        else:
            wanted = f"be a number above {self.lowest}"
        raise OptionError(f"{name}={value!r} must {wanted}.")


def is_number(value: object) -> bool:
    """Python counts True as the number 1, but nobody who passes it means that."""
    return isinstance(value, Real) and not isinstance(value, bool)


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
        known = [each.name for each in fields(cls)]
        readers = {
            each.name: each.metadata["read"] for each in fields(cls) if "read" in each.metadata
        }
        readers.update({name: partial(spec.checked, name) for name, spec in cls.specs().items()})
        for name in given:
            if name not in known:
                raise OptionError(
                    f"There is no option '{name}'. {suggestion(name, known, 'options')}"
                )
        return cls(
            **{name: readers[name](value) for name, value in given.items() if value is not None}
        )
