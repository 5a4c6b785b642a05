"""Reads a response of three or more classes: their order, and the side that a report shows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from formsel.data.column import Column
from formsel.data.dataset import Dataset
from formsel.data.value_labels import ValueLabels, is_no_answer
from formsel.errors import DataError, OptionError, counted, listing, suggestion
from formsel.families.joint import Classes
from formsel.families.multinomial import Multinomial
from formsel.formula.syntax import Call, Constant, Name, Node, label_in, spell
from formsel.results.labels import label_of, truth_of
from formsel.results.ordering import natural_order, rating_of, scale_order, sounds_like_a_scale
from formsel.support.arrays import Floats

_FEWEST_IN_TOP, _MOST_IN_TOP = 0.1, 0.75
_LONGEST_SCALE = 11
_BLANKS = ("na", "n/a", "#n/a", "nan", "null")


class Marks(NamedTuple):
    """What a table says of its response's column, beyond the values."""

    labels: ValueLabels | None = None
    is_ordered: bool = False

    @classmethod
    def of(cls, source: Dataset, response: Node) -> "Marks":
        if not isinstance(response, Name):
            return cls()
        name = response.name
        is_ordered = source.column(name).is_factor and source.chunks.only([name]).first(
            lambda chunk: bool(getattr(chunk.frame[name].dtype, "ordered", False))
        )
        return cls(source.value_labels.get(name), is_ordered)


def merged_spellings(sizes: dict[str, int], is_text: bool) -> dict[str, int]:
    """Keeps the classes that occur. 'Basic' and 'basic' are one."""
    spellings: dict[str, str] = {}
    found: dict[str, int] = {}
    for label in filter(sizes.get, sizes if is_text else sorted(sizes, key=_number)):
        first = spellings.setdefault(label.casefold(), label)
        found[first] = found.get(first, 0) + sizes[label]
    return found


def _number(label: str) -> float:
    return float(label) if (truth := truth_of(label)) is None else truth


def named_class(node: Node, spellings: Mapping[str, str], wanted: object) -> str:
    """Finds the class that `event=` names. `spellings` has them under their folded case."""
    key = label_of(wanted).casefold()
    for true, one in (("true", "1"), ("false", "0")):
        key = next((each for each in spellings if {key, each} <= {true, one}), key)
    if key not in spellings:
        hint = suggestion(key, spellings.values(), "values")
        raise OptionError(f"event={wanted!r} is not a value of {label_in(node)}. {hint}")
    return spellings[key]


def is_labelled_scale(labels: ValueLabels | None, values: int) -> bool:
    """Tells whether a Stata, SPSS or SAS file marks a variable with so many values as a rating."""
    if labels is None or labels.is_ordinal or values > _LONGEST_SCALE:
        return labels is not None and labels.is_ordinal and values <= _LONGEST_SCALE
    names = [name for code, name in labels.names.items() if code not in labels.no_answers]
    has_only_ends = 2 <= len(names) < values and not labels.is_nominal
    return has_only_ends or sounds_like_a_scale(names)


def is_written_as_ordered(node: Node) -> bool:
    if not isinstance(node, Call):
        return False
    given = dict(zip(node.keywords, node.arguments, strict=True)).get("ordered")
    return node.function.endswith("ordered") or (
        isinstance(given, Constant) and given.value is True
    )


def in_order(node: Node, classes: list[str], is_declared: bool, is_labelled: bool) -> list[str]:
    """A file's codes may run from the best answer down, and the top answers must be the best."""
    if is_declared or is_labelled:
        ranks = [rank for rank in map(rating_of, classes) if rank is not None]
        return classes[::-1] if is_labelled and ranks[1:] and ranks[0] > ranks[-1] else classes
    if (order := scale_order(classes) or natural_order(classes)) is None:
        levels = ", ".join(spell(Constant(node.place, each)) for each in classes[:3])
        raise DataError(
            f"The values of {label_in(node)} ({listing(map(repr, classes))}) have no order that is "
            f"known. Give it from the lowest up, as in ordered({spell(node)}, levels=c({levels}"
            f"{', ...' if classes[3:] else ''})) ~ ..."
        )
    return [classes[at] for at in order]


def with_classes(family: Classes, node: Node, sizes: dict[str, int], wanted: object) -> Classes:
    """`sizes` are the rows of each class in order, and `wanted` is the option `event=`."""
    label, classes = label_in(node), tuple(sizes)
    if len(classes) > family.most_classes:
        raise DataError(
            f"The response {label} has {counted(len(classes), 'value')} "
            f'({listing(map(repr, classes))}), and the limit for family="{family.name}" is '
            f"{family.most_classes}. Group the rarer ones. If they are numbers, correct the cells "
            f"that are not, or write as.numeric({spell(node)}) ~ ..."
        )
    if len(classes) < 3:
        raise DataError(
            f'The response {label} has only two values, and family="{family.name}" needs three or '
            "more. Leave family= out for a yes/no outcome."
        )
    shares = np.array(list(sizes.values())) / sum(sizes.values())
    is_choice = isinstance(family, Multinomial)
    shown = int(shares.argmax()) if is_choice else _lowest_of_top(shares)
    if wanted is not None:
        shown = shown_class(replace(family, classes=classes), node, wanted)
    if isinstance(family, Multinomial):
        family = replace(family, shares=tuple(shares.tolist()))
    return replace(family, classes=classes, shown=shown)


def shown_class(family: Classes, node: Node, wanted: object) -> int:
    name = named_class(node, {each.casefold(): each for each in family.classes}, wanted)
    if not (shown := family.classes.index(name)) and not isinstance(family, Multinomial):
        raise OptionError(
            f"event={wanted!r} is the lowest value of {label_in(node)}, so every row is at or "
            "above it. Name the lowest of the top answers."
        )
    return shown


def _lowest_of_top(shares: Floats) -> int:
    """Takes the top two answers, or one of three, unless they are very rare or very common."""
    above, count = shares[::-1].cumsum()[::-1], len(shares)
    lowest = count - (1 if count == 3 else max(2, round(count / 5)))
    while lowest > 1 and above[lowest] < _FEWEST_IN_TOP:
        lowest -= 1
    while (
        lowest < count - 1 and above[lowest] > _MOST_IN_TOP and above[lowest + 1] >= _FEWEST_IN_TOP
    ):
        lowest += 1
    return lowest


def without_blank_answers(column: Column, labels: ValueLabels | None) -> Column:
    """A code that is labelled as refused is a gap. Beside two classes or a rating, so is NA."""
    refusals = [labels.levels[code].casefold() for code in labels.no_answers] if labels else []
    classes = [level for level in column.levels if level.casefold() not in (*_BLANKS, *refusals)]
    answers = [level for level in classes if not is_no_answer(level)]
    if answers[2:] and (is_labelled_scale(labels, len(answers)) or scale_order(answers)):
        classes = answers
    elif len(classes) != 2:
        classes = [level for level in column.levels if level.casefold() not in refusals]
    return column.with_levels(classes) if 2 <= len(classes) < len(column.levels) else column
