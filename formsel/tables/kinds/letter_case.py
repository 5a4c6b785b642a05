"""Labels that differ only in letter case."""

from collections.abc import Iterable

from formsel.arrays import Ints
from formsel.tables.column import Column


def _is_word(label: str) -> bool:
    """In short codes, such as the genotypes AA, Aa and aa, case carries meaning."""
    return len(label) > 2 or label.casefold() in ("no", "y", "n")


def with_one_spelling(column: Column, repeats: Ints | None) -> Column:
    """'north' and 'North' become whichever is the more common."""
    if len({level.casefold() for level in column.levels}) == len(column.levels):
        return column
    ranked = sorted(zip(-column.counts(repeats), column.levels, strict=True))
    return spelt_as(column, (level for _, level in ranked), exact_first=False)


def spelt_as(column: Column, known: Iterable[str], exact_first: bool = True) -> Column:
    known = list(known)
    exact = set(known if exact_first else ())
    preferred = {level.casefold(): level for level in reversed(known)}
    others = (level for level in column.levels if level not in exact and _is_word(level))
    return column.respelt({level: preferred.get(level.casefold(), level) for level in others})
