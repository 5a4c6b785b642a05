"""Runs `auto()` on a study, and gives the study of the terms that it chose."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from formsel.data.naming import names_a_unit
from formsel.design.learning import TooManyLevelsError
from formsel.design.terms import Expansion
from formsel.errors import DataError
from formsel.methods.all_in import AllIn
from formsel.methods.auto.candidates import Factor, Number
from formsel.methods.auto.search import Found
from formsel.methods.auto.shapes import Key
from formsel.pipeline.dependence import with_dependence
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.shaping.families import Searches, with_best_family
from formsel.pipeline.shaping.offer import Offer
from formsel.pipeline.shaping.terms import terms_of
from formsel.pipeline.study import Study
from formsel.search.space import Space
from formsel.support.arrays import Mask


@dataclass(frozen=True, eq=False)
class ShapeSearch:
    """What one run of `auto()` found."""

    origin: Study
    """The study as it was typed, with its family settled. Reruns start from it."""
    keys: list[Key]
    """Those of the shaped study's terms."""
    found: Found
    labels: list[str]
    """That of the term of each change."""
    numbers: frozenset[str]
    """The numeric columns whose shapes it was free to choose."""
    rows: int
    """How many it searched on."""
    offered: list[str]
    """The label of each candidate, to which the keys refer."""
    has_chosen_family: bool
    """Whether it found that the usual family does not suit the response."""

    ranking = None
    path = None
    is_cross_validated = False

    def labels_of(self, key: Key) -> tuple[str, ...]:
        return tuple(self.offered[at] for at in key)

    @property
    def thresholds(self) -> dict[int, float]:
        return {self.keys.index(key): share for key, share in self.found.thresholds.items()}


class Shaped(NamedTuple):
    study: Study
    chosen: Mask
    search: ShapeSearch


def shaped(study: Study) -> Shaped:
    searches = Searches(_offer(study))
    if study.dependence is None:
        study = _with_dependence(searches)
        is_same = (study.cluster, study.serial) == (searches.offer.study.cluster, None)
        searches = (
            replace(searches, offer=replace(searches.offer, study=study))
            if is_same
            else Searches(_offer(study))
        )
    offer, (found, outcome) = searches.offer, with_best_family(searches)
    options = replace(study.options, family=outcome.family.name)
    study, terms = replace(study, outcome=outcome, options=options), terms_of(offer, found.choices)
    position = {key: at for at, key in enumerate(terms)}
    margins = [[position[each] for each in offer.bars.margins(key)] for key in terms]
    space = Space.of(margins, map(position.__getitem__, offer.bars.forced), study.method.max_terms)
    expansion = Expansion(tuple(terms.values()), study.expansion.intercept, study.expansion.offsets)
    search = ShapeSearch(
        study,
        list(terms),
        found,
        [":".join(offer.terms[at].label for at in each.key) for each in found.changes],
        frozenset(
            term.variables[0]
            for term, candidate in zip(offer.terms, offer.candidates, strict=False)
            if isinstance(candidate, Number)
        ),
        len(offer.table),
        [term.label for term in offer.terms],
        outcome.is_stated and offer.study.may_choose_family,
    )
    chosen = np.array([key in found.choices for key in terms], dtype=bool)
    return Shaped(replace(study, expansion=expansion, space=space), chosen, search)


def _offer(study: Study) -> Offer:
    try:
        return Offer.of(study)
    except DataError:  # the draw cannot name its rows, so the chunks are made to tell the fault
        with suppress(TooManyLevelsError):
            Preprocessor.learn(study.by(AllIn())).batches(study.rows.chunks).gather(len)
        raise


def _with_dependence(searches: Searches) -> Study:
    """A factor that the search took in leaves no trace in the residuals, so its name decides."""
    offer = searches.offer
    lines = searches[offer.study.outcome.family]
    kept = (
        offer.terms[at]
        for at, *_ in lines.line_keys
        if at < len(offer.terms) and isinstance(offer.candidates[at], Factor)
    )
    known = [term.label for term in kept if names_a_unit(term.label)]
    residuals = None if lines.is_exact else lines.line_residuals
    return with_dependence(offer.study, offer.sample.table, offer.target.y, residuals, known)
