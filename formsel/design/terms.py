"""Expands the right side of a formula into terms.

formulaic's operators do the algebra, on numbered factors: it never sees a user's text.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, TypeAlias, TypeGuard

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import OrderedSet

from formsel.data.table import Names
from formsel.design.calendar import CYCLES
from formsel.formula.plan import CONSTANTS
from formsel.formula.syntax import (
    Call,
    Chain,
    Constant,
    Dot,
    Name,
    Node,
    Unary,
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
MAX_ORDER = 10
_MAX_PRODUCTS = 25 * MAX_COLUMNS
_SHAPE_KEYWORDS = {
    "line": "low",
    "step": "at",
    "curve": "knots",
    "shrunk": "penalty",
    "pair": "penalty",
}
SHAPES = frozenset(_SHAPE_KEYWORDS)


class AliasTerm(frozenset[int]):
    """The numbers of a term's factors. formulaic's own terms are several times slower to make."""

    def __mul__(self, other: "AliasTerm") -> "AliasTerm":
        return AliasTerm(self | other)


AliasTerms: TypeAlias = OrderedSet[AliasTerm]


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
    """The same tree, with each name resolved to a column's own name or to a constant."""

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


def expand(predictors: Node, dot: Sequence[str]) -> Expansion:
    expander = _Expander(dot)
    aliased = expander.terms(predictors)
    _check_size(len(aliased), predictors)
    factors = expander.factors
    terms = [Term(tuple([factors[index] for index in sorted(term)])) for term in aliased]
    offsets = []
    for term in terms:
        if len(term.factors) > MAX_ORDER:
            raise predictors.place.error(
                f"A term joins {len(term.factors)} variables; the limit is {MAX_ORDER}. "
                "Use a lower power, such as (a + b + c)^2."
            )
        for factor in term.factors:
            if is_offset(factor.node):
                if len(term.factors) > 1:
                    what = "strata()" if is_strata(factor.node) else "An offset"
                    raise factor.node.place.error(f"{what} stands alone. Add it with '+'.")
                offsets.append(factor)
    candidates = (term for term in terms if term.factors[0] not in offsets)
    ordered = sorted(candidates, key=lambda term: len(term.factors))
    return Expansion(tuple(ordered), expander.intercept, tuple(offsets))


def margins(terms: Sequence[Term]) -> tuple[tuple[int, ...], ...]:
    """For each term, the positions of the terms that it contains."""
    position = {term.key: index for index, term in enumerate(terms)}

    def contained(key: frozenset[str]) -> Iterable[frozenset[str]]:
        return (frozenset(part) for size in range(1, len(key)) for part in combinations(key, size))

    return tuple(
        tuple(sorted(position[part] for part in contained(term.key) if part in position))
        if term.factors[1:]
        else ()
        for term in terms
    )


@cache
def _operator(symbol: str) -> Any:
    overloads = DefaultOperatorResolver().operator_table[symbol]
    return next(operator for operator in overloads if operator.arity == 2).to_terms


class _Expander:
    def __init__(self, dot: Sequence[str]) -> None:
        self._dot = dot
        self._aliases: dict[str, AliasTerm] = {}
        self.factors: list[Factor] = []
        self.intercept = True

    def terms(self, node: Node, adding: bool = True) -> AliasTerms:
        """`adding` is false under a minus sign, which turns round the meaning of 0 and 1."""
        match node:
            case Constant(value=float(0 | 1 as number)):
                self.intercept = bool(number) == adding
                return OrderedSet()
            case Name() | Call():
                return OrderedSet([self._alias(node)])
            case Dot():
                return OrderedSet(self._alias(Name(node.place, name)) for name in self._dot)
            case Unary(operator="+"):
                return self.terms(node.operand, adding)
            case Unary(operator="-"):
                self.terms(node.operand, not adding)
                return OrderedSet()
            case Chain(operators=("+" | "-", *_)):
                return self._sum(node, adding)
            case Chain(operators=("^",)):
                return self._power(node, adding)
            case Chain() if set(node.operators) <= {"*", "/", ":", "%in%"}:
                result = self.terms(node.operands[0], adding)
                for symbol, operand in node.links():
                    if isinstance(operand, Constant):
                        raise node.place.error(f"For arithmetic, write I({node.place.text}).")
                    result = _product(symbol, result, self.terms(operand, adding), node)
                return result
            case Constant(value=str(name)):
                raise node.place.error(f"Quotes make text. For a column, use backticks: `{name}`.")
            case Constant():
                raise node.place.error(
                    "Only 0 and 1 may stand alone, for the intercept. "
                    f"For a column of this name, use backticks: `{node.place.text}`."
                )
        raise node.place.error(f"For a condition or arithmetic, write I({node.place.text}).")

    def _alias(self, node: Node) -> AliasTerm:
        factor = Factor(node)
        if factor.key not in self._aliases:
            self._aliases[factor.key] = AliasTerm([len(self.factors)])
            self.factors.append(factor)
        return self._aliases[factor.key]

    def _sum(self, node: Chain, adding: bool) -> AliasTerms:
        # In place: formulaic's own '+' copies the whole set, which is quadratic in a long sum.
        total = dict.fromkeys(self.terms(node.operands[0], adding))
        for symbol, operand in node.links():
            if symbol == "+":
                total.update(dict.fromkeys(self.terms(operand, adding)))
            else:
                for term in self.terms(operand, not adding):
                    total.pop(term, None)
            _check_size(len(total), node)
        return OrderedSet(total)

    def _power(self, node: Chain, adding: bool) -> AliasTerms:
        base, exponent = self.terms(node.operands[0], adding), node.operands[1]
        value = exponent.value if isinstance(exponent, Constant) else None
        if not isinstance(value, float) or value < 1 or not value.is_integer():
            raise exponent.place.error(
                "A power of terms is a whole number, as in (a + b)^2. "
                f"For arithmetic, write I({node.place.text})."
            )
        if isinstance(node.operands[0], Name | Call):
            # R reads x^2 as x without a word, which is never what was meant.
            raise node.place.error(
                f"In a formula '^' crosses terms, so this is just {node.operands[0].place.text}. "
                f"For the power, write I({node.place.text})."
            )
        order = min(int(value), len(base))
        singles = sum(len(term) == 1 for term in base)
        sizes = range(1, min(order, MAX_ORDER + 1) + 1)
        _check_size(sum(math.comb(singles, size) for size in sizes), node)
        result = base
        for _ in range(order - 1):
            result = _product(":", base, result, node)
        return result


def _product(symbol: str, left: AliasTerms, right: AliasTerms, node: Node) -> AliasTerms:
    if symbol in ("/", "%in%") and not (left and right):
        raise node.place.error(f"'{symbol}' needs terms on both sides. For arithmetic, use I().")
    if len(left) * len(right) > _MAX_PRODUCTS:
        _check_size(len(left) * len(right), node)
    if symbol == "%in%":
        # formulaic would add the outer terms too; R gives only the nested ones.
        outer = AliasTerm(alias for term in right for alias in term)
        symbol, right = ":", OrderedSet([outer])
    result = _operator(symbol)(left, right)
    _check_size(len(result), node)
    return result


def _check_size(terms: int, node: Node) -> None:
    if terms > MAX_COLUMNS:
        raise node.place.error(
            f"This expands to {terms:,} terms and the limit is {MAX_COLUMNS:,}. "
            "Leave columns out, or select the main effects first and then cross only those."
        )
