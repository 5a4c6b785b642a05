"""Tells which of a column's values is the event."""

from formsel.data.column import Column, Kind
from formsel.data.value_counts import Levels
from formsel.design.values import Basis
from formsel.errors import DataError, counted, listing
from formsel.formula.syntax import Constant, Node, label_in, spell
from formsel.pipeline.classes import merged_spellings, named_class
from formsel.results.labels import truth_of

_YES = ("true", "1", "yes")
_INITIALS = ({"y", "n"}, {"t", "f"})
_ENDINGS = ("dead", "died", "death", "event", "failed", "failure", "churned", "left", "cancelled")
_GOING_ON = ("alive", "censored", "active", "current", "stayed", "retained", "ongoing", "open")


def event_among(node: Node, classes: dict[str, int], wanted: object) -> str:
    label = label_in(node)
    merged = merged_spellings(classes, is_text=True)
    spelling = {level.casefold(): level for level in merged}
    sizes = {level.casefold(): rows for level, rows in merged.items()}
    if len(sizes) != 2:
        first = Constant(node.place, spelling[max(sizes, key=sizes.__getitem__)])
        raise DataError(
            f"The response {label} has {counted(len(sizes), 'value')} "
            f"({listing(map(repr, spelling.values()))}), and a yes/no model needs exactly two. "
            "Leave family= and link= out to model them all. To set one against the rest, write "
            f"({spell(node)} == {spell(first)}) ~ ..."
        )
    if wanted is None:
        said = [key for key in sizes if key in _YES or (set(sizes) in _INITIALS and key in "yt")]
        return spelling[said[0] if len(said) == 1 else min(reversed(sizes), key=sizes.__getitem__)]
    return named_class(node, spelling, wanted)


def status_event(node: Node, value: Column | Basis, wanted: object) -> str:
    """As in R, the event is the higher of two numbers. The rarer label need not be it."""
    if isinstance(value, Basis):
        raise node.place.error("This must be one column, which tells whether the event occurred.")
    classes = Levels.of(value.as_categorical()).used
    keys = {label.casefold(): label for label in classes}
    said = [keys[key] for key in keys if truth_of(key) or key in _ENDINGS]
    others = [keys[key] for key in keys if truth_of(key) is not False and key not in _GOING_ON]
    if wanted is not None:
        return named_class(node, keys, wanted)
    if len(keys) <= 2 and value.kind is Kind.NUMERIC and classes.keys() != {"0"}:
        return list(classes)[-1]
    if len(keys) <= 2 and len(found := said or others) <= 1:
        return found[0] if found else "1"
    raise DataError(
        f"{label_in(node)} has the values {listing(map(repr, classes))}, so it is not clear which "
        "is the event. Name it with event=. Rows with any other value count as still going on."
    )
