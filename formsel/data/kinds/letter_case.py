"""Labels that differ only in letter case, or in the width or form of their letters."""

import unicodedata
from collections.abc import Iterable

from formsel.data.column import Column
from formsel.support.arrays import Ints


def spelling_key(label: str) -> str:
    """Gives a key that is the same for all the spellings of one label.

    In short codes, such as the genotypes AA, Aa and aa, case carries meaning.
    """
    plain = unicodedata.normalize("NFKC", label)
    folded = plain.casefold()
    return folded if len(plain) > 2 or folded in ("no", "y", "n") else plain


def with_one_spelling(column: Column, repeats: Ints | None) -> Column:
    """Merges levels such as 'north' and 'North' under the more common spelling."""
    if len(set(map(spelling_key, column.levels))) == len(column.levels):
        return column
    ranked = sorted(zip(-column.counts(repeats), column.levels, strict=True))
    return spelt_as(column, (level for _, level in ranked), exact_first=False)


def spelt_as(column: Column, known: Iterable[str], exact_first: bool = True) -> Column:
    known = list(known)
    exact = set(known if exact_first else ())
    preferred = {spelling_key(level): level for level in reversed(known)}
    others = (level for level in column.levels if level not in exact)
    return column.respelt({level: preferred.get(spelling_key(level), level) for level in others})
