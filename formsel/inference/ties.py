"""Models one move or one swap away that score about as well as the chosen one."""

from dataclasses import dataclass

import numpy as np

from formsel.pipeline.run import Run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.search.fit import Fit
from formsel.search.scores import Score

CLOSE = 2.0
"""Of AIC or BIC: the usual limit for "no real difference"."""
_MOST = 10


@dataclass(frozen=True)
class Tie:
    removed: int | None
    added: int | None
    behind: float


def score_name(run: Run) -> str:
    if isinstance(run.search, ShapeSearch):
        return "bic"
    return "bic" if run.search.score.name in ("bic", "ebic") else "aic"


def near_ties(run: Run) -> list[Tie]:
    if not run.study.method.selects:
        return []
    space, fit = run.study.space, run.local
    score = Score.of(score_name(run), fit)
    here = score.of_fit(fit)
    ties: list[Tie] = []

    def add_entrants(base: Fit, removed: int | None) -> None:
        entrants = np.setdiff1d(space.entrants(base.terms), np.flatnonzero(run.kept))
        neighbours = base.add1_drop1(entrants)
        behind = np.where(neighbours.rank > base.rank, score(*neighbours, 0) - here, np.inf)
        # One more column can never lose by more than AIC's 2, so that alone is no tie.
        limit = CLOSE / 2 if removed is None else CLOSE
        ties.extend(
            Tie(removed, int(entrants[at]), float(behind[at]))
            for at in np.flatnonzero(behind < limit)
        )

    # The bars of auto() are no score's, so there only a swap of unpenalised terms can be judged.
    is_scored = not isinstance(run.search, ShapeSearch)
    if is_scored:
        add_entrants(fit, None)
    for term in np.setdiff1d(space.leavers(fit.terms), run.training.spec.penalised_terms).tolist():
        smaller = fit.toggle(term)
        if is_scored and (behind := score.of_fit(smaller) - here) < CLOSE:
            ties.append(Tie(term, None, behind))
        add_entrants(smaller, term)
    return sorted(ties, key=lambda tie: tie.behind)[:_MOST]
