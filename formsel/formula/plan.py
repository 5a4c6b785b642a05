"""A parsed formula: the response, the candidate terms and the method."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from formsel.errors import FormulaError
from formsel.formula.directive import read_directive
from formsel.formula.parser import Parser
from formsel.formula.syntax import Node
from formsel.methods import DEFAULT
from formsel.methods.base import Method

CONSTANTS: Mapping[str, float | bool] = {
    **dict.fromkeys(("TRUE", "True", "T"), True),
    **dict.fromkeys(("FALSE", "False", "F"), False),
    "Inf": math.inf,
    "pi": math.pi,
}
"""Names that have a value unless a column takes them."""


@dataclass(frozen=True)
class Plan:
    text: str
    response: Node
    predictors: Node
    method: Method
    has_directive: bool


def parse(text: object) -> Plan:
    if not isinstance(text, str):
        raise FormulaError(
            f"The formula must be text such as 'y ~ . | backward()', not {type(text).__name__}. "
            "It comes first: select(formula, data)."
        )
    parser = Parser(text)
    if parser.next.kind in ("~", "end"):
        raise parser.next.place.error("The response is missing. Write it first: 'sales ~ .'.")
    response = parser.side()
    parser.expect("~", "A '~' must follow the response, as in 'sales ~ price + region'.")
    predictors = parser.side()
    has_directive = parser.accept("|")
    method = read_directive(parser.side()) if has_directive else DEFAULT
    parser.expect("end", f"This '{parser.next.value}' is out of place. Remove it.")
    return Plan(text, response, predictors, method, has_directive)
