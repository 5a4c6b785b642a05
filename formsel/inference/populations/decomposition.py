"""Splits the change in a mean into mix and rate (Kitagawa 1955; Oaxaca 1973; Blinder 1973).

Mix is what the change in the rows would have done under an unchanged relation, averaged over the
old relation and the new. The variables' parts are added on the scale of the link, and are then
brought to the outcome's units in proportion (Yun 2004).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from formsel.inference.populations.distribution import Distribution, slice_means
from formsel.inference.populations.population import Population
from formsel.results.labels import POOLED_LEVEL
from formsel.support.arrays import Floats

_TINY = 1e-12
_RARE = 0.02  # a level with a smaller share is too noisy to measure the others from


class _Scale(NamedTuple):
    link: Callable[[Any], Any]
    inverse: Callable[[Any], Any]

    def slope(self, mean: float, shift: float) -> float:
        """Gives how far the mean moves for each unit of this shift on the link's scale."""
        start, shift = self.link(mean), shift if abs(shift) > 1e-7 else 1e-7
        if self.link is np.asarray:
            return 1.0
        return float((self.inverse(start + shift) - self.inverse(start)) / shift)


_SCALES = {
    "identity": _Scale(np.asarray, np.asarray),
    "log": _Scale(lambda x: np.log(np.maximum(x, 1e-300)), lambda x: np.exp(np.minimum(x, 700))),
    "logit": _Scale(lambda x: special.logit(np.clip(x, _TINY, 1 - _TINY)), special.expit),
}


class Split(NamedTuple):
    """Each variable's parts, in the outcome's units. The rest of the rate is common to all rows."""

    mix: dict[str, float]
    rate: dict[str, float]


def decompose(old: Population, new: Population, changed: set[str]) -> Split:
    """Only the variables whose relation has `changed` by more than chance get a part of rate."""
    old, new = old.led_as(new), new.led_as(new)
    names = [name for name in {**new.relations, **old.relations} if _is_shared(name, old, new)]
    mix = dict.fromkeys(names, 0.0)
    for own, other, sign in ((old, new, 1), (new, old, -1)):
        scale = _SCALES[own.scale]
        shifts = {name: _shift(name, own, other) for name in names}
        slope = scale.slope(own.mean.value, sum(shifts.values()))
        for name, shift in shifts.items():
            mix[name] += sign * slope * shift / 2
    total = new.mean.value - old.mean.value - sum(mix.values())
    rate = {name: _own_rate(name, old, new, total) for name in names if name in changed}
    claimed = sum(rate.values())
    if abs(claimed) > abs(total) and claimed * total > 0:  # each could account for it alone
        rate = {name: part * total / claimed for name, part in rate.items()}
    return Split(mix, rate)


def average_at(population: Population, name: str, value: str | float) -> float | None:
    """Gives the average prediction with every row at this value, if the model has one there."""
    relation = population.relations.get(name)
    if relation is None or isinstance(value, str):
        return None if relation is None else relation.levels.get(str(value))
    return float(_curve(population, name, np.array([value]))[0]) if relation.values else None


def _is_shared(name: str, old: Population, new: Population) -> bool:
    """A date that has simply moved on is the period itself, and no change in who the rows are."""
    first, second = old.distributions.get(name), new.distributions.get(name)
    if first is None or second is None or bool(first.means) != bool(second.means):
        return False
    if not first.means:
        return bool(first.levels.keys() & second.levels.keys())
    if not (first.is_date or (first.holds_years and second.holds_years)):
        return True
    return first.means[0] <= second.means[-1] and second.means[0] <= first.means[-1]


def _shift(name: str, own: Population, other: Population) -> float:
    """Gives how far one model's mean moves when the variable is spread as in the other's rows."""
    if name not in own.relations:
        return 0.0
    scale, means = _SCALES[own.scale], []
    for spread in (own.distributions[name], other.distributions[name]):
        scores = scale.link(_predictions(name, own, other, spread))
        if spread.means:
            scores[len(spread.levels) :] += _company(own, name, spread.points()[1])
        means.append(scale.link(np.average(scale.inverse(scores), weights=_shares(spread))))
    return float(means[1] - means[0])


def _company(population: Population, name: str, shares: Floats) -> Floats:
    """Gives what the other variables add in each slice of the rows, from its lowest value up.

    A row keeps its rank and its other values when the number moves. Beyond a straight link, it
    matters whether the rows that move most are those whose other values are high.
    """
    spread, actual = population.distributions[name], population.relations[name].in_groups
    if population.scale == "identity" or not actual:
        return np.zeros(len(shares))
    link = _SCALES[population.scale].link
    alone = _curve(population, name, spread.points()[0]).reshape(len(actual), -1).mean(axis=1)
    return slice_means(np.array(spread.shares), link(np.array(actual)) - link(alone), shares)


def _shares(spread: Distribution) -> Floats:
    return np.append(list(spread.levels.values()), spread.points()[1] if spread.means else [])


def _predictions(name: str, own: Population, other: Population, spread: Distribution) -> Floats:
    """Gives one model's average prediction at each level and value of a distribution."""
    if name not in own.relations:
        return np.full(len(_shares(spread)), own.mean.value)
    scale, usual = _SCALES[own.scale], _usual(own, name)
    levels = dict(own.relations[name].levels)
    if name in other.relations:  # a level that only the other model knows keeps its gap there
        theirs = other.relations[name].levels
        shares = own.distributions[name].levels
        shared = [label for label in levels if label in theirs]
        apart = scale.link(usual) - scale.link(_usual(other, name))
        if shared and not spread.means:
            gaps = [scale.link(levels[label]) - scale.link(theirs[label]) for label in shared]
            apart = np.average(gaps, weights=[shares[label] for label in shared])
        levels = {
            k: float(scale.inverse(scale.link(v) + apart)) for k, v in theirs.items()
        } | levels
    found = np.array([levels.get(label, usual) for label in spread.levels])
    return np.append(found, _curve(own, name, spread.points()[0])) if spread.means else found


def _usual(population: Population, name: str) -> float:
    """Gives the average prediction over the values that the model knows."""
    spread, levels = population.distributions[name], population.relations[name].levels
    if spread.means:
        values, shares = spread.points()
        return float(np.average(_curve(population, name, values), weights=shares))
    if not levels:
        return population.mean.value
    return float(np.average(list(levels.values()), weights=[spread.levels[x] for x in levels]))


def _curve(population: Population, name: str, values: Floats) -> Floats:
    relation, scale = population.relations[name], _SCALES[population.scale]
    if not relation.values:
        return np.full(len(values), population.mean.value)
    return np.asarray(
        scale.inverse(np.interp(values, relation.values, scale.link(relation.averages)))
    )


def _own_rate(name: str, old: Population, new: Population, total: float) -> float:
    """Gives the rate beyond that of the variable's least changed value, which all rows share.

    Unlike the usual detailed split, this depends on no reference level and on no origin of a
    number (Oaxaca and Ransom 1999).
    """
    scale = _SCALES[new.scale if new.scale == old.scale else "identity"]
    middle = (old.mean.value + new.mean.value) / 2
    whole = float(scale.link(middle + total / 2) - scale.link(middle - total / 2))
    parts = []
    for spread in (old.distributions[name], new.distributions[name]):
        spread = replace(spread, deviations=[0.0] * len(spread.means))
        shares = _shares(spread)
        before, after = (_predictions(name, *pair, spread) for pair in ((old, new), (new, old)))
        on_average = scale.link(after @ shares) - scale.link(before @ shares)
        beyond = on_average - (scale.link(after) - scale.link(before))
        is_rare = [share < _RARE or x == POOLED_LEVEL for x, share in spread.levels.items()]
        beyond = np.delete(beyond, np.flatnonzero(is_rare))
        parts.append(beyond[np.abs(whole - beyond).argmin()] if len(beyond) else 0.0)
    return float(np.mean(parts)) * (total / whole if whole else scale.slope(middle, 0))
