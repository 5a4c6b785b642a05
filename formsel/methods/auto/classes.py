"""Finds the shapes for a choice, from logistic searches between pairs of its classes.

The odds between two classes follow the same model among their rows alone (Begg and Gray 1984). A
term moves for all classes, so what one search takes in is held in those that follow.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from formsel.errors import FitError
from formsel.methods.auto.bars import Bars
from formsel.methods.auto.candidates import Candidate
from formsel.methods.auto.joint import JointTarget
from formsel.methods.auto.responses import Target
from formsel.methods.auto.search import Change, Found, ShapeFinder
from formsel.methods.auto.shapes import Choice, Curve, Key, Line, Step
from formsel.support.arrays import Floats

_FEWEST_CASES = 5
_RICHNESS = {Line: 1, Step: 2, Curve: 3}


def searched(target: Target, candidates: Sequence[Candidate], bars: Bars) -> Found:
    if not isinstance(target, JointTarget) or target.family.equations == 1:
        return ShapeFinder(target, candidates, bars).finished()
    pairs = _pairs(1.0 * np.bincount(target.detail[:, 0].astype(np.intp), target.independent))
    bars = replace(bars, candidates=bars.candidates * len(pairs))
    offers: dict[Key, list[tuple[float, Choice]]] = {}
    changes, fits = list[Change](), []
    for pair in pairs:
        own, rows = target.between(*pair)
        finder = _PairFinder(
            own,
            [x.repeated(rows) for x in candidates],
            replace(bars, forced=bars.forced | {*offers}),
        )
        found = finder.finished()
        changes += [each for each in found.changes if each.key not in offers]
        for key, choice in found.choices.items():
            offers.setdefault(key, []).append((finder.share(key, bars), choice))
        fits.append((own.repeats.sum(), found.r2, found.surprise))
    sizes, r2, surprises = np.array(fits).T
    free = (key for key in offers if not bars.holds(key, offers))
    thresholds = {key: share for key in free if (share := min(x for x, _ in offers[key]))}
    choices = {key: _merged(each) for key, each in offers.items()}
    return Found(choices, changes, thresholds, float(sizes @ r2 / sizes.sum()), surprises.max())


class _PairFinder(ShapeFinder):
    def share(self, key: Key, bars: Bars) -> float:
        """Gives the share of its size at which a block would just have entered by itself."""
        if key not in self.posterior.blocks:
            return 0.0
        held, self.bars = self.bars, bars
        share, self.bars = self._contest(key).threshold(self._bar(key)), held
        return share


def _pairs(sizes: Floats) -> list[tuple[int, int]]:
    """Sets each class against the largest, and against the next in size."""
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    if not order[1:]:
        raise FitError("The response does not vary in these rows, so there is nothing to fit.")
    first, *rest = [each for at, each in enumerate(order) if at < 2 or sizes[each] >= _FEWEST_CASES]
    return [*((first, each) for each in rest), *pairwise(rest)]


def _merged(offers: list[tuple[float, Choice]]) -> Choice:
    """Gives a shape that can hold all those which were clear in their own searches."""
    offers = sorted(offers, key=lambda each: each[0])
    clear = [choice for share, choice in offers if share < 1] or [offers[0][1]]
    best = max(clear, key=lambda each: _RICHNESS.get(type(each.shape), 0))
    shape, shapes = best.shape, [each.shape for each in clear]
    if isinstance(shape, Curve) and clear[1:]:
        shape = replace(shape, flat=())
    if isinstance(shape, Step):
        cuts = sorted({cut for each in shapes if isinstance(each, Step) for cut in each.cuts})
        shape = Step(tuple(cuts), any(not isinstance(x, Step) or x.has_slope for x in shapes))
    return Choice(shape, min(each.penalty for each in clear if each.shape == best.shape))
