"""Parses expressions with R's operator precedence."""

from collections.abc import Mapping

from formsel.formula.lexer import Token, tokenize
from formsel.formula.syntax import Call, Chain, Constant, Dot, Name, Node, Place, Unary

MAX_NESTING = 50

# Loosest first, as in R's ?Syntax.
_LEVELS = ("|", "&", "!", "< > <= >= == !=", "+ -", "* /", "%in% %% %/%", ":", "sign", "^")
_PRECEDENCE = {symbol: rank for rank, level in enumerate(_LEVELS) for symbol in level.split()}


class Parser:
    binary: Mapping[str, int] = {
        symbol: rank for symbol, rank in _PRECEDENCE.items() if symbol not in ("!", "sign")
    }

    def __init__(self, text: str, tokens: list[Token] | None = None) -> None:
        """`tokens` take the place of the text's own."""
        self._tokens = tokens or tokenize(text)
        self._position = 0
        self._depth = 0

    @property
    def next(self) -> Token:
        return self._tokens[self._position]

    def accept(self, kind: str) -> bool:
        found = self.next.kind == kind
        if found:
            self._position += 1
        return found

    def expect(self, kind: str, message: str) -> None:
        if self.accept(kind):
            return
        if self.next.kind in ("name", "number", "string"):
            joined = self._tokens[self._position - 1].place.through(self.next.place).text
            message = (
                "An operator is missing here. "
                f"If this is part of a column's name, put the name in backticks: `{joined[:60]}`."
            )
        raise self.next.place.error(message)

    def side(self) -> Node:
        """Parses one side of a formula, which ends at '~' or at the directive's '|'."""
        return self.expression(_PRECEDENCE["&"])

    def expression(self, loosest: int = 0) -> Node:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.next.place.error(
                f"The formula is nested more than {MAX_NESTING} deep. "
                "Compute this part as a column of the table."
            )
        start = self.next.place
        node = self._operand()
        while (rank := self.binary.get(self.next.kind, -1)) >= loosest:
            operands, operators = [node], []
            while self.binary.get(self.next.kind) == rank:
                operator = self._take().kind
                operators.append(operator)
                # Only '^' groups from the right.
                operands.append(self.expression(rank if operator == "^" else rank + 1))
            node = Chain(self._since(start), tuple(operands), tuple(operators))
        self._depth -= 1
        return node

    def _take(self) -> Token:
        self._position += 1
        return self._tokens[self._position - 1]

    def _since(self, start: Place) -> Place:
        return start.through(self._tokens[self._position - 1].place)

    def _operand(self) -> Node:
        token = self._take()
        match token.kind:
            case "number":
                return Constant(token.place, float(token.value.removesuffix("L")))
            case "string":
                return Constant(token.place, token.value)
            case ".":
                return Dot(token.place)
            case "name" if self.accept("("):
                return self._call(token.value, token.place, ")")
            case "name":
                return Name(token.place, token.value)
            case "[":
                return self._call("c", token.place, "]")
            case "(":
                inner = self.expression()
                self.expect(")", "A ')' is missing here.")
                return inner
            case "+" | "-" | "!":
                operand = self.expression(_PRECEDENCE["!" if token.kind == "!" else "sign"])
                return Unary(self._since(token.place), token.kind, operand)
            case "end":
                raise token.place.error("The formula ends too early. A name is missing here.")
        raise token.place.error(f"A name is missing before this '{token.value}'.")

    def _call(self, function: str, start: Place, closer: str) -> Call:
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while not self.accept(closer):
            keyword = None
            if self.next.kind == "name" and self._tokens[self._position + 1].kind == "=":
                if self.next.value in keywords:
                    raise self.next.place.error(f"'{self.next.value}' is given twice. Remove one.")
                keyword = self._take().value
                self._take()
            keywords.append(keyword)
            arguments.append(self.expression())
            if self.next.kind != closer:
                self.expect(",", f"A ',' or a '{closer}' is missing here.")
        return Call(self._since(start), function, tuple(arguments), tuple(keywords))


def parse_expression(text: str) -> Node:
    parser = Parser(text)
    node = parser.expression()
    parser.expect("end", "The expression should end here.")
    return node
