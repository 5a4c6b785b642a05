"""Reads the part after '|'. A method's class declares the arguments that it takes."""

from dataclasses import fields
from typing import Any

from formsel.errors import listing, suggestion
from formsel.formula.syntax import Call, Constant, Name, Node, Unary
from formsel.methods import METHODS
from formsel.methods.arguments import BadArgument
from formsel.methods.base import Method


def read_directive(node: Node) -> Method:
    if isinstance(node, Name):
        node = Call(node.place, node.name, (), ())
    if not isinstance(node, Call):
        raise node.place.error("A method must follow '|', such as backward(stay=0.05).")
    known = {name: each for each in METHODS for name in (each.name, *each.aliases)}
    if node.function not in known:
        hint = suggestion(node.function, known, "methods")
        raise node.place.error(f"'{node.function}' is not a method. {hint}")
    method, given = known[node.function], {}
    readers = {each.name: each.metadata["read"] for each in fields(method) if each.metadata}
    for name, value in _arguments(node, method).items():
        try:
            given[name] = readers[name](name, _literal(name, value))
        except BadArgument as error:
            raise value.place.error(str(error)) from None
    try:
        return method.of(**given)
    except BadArgument as error:
        raise node.place.error(str(error)) from None


def _arguments(call: Call, method: type[Method]) -> dict[str, Node]:
    free = [name for name in method.arguments if name not in call.keywords]
    arguments = {}
    for keyword, node in zip(call.keywords, call.arguments, strict=True):
        if keyword is None and not free:
            raise node.place.error(f"{method.name}() takes only {listing(method.arguments, 10)}.")
        if keyword is not None and keyword not in method.arguments:
            hint = suggestion(keyword, method.arguments, "arguments")
            raise node.place.error(f"{method.name}() has no argument '{keyword}'. {hint}")
        name = keyword or free.pop(0)
        if not (isinstance(node, Name) and node.name in ("None", "NULL", "null")):
            arguments[name] = node
    return arguments


def _literal(name: str, node: Node) -> Any:
    match node:
        case Constant():
            return node.value
        case Unary(operator="-", operand=Constant(value=float(number))):
            return -number
        case Call(function="c"):
            return tuple(_literal(name, item) for item in node.arguments)
        case Name():
            raise node.place.error(
                f'{name}= takes plain values. Put text in quotes: "{node.name}".'
            )
    raise node.place.error(f"{name}= takes a plain number or quoted text, not an expression.")
