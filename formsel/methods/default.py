"""The method when there is no directive: bidirectional selection, and then joint entries.

An interaction may enter together with margins that are too weak to enter alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from formsel.methods.base import FoldMaker, Search
from formsel.methods.bidirectional import Bidirectional
from formsel.search.fit import Fit, LinearAlgebra
from formsel.search.rules import ByScore
from formsel.search.space import Space
from formsel.search.stepwise import Move, stepwise
from formsel.support.arrays import Mask
from formsel.support.linalg import projection

_MOST_REFITTED = 10


@dataclass(frozen=True, kw_only=True)
class Default(Bidirectional):
    is_default = True

    def run(self, empty: Fit, space: Space, folds: FoldMaker = list) -> Search:
        found = super().run(empty, space, folds)
        end, later = _with_joint_entries(found.end, space, ByScore(found.score))
        return replace(found, end=end, moves=found.moves + later)


def _with_joint_entries(fit: Fit, space: Space, rule: ByScore) -> tuple[Fit, list[Move]]:
    """Goes on from where a bidirectional search stopped, for as long as the score improves."""
    moves: list[Move] = []
    while (better := _best_joint_entry(fit, space, rule)) is not None:
        for term in np.flatnonzero(better & ~fit.terms).tolist():  # margins come first
            fit = fit.toggle(term)
            moves.append(Move(term, True, fit.deviance, fit.rank, None, None))
        fit, later = stepwise(fit, space, rule, enters=True, removes=True)
        moves.extend(later)
    return fit, moves


def _best_joint_entry(fit: Fit, space: Space, rule: ByScore) -> Mask | None:
    models = [space.including(fit.terms, term) for term in space.blocked(fit.terms)]
    if len(models) > _MOST_REFITTED:
        models = _likeliest(fit, models, rule)
    here = rule.score.of_fit(fit)
    scores = [rule.score.of_fit(fit.with_terms(terms)) for terms in models]
    if not models or not min(scores) < here - 1e-9 * abs(here):
        return None
    return models[int(np.argmin(scores))]


def _likeliest(fit: Fit, models: list[Mask], rule: ByScore) -> list[Mask]:
    """Ranks the larger models by their score statistics, which are exact for least squares."""
    local = fit.quadratic(np.any(models, axis=0))
    if not isinstance(local, LinearAlgebra):
        return models
    changes = []
    for terms in models:
        columns, _, tolerance = local.remainders(terms & ~fit.terms)
        changes.append(projection(columns, tolerance, local.residual))
    gains, df = np.array(changes).T
    if fit.likelihood.estimates_dispersion:
        gains *= fit.deviance / local.deviance
    deviances = np.maximum(fit.deviance - gains, 1e-9 * fit.deviance)
    scores = rule.score(deviances, fit.rank + df, np.sum(models, axis=1))
    return [models[at] for at in np.sort(np.argsort(scores, kind="stable")[:_MOST_REFITTED])]
