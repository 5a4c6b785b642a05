"""The column that `focus=` names: whether it can have a gap, and its terms in the model."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from formsel.data.pseudonyms import FEWEST_NAMED
from formsel.data.screen import Unusable
from formsel.design.terms import Expansion, Factor, Term
from formsel.errors import OptionError
from formsel.formula.syntax import Name, Node
from formsel.pipeline.rows import Rows
from formsel.results.variables import FEWEST_QUOTED

_FIX = "Name a column whose values set groups of rows apart, such as a sex or a region."


def own_terms(terms: Sequence[Term], focus: str | None) -> list[int]:
    """Gives the positions of the terms that are about this column and no other."""
    return [at for at, term in enumerate(terms) if term.variables == (focus,)]


def with_focus(
    expansion: Expansion,
    focus: str | None,
    predictors: Node,
    reserved: Collection[str],
    held_out: Mapping[str, Unusable],
) -> Expansion:
    """Adds the focus as a main effect, unless the formula gives it a term of its own."""
    if focus is None or own_terms(expansion.terms, focus):
        return expansion
    if focus in reserved:
        raise OptionError(
            f"focus: '{focus}' already serves as the response, an offset, the weights or the "
            f"grouping of rows. {_FIX}"
        )
    if focus in held_out:
        raise OptionError(
            f"focus: '{focus}' is held out ({held_out[focus]}), so it has no gap to measure. {_FIX}"
        )
    terms = (*expansion.terms, Term((Factor(Name(predictors.place, focus)),)))
    ordered = sorted(terms, key=lambda term: len(term.factors))
    return Expansion(tuple(ordered), expansion.intercept, expansion.offsets)


def require_groups(rows: Rows, focus: str, frequencies: str | None) -> None:
    """Refuses a focus that has no two values to compare, or whose levels are single people."""
    column = rows.drawn[focus]
    repeats = None if frequencies is None else rows.drawn[frequencies].values
    sizes = np.bincount(np.unique(column.values, return_inverse=True)[1], repeats)
    if len(sizes) < 2:
        raise OptionError(f"focus: '{focus}' has the same value in every row that is used. {_FIX}")
    has_levels = column.kind.has_levels or len(sizes) == 2
    if has_levels and sizes.min() < FEWEST_NAMED and np.sum(sizes >= FEWEST_QUOTED) < 2:
        raise OptionError(
            f"focus: '{focus}' has no two values with {FEWEST_QUOTED} rows each, so its gap would "
            f"be about single rows. {_FIX}"
        )
