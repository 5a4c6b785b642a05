"""Every error that a user's mistake can raise, and the phrases that their messages share."""

import difflib
from collections.abc import Iterable


class FormselError(Exception):
    """A mistake in the input. The message names the cause and the fix.

    Examples
    --------
    >>> import formsel
    >>> try:
    ...     formsel.select("Sale_Price", "examples/homes.csv")
    ... except formsel.FormselError:
    ...     print("refused")
    refused
    """

    def __str__(self) -> str:
        """It quotes users' names and values, whose control characters must not reach a terminal."""
        return "\n".join(map(printable, super().__str__().split("\n")))


class FormulaError(FormselError):
    """The formula or its directive is wrong.

    Examples
    --------
    >>> import formsel
    >>> try:
    ...     formsel.select("Sale_Price ~ . | sideways()", "examples/homes.csv")
    ... except formsel.FormulaError:
    ...     print("refused")
    refused
    """


class DataError(FormselError):
    """The table cannot be read, or holds values that the formula cannot take.

    Examples
    --------
    >>> import formsel
    >>> try:
    ...     formsel.select("y ~ x", "no such file.csv")
    ... except formsel.DataError:
    ...     print("refused")
    refused
    """


class OptionError(FormselError):
    """An option is unknown or has a wrong value.

    Examples
    --------
    >>> import formsel
    >>> try:
    ...     formsel.select("Sale_Price ~ .", "examples/homes.csv", folds=1)
    ... except formsel.OptionError:
    ...     print("refused")
    refused
    """


class FitError(FormselError):
    """The method cannot run on these rows and terms.

    Examples
    --------
    >>> import formsel
    >>> try:
    ...     formsel.select("y ~ x | all_in()", {"x": [1.5, 4.0], "y": [0.3, 2.2]})
    ... except formsel.FitError:
    ...     print("refused")
    refused
    """


class OutputError(FormselError):
    """A report or a model cannot be written.

    Examples
    --------
    >>> import formsel
    >>> try:
    ...     formsel.select("Sale_Price ~ Year_Built", "examples/homes.csv").save("model.txt")
    ... except formsel.OutputError:
    ...     print("refused")
    refused
    """


class DependencyError(FormselError, ImportError):
    """An optional package or a system library is not installed.

    Examples
    --------
    >>> import formsel
    >>> issubclass(formsel.DependencyError, ImportError)
    True
    """


def printable(text: str) -> str:
    """Replaces control characters, such as a terminal's escapes, by spaces."""
    return "".join(c if c.isprintable() else " " for c in text)


def suggestion(name: str, known: Iterable[str], noun: str = "choices") -> str:
    """Gives a sentence that offers the nearest known name, or else lists some."""
    by_folded = {option.casefold(): option for option in known}
    near = difflib.get_close_matches(name.casefold()[:200], by_folded, n=1)
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    if not by_folded:
        return f"There are no {noun}."
    return f"The {noun} are {listing((repr(option) for option in by_folded.values()), 12)}."


def listing(items: Iterable[object], most: int = 5, rest: str = "") -> str:
    """Writes items as prose, as in 'a, b and c' or 'a, b and 7 more'."""
    words = [str(item) for item in items]
    if len(words) > most + 1:
        left = len(words) - most
        words[most:] = [counted(left, rest) if rest else f"{left:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: float, noun: str) -> str:
    """Writes a count with its noun, as in '1 row' or '2,930 rows'."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
