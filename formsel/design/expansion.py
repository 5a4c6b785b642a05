"""Expands the right side of a formula into terms.

formulaic's operators do the algebra, on numbered factors: it never sees a user's text.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.types import OrderedSet

from formsel.design.terms import MAX_COLUMNS, Expansion, Factor, Term, is_offset, is_strata
from formsel.formula.syntax import Call, Chain, Constant, Dot, Name, Node, Unary

MAX_ORDER = 10
_MAX_PRODUCTS = 25 * MAX_COLUMNS


class AliasTerm(frozenset[int]):
    """The numbers of a term's factors. formulaic's own terms are several times slower to make."""

    def __mul__(self, other: "AliasTerm") -> "AliasTerm":
        return AliasTerm(self | other)


AliasTerms: TypeAlias = OrderedSet[AliasTerm]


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
        """Expands a part of the formula.

        `adding` is false under a minus sign, which turns round the meaning of 0 and 1.
        """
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
