"""Tells each variable of a choice by the class that it moves most, and lists the others."""

from collections.abc import Iterable, Mapping

import numpy as np

from formsel.errors import DataError
from formsel.families.multinomial import Multinomial
from formsel.inference.contrasts.actuals import counted
from formsel.inference.contrasts.standardisation import MarginalStandardiser
from formsel.pipeline.run import Run
from formsel.results.effects import Contrast, Effect
from formsel.solvers.joint.estimates import JointEstimates

MOST_LISTED = 6
_ABOUT_AS_MUCH = 0.8


def most_moved(
    run: Run, standardiser: MarginalStandardiser, names: Iterable[str]
) -> dict[str, int]:
    """Leaves out the variables that are told by the class which the run itself shows."""
    family, estimates, found = run.model.family, run.model.estimates, {}
    if not isinstance(family, Multinomial) or run.study.options.event is not None:
        return {}
    assert isinstance(estimates, JointEstimates)
    matrix, shares = standardiser.matrix, standardiser.shares
    chances = family.probabilities(estimates.predictors(matrix), estimates.rest)
    for name in (each for each in names if each != run.study.focus):
        terms = standardiser.terms_with(name, *standardiser.followers(name))
        held = np.where(np.isin(run.model.spec.owners, terms), estimates.centres, matrix)
        moves = chances - family.probabilities(estimates.predictors(held), estimates.rest)
        sizes = np.sqrt(shares @ (moves - shares @ moves) ** 2)
        if sizes[family.shown] < _ABOUT_AS_MUCH * sizes.max():
            found[name] = int(sizes.argmax())
    return found


def listed(family: Multinomial, always: Iterable[int]) -> list[int]:
    largest = np.argsort(-np.array(family.shares), kind="stable").tolist()
    return sorted(list(dict.fromkeys([*always, *largest]))[:MOST_LISTED])


def by_class(
    effect: Effect, standardisers: Mapping[str, MarginalStandardiser]
) -> tuple[tuple[str, Contrast], ...]:
    """Gives the effect's main comparison under each of these classes."""
    if (main := effect.main) is None or effect.is_sparse:
        return ()
    name, found = effect.variable.name, []
    cells = [((name, each.band),) for each in main.actual or ()]
    for label, each in standardisers.items():
        try:
            (gap,) = each.differences(name, main.start, np.array([main.end]), jointly=True)
        except DataError:
            continue
        groups = counted(each.run, cells) if cells else {}
        actual = (groups[cells[0]], groups[cells[1]]) if cells else None
        found.append((label, Contrast(main.start, main.end, gap, actual)))
    return tuple(found)
