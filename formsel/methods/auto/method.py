"""`auto()`, the method when there is no directive."""

from dataclasses import dataclass, replace
from typing import Self

from formsel.methods.arguments import argument, count
from formsel.methods.base import Method
from formsel.results.messages import Message


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """Unlike a `SubsetMethod`, it makes the model's terms, and so works from the rows."""

    pairs: int | None = argument(count)
    is_rerun: bool = False
    """A rerun need not search on every row of a class that far outnumbers the other."""

    name = "auto"
    arguments = ("pairs", "keep", "max_terms")

    def for_reruns(self) -> Self:
        return replace(self, is_rerun=True)

    @property
    def score_name(self) -> str:
        return "evidence"

    def description(self) -> Message:
        return Message("method.auto.without_pairs" if self.pairs == 0 else "method.auto.with_pairs")


def is_rerun(method: Method) -> bool:
    return isinstance(method, Auto) and method.is_rerun
