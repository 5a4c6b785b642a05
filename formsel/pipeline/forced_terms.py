"""Finds the terms that `keep=` and `focus=` force into every model."""

from collections.abc import Sequence

from formsel.data.table import Names
from formsel.design.expansion import expand
from formsel.design.terms import Term, bind, margins
from formsel.errors import FormulaError, counted, suggestion
from formsel.formula.parser import parse_expression
from formsel.methods.base import Method
from formsel.pipeline.focus import own_terms
from formsel.search.space import Space


def search_space(terms: Sequence[Term], method: Method, names: Names, focus: str | None) -> Space:
    """Gives the models that the method may choose among."""
    keep = [index for text in method.keep for index in _find_terms(text, terms, names)]
    space = Space.of(margins(terms), keep + own_terms(terms, focus), method.max_terms)
    needed = int(space.forced.sum()) if method.selects else len(terms)
    if needed > space.max_terms:
        cause = "keep= needs, with margins," if focus is None else "focus= and any keep= need"
        cause = cause if method.selects else f"{method.name}() keeps"
        raise FormulaError(
            f"{cause} {counted(needed, 'term')}, more than max_terms={space.max_terms}. "
            "Raise max_terms, or let a selecting method drop some."
        )
    return space


def _find_terms(text: str, terms: Sequence[Term], names: Names) -> list[int]:
    """Finds terms by label, or else as a formula spells them, so that 'b:a' finds a:b."""
    labels = [term.label for term in terms]
    label = text if text in labels else names.find(text)
    if label in labels:
        return [labels.index(label)]
    position = {term.key: index for index, term in enumerate(terms)}
    try:
        wanted = expand(bind(parse_expression(text), names), ()).terms
    except FormulaError:
        wanted = ()
    if not wanted or any(term.key not in position for term in wanted):
        hint = suggestion(text, labels, "candidates")
        raise FormulaError(f"keep= names '{text}', which is not among the formula's terms. {hint}")
    return [position[term.key] for term in wanted]
