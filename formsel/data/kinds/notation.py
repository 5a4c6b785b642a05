"""How one table writes its numbers and dates, for the columns that do not show it themselves."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from formsel.data.kinds.dates import orders_shown
from formsel.data.kinds.numerals import marks_shown
from formsel.options.analysis import ReadOptions
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class Notation:
    options: ReadOptions
    texts: Callable[[], Iterable[str]]
    """A sample of the table's text, fetched only if some column is ambiguous."""
    file_mark: str | None = None
    """The decimal mark that a text file's head shows."""

    @cached_property
    def marks(self) -> set[str]:
        return {self.file_mark} if self.file_mark else marks_shown(self.texts())

    @cached_property
    def orders(self) -> set[str]:
        return orders_shown(self.texts())
