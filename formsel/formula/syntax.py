"""The tree that a formula parses to."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from formsel.errors import FormulaError
from formsel.support.caching import cached_property

# Any letter of any script may be part of a name; curly quotes are a word processor's doing.
_LETTER = r"[A-Za-z_]|[^\x00-\x7f\s\u2018-\u201f\u2212\u2013\u2014]"
NAME_PATTERN = rf"(?:{_LETTER}|\.(?=\.|{_LETTER}))(?:{_LETTER}|[0-9.])*"
_PLAIN_NAME = re.compile(NAME_PATTERN)
_EXCERPT_MARGIN = 40


@dataclass(frozen=True)
class Place:
    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def through(self, last: "Place") -> "Place":
        return Place(self.source, self.start, last.end)

    def error(self, message: str) -> FormulaError:
        """Makes an error that shows the message, then the formula with this place underlined."""
        first = max(self.start - _EXCERPT_MARGIN, 0)
        width = min(max(self.end - self.start, 1), _EXCERPT_MARGIN)
        last = self.start + width + _EXCERPT_MARGIN
        before = ("..." if first > 0 else "") + self.source[first : self.start]
        after = self.source[self.start : last] + ("..." if last < len(self.source) else "")
        line = re.sub(r"\s", " ", before + after)
        return FormulaError(f"{message}\n    {line}\n    {' ' * len(before)}{'^' * width}")


@dataclass(frozen=True)
class Node:
    place: Place = field(compare=False, repr=False)


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Constant(Node):
    value: float | str | bool


@dataclass(frozen=True)
class Dot(Node):
    """Every other column."""


@dataclass(frozen=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str | None, ...]
    """Each argument's keyword, or None where it is positional."""

    @property
    def subject(self) -> Node:
        """The argument that R would match to `x`, which need not be written first."""
        return self.arguments[self.keywords.index("x" if "x" in self.keywords else None)]

    @cached_property
    def spelling(self) -> str:
        """It is kept, since it is the key to what the call has learnt, and knots make it long."""
        pairs = zip(self.keywords, map(spell, self.arguments), strict=True)
        listed = ", ".join(text if key is None else f"{quote(key)}={text}" for key, text in pairs)
        return f"{quote(self.function)}({listed})"


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(frozen=True)
class Chain(Node):
    """Operands joined from the left. Flat, so that a sum of 5,000 names is not 5,000 deep."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    def links(self) -> Iterator[tuple[str, Node]]:
        return zip(self.operators, self.operands[1:], strict=True)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Call():
            return node.arguments
        case Chain():
            return node.operands
        case Unary():
            return (node.operand,)
    return ()


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def names_in(*nodes: Node) -> tuple[str, ...]:
    found = (part.name for node in nodes for part in walk(node) if isinstance(part, Name))
    return tuple(dict.fromkeys(found))


def replace_names(node: Node, substitute: Callable[[Name], Node]) -> Node:
    return replace_nodes(node, lambda each: substitute(each) if isinstance(each, Name) else each)


def replace_nodes(node: Node, substitute: Callable[[Node], Node]) -> Node:
    """Works from the leaves to the root."""
    parts = tuple(replace_nodes(child, substitute) for child in children(node))
    match node:
        case Call():
            node = replace(node, arguments=parts)
        case Chain():
            node = replace(node, operands=parts)
        case Unary():
            node = replace(node, operand=parts[0])
    return substitute(node)


def label_in(node: Node) -> str:
    """Gives a column's own name, or an expression as it was typed."""
    return node.name if isinstance(node, Name) else node.place.text


def quote(name: str) -> str:
    """Writes a column's name as a formula must spell it."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return "`" + re.sub(r"([`\\])", r"\\\1", name) + "`"


def spell(node: Node) -> str:
    """Gives a tree its one spelling, which parses back to that tree."""
    match node:
        case Name():
            return quote(node.name)
        case Constant(value=bool()):
            return str(node.value).upper()
        case Constant(value=str()):
            return json.dumps(node.value, ensure_ascii=False)
        case Constant():
            return repr(node.value).removesuffix(".0").replace("inf", "1e999")
        case Call():
            return node.spelling
        case Unary():
            return node.operator + _spell_operand(node.operand)
        case Chain():
            rest = (f" {operator} {_spell_operand(part)}" for operator, part in node.links())
            return _spell_operand(node.operands[0]) + "".join(rest)
    return "."


def _spell_operand(node: Node) -> str:
    return f"({spell(node)})" if isinstance(node, Chain | Unary) else spell(node)
