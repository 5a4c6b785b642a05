"""Turns the options, or a call such as `gamma(price)`, into a family."""

from dataclasses import fields, replace
from functools import cache
from typing import Any

from formsel.errors import OptionError, listing
from formsel.families import NAMES, default_family, family_named
from formsel.families.base import Family
from formsel.formula.syntax import Call, Constant, Node
from formsel.options.analysis import Options


def without_family(response: Node, options: Options) -> tuple[Node, Options]:
    """Turns `gamma(price)` into `price` and the option. An option that is given wins."""
    families = set(NAMES) - set(options.functions)
    if not isinstance(response, Call) or response.function not in families:
        return response, options
    given: dict[str, Any] = {}
    for keyword, node in list(zip(response.keywords, response.arguments, strict=True))[1:]:
        if keyword not in _parameter_names() or not isinstance(node, Constant):
            raise node.place.error("Only a number such as power=1.5 may follow the response.")
        given[keyword] = node.value
    if response.keywords[:1] != (None,):
        raise response.place.error(f"The response comes first, as in {response.function}(y).")
    if options.family in ("auto", response.function):
        stated = Options.of({name: given[name] for name in given if hasattr(options, name)})
        parameters = given_parameters(stated) | given_parameters(options)
        options = replace(options, family=response.function, **parameters)
    return response.arguments[0], options


def kind_of_family(options: Options, has_two_classes: bool) -> type[Family]:
    return (
        default_family(has_two_classes)
        if options.family == "auto"
        else family_named(options.family)
    )


def configured(kind: type[Family], options: Options, has_classes: bool) -> Family:
    if options.event is not None and not has_classes:
        raise OptionError(
            "event= applies to a yes/no model of a response with two values. Remove it."
        )
    family = kind(options.link or kind.links[0])
    if family.link not in kind.links:
        raise OptionError(
            f'link="{options.link}" does not suit family="{family.name}". '
            f"It takes {listing(kind.links)}."
        )
    given = given_parameters(options)
    if unsuited := given.keys() - {each.name for each in fields(family)}:
        raise OptionError(f'{min(unsuited)}= does not apply to family="{family.name}". Remove it.')
    return replace(family, **given)


def given_parameters(options: Options) -> dict[str, Any]:
    """Gives the options that set a parameter of some family."""
    values = {name: getattr(options, name, None) for name in _parameter_names()}
    return {name: value for name, value in values.items() if value is not None}


@cache
def _parameter_names() -> set[str]:
    of_families = {each.name for name in NAMES for each in fields(family_named(name))}
    return of_families & {each.name for each in fields(Options)} - {"link"}
