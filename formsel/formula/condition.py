"""Parses a condition on rows, which people also write as they would in Python or SQL."""

from collections.abc import Iterator, Sequence

from formsel.formula.lexer import Token, tokenize
from formsel.formula.parser import Parser
from formsel.formula.syntax import Node

MEMBERSHIPS = ("%in%", "in", "not in")
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", *MEMBERSHIPS)

_DOUBLED = {"&&": "&", "||": "|", "<>": "!=", "=>": ">=", "=<": "<="}
_WORDS = {"and": "&", "or": "|", "in": "in"}
_ENDS_OPERAND = ("name", "number", "string", ")", "]")
_STARTS_OPERAND = ("name", "number", "string", "(", "!")
_FOREIGN = {
    "is": "For a gap, write is.na(x) or !is.na(x). For a value, write x == 1.",
    "between": "For a range, write x >= 1 & x <= 5.",
    **dict.fromkeys(("like", "contains"), "List the values in full: x %in% c('a', 'b')."),
}
# As in Python and SQL, the word binds as loosely as any comparison.
_BINARY = {**Parser.binary, **dict.fromkeys(("in", "not in"), Parser.binary["=="])}


class _ConditionParser(Parser):
    binary = _BINARY


def parse_condition(text: str) -> Node:
    parser = _ConditionParser(text, _respelt(list(_joined(tokenize(text)))))
    node = parser.expression()
    parser.expect("end", "The condition should end here. Join its parts with & or |.")
    return node


def _word(token: Token) -> str:
    """Gives a bare name in lower case. A name in backticks is never a word of the language."""
    return token.place.text.lower() if token.kind == "name" else ""


def _joined(tokens: Sequence[Token]) -> Iterator[Token]:
    """Makes one token of each operator that the lexer reads as two."""
    at = 0
    while at < len(tokens):
        first, second = tokens[at], tokens[min(at + 1, len(tokens) - 1)]
        place = first.place.through(second.place)
        is_exclusion = (_word(first), _word(second)) == ("not", "in")
        kind = "not in" if is_exclusion else _DOUBLED.get(place.text)
        if kind is None or second.kind == "end":
            yield first
            at += 1
        else:
            yield Token(kind, place.text, place)
            at += 2


def _respelt(tokens: Sequence[Token]) -> list[Token]:
    """Rewrites the operators of Python and SQL as those of R.

    A word is an operator only where a name cannot stand, so a column may be called `in`.
    """
    found: list[Token] = []
    are_calls: list[bool] = []
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        kind, word, last = token.kind, _word(token), found[-1].kind if found else ""
        if last in _ENDS_OPERAND:
            if hint := _FOREIGN.get(_word(following) if word == "not" else word):
                raise token.place.error(hint)
            kind = _WORDS.get(word, kind)
        elif kind == "~" or (word == "not" and following.kind in _STARTS_OPERAND):
            kind = "!"
        if kind == "(":
            if last in MEMBERSHIPS:
                found.append(Token("name", "c", token.place))
            are_calls.append(last == "name")
        elif kind == ")" and are_calls:
            are_calls.pop()
        elif kind == "=" and not (are_calls and are_calls[-1]):
            kind = "=="
        found.append(Token(kind, token.value, token.place))
    return found
