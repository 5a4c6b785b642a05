"""Terms and their factors, and what kind of call each factor is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeGuard

from formsel.data.table import Names
from formsel.design.calendar import CYCLES
from formsel.formula.plan import CONSTANTS
from formsel.formula.syntax import (
    Call,
    Constant,
    Name,
    Node,
    children,
    label_in,
    names_in,
    replace_names,
    spell,
    walk,
)
from formsel.support.caching import cached_property

MAX_COLUMNS = 20_000
"""Of the expanded design, and so of terms too."""
_SHAPE_KEYWORDS = {
    "line": "low",
    "step": "at",
    "curve": "knots",
    "shrunk": "penalty",
    "pair": "penalty",
}
SHAPES = frozenset(_SHAPE_KEYWORDS)


@dataclass(frozen=True, eq=False)
class Factor:
    """One operand of a term: a column or a call."""

    node: Node

    @cached_property
    def key(self) -> str:
        return spell(self.node)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return names_in(self.node)

    @property
    def label(self) -> str:
        return _label(self.node)

    @cached_property
    def subjects(self) -> tuple[str, ...]:
        """What a finding can be about: its columns, with each cycle of a date as one of its own."""
        return tuple(dict.fromkeys(_subjects(self.node)))

    @property
    def text(self) -> str:
        """As a formula must spell it."""
        return self.key if isinstance(self.node, Name) else self.node.place.text


@dataclass(frozen=True, eq=False)
class Term:
    factors: tuple[Factor, ...]

    @cached_property
    def key(self) -> frozenset[str]:
        return frozenset(factor.key for factor in self.factors)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.variables))

    @cached_property
    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.subjects))

    @property
    def label(self) -> str:
        return ":".join(factor.label for factor in self.factors)

    @property
    def entry(self) -> str:
        """Its name in `kept`, which all the shapes of one date share."""
        is_shaped = not self.factors[1:] and is_shape(self.factors[0].node)
        return ":".join(self.variables) if is_shaped and self._is_plain else self.label

    @property
    def _is_plain(self) -> bool:
        calls = (each for each in walk(self.factors[0].node) if isinstance(each, Call))
        return all(is_shape(each) or is_cycle(each) or each.function == "c" for each in calls)

    @property
    def text(self) -> str:
        return ":".join(factor.text for factor in self.factors)


@dataclass(frozen=True)
class Expansion:
    terms: tuple[Term, ...]
    """Main effects first, then pairs, and so on, as in R."""
    intercept: bool
    offsets: tuple[Factor, ...]


def is_shape(node: Node) -> TypeGuard[Call]:
    """Tells whether a call is written as `auto()` writes it, and so goes by its variable's name."""
    return isinstance(node, Call) and _SHAPE_KEYWORDS.get(node.function, "") in node.keywords


def is_log(node: Node) -> bool:
    """Tells whether a call is a line in the log of one column."""
    match node:
        case Call(function="line", arguments=(Name(), *rest)):
            return any(isinstance(each, Constant) and each.value is True for each in rest)
        case Call(function="log" | "log2" | "log10", arguments=(Name(),) | (Name(), Constant())):
            return True
    return False


def is_pair(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "pair"


def is_cycle(node: Node) -> TypeGuard[Call]:
    if not isinstance(node, Call) or node.function not in CYCLES:
        return False
    return len(node.arguments) == 1 and isinstance(node.arguments[0], Name)


def _label(node: Node) -> str:
    if not is_shape(node):
        return label_in(node)
    return ":".join(map(_label, node.arguments[: 2 if node.function == "pair" else 1]))


def _subjects(node: Node) -> Iterator[str]:
    if isinstance(node, Name):
        yield node.name
    elif is_cycle(node):
        yield spell(node)
    else:
        for child in children(node):
            yield from _subjects(child)


def bind(node: Node, columns: Names) -> Node:
    """Gives the same tree, with each name resolved to a column's own name or to a constant."""

    def resolve(name: Name) -> Node:
        if name.name in CONSTANTS and name.name not in columns:
            return Constant(name.place, CONSTANTS[name.name])
        found = columns.find(name.name)
        if found is None:
            raise name.place.error(columns.not_found(name.name))
        return Name(name.place, found)

    return replace_names(node, resolve)


def is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function in ("offset", "strata")


def is_strata(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "strata"


def margins(terms: Sequence[Term]) -> tuple[tuple[int, ...], ...]:
    """Gives, for each term, the positions of the terms that it contains."""
    position = {term.key: index for index, term in enumerate(terms)}

    def contained(key: frozenset[str]) -> Iterable[frozenset[str]]:
        return (frozenset(part) for size in range(1, len(key)) for part in combinations(key, size))

    return tuple(
        tuple(sorted(position[part] for part in contained(term.key) if part in position))
        if term.factors[1:]
        else ()
        for term in terms
    )
