"""The words for a model that has no table at hand."""

from collections.abc import Iterable

from formsel.data.table import Names
from formsel.options.style import ReportOptions
from formsel.report.vocabulary import Vocabulary
from formsel.results.results import Naming


def words_of(naming: Naming, columns: Iterable[str], options: ReportOptions) -> Vocabulary:
    """`columns` are the table's own names, which the author may have spelt otherwise."""
    names = Names([naming.response, *columns])
    styles = {names.find(name) or name: each for name, each in options.columns.items()}
    return Vocabulary.of(naming, styles, options)
