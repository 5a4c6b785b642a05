"""Chooses the family under which `auto()` searches, so that no prediction is impossible.

An amount stays linear unless a first round of the search shows that this does not suit it.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from formsel.families import family_named
from formsel.families.base import Family, Responses, Unbounded
from formsel.families.joint import JointFamily
from formsel.formula.syntax import Call, Name
from formsel.methods.auto.classes import searched
from formsel.methods.auto.search import Found, ShapeFinder
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.shaping.ceilings import ceiling_of
from formsel.pipeline.shaping.offer import Offer
from formsel.support.arrays import Floats

_FEWEST_ROWS = 20
_CLEAR_OF_BOUND = 4.5  # standard deviations between the mean and a bound
_NEAR = 0.05  # of the way from a bound to the mean
_HIGHEST_LEAST_COUNT = 10
_GROUPS = 8
_DOUBT = 0.05  # the share by which products may fit worse than sums
_FAR_WORSE = 1.25  # times the squared error of sums
_GAMMA = 1.8  # the least variance power for it


def with_best_family(searches: "Searches") -> tuple[Found, Outcome]:
    """Also settles the parameters that a family's models share, at the means that are found."""
    study = searches.offer.study
    family = usual = study.outcome.family
    if isinstance(family, JointFamily) and family.equations > 1:
        offer = searches.offer
        return searched(offer.target, offer.candidates, offer.bars), study.outcome
    if study.may_choose_family and isinstance(study.response, Name) and family.is_least_squares:
        family = _suited(searches) or family
    family = family.calibrated(searches.first_fit)
    finder = searches[family]
    found, is_chosen = finder.finished(), family != usual
    if usual.is_least_squares and isinstance(family, Unbounded) and not study.expansion.offsets:
        family = replace(family, ceiling=ceiling_of(finder.target, family.mean(finder.fitted())))
    is_stated = study.outcome.is_stated or is_chosen
    return found, replace(study.outcome, family=family, is_stated=is_stated)


@dataclass(eq=False)
class Searches:
    """A search under each family that is tried."""

    offer: Offer
    _started: dict[Family, ShapeFinder] = field(default_factory=dict)

    def __getitem__(self, family: Family) -> ShapeFinder:
        if family.is_least_squares:  # a floor changes nothing in the search
            family = self.offer.study.outcome.family
        if family not in self._started:
            target = replace(self.offer.target, family=family)
            self._started[family] = ShapeFinder(target, self.offer.candidates, self.offer.bars)
        return self._started[family]

    def means(self, family: Family) -> Floats:
        return family.mean(self[family].after_one_round().fitted())

    def first_fit(self, trial: Family) -> tuple[Responses, Floats]:
        return self.offer.target.responses, self.means(_named("quasipoisson"))


def _named(name: str, **parameters: Any) -> Family:
    kind = family_named(name)
    return kind(kind.links[0], **parameters)


def _suited(searches: Searches) -> Family | None:
    """Gives None where the linear model suits."""
    study, target = searches.offer.study, searches.offer.target
    y, weights, extent = target.y, target.weights, study.outcome.extent
    if extent is None or extent.low < 0:
        return None
    offsets = [each.node for each in study.expansion.offsets]
    if offsets and target.has_intercept and all(map(_is_exposure, offsets)):
        return _on_log_scale(searches)
    if offsets or not target.has_intercept:  # the formula has fixed the scale
        return _floored(searches.means(study.outcome.family))
    mean = float(np.average(y, weights=weights))
    reach = _CLEAR_OF_BOUND * math.sqrt(np.average((y - mean) ** 2, weights=weights))
    is_percent = 90 <= extent.high <= 100 and np.average(y > 70, weights=weights) > _NEAR
    ceiling = 1.0 if extent.high <= 1 else 100.0 if is_percent else math.inf
    if mean > reach and ceiling - mean > reach:
        return None
    linear = searches.means(study.outcome.family)
    nears_ceiling = linear.max() > ceiling - _NEAR * (ceiling - mean)
    nears_zero, is_few = linear.min() < _NEAR * mean, target.repeats.sum() < _FEWEST_ROWS
    if nears_ceiling or (ceiling == 1 and (nears_zero or not is_few)):
        shares = _named("quasibinomial", ceiling=ceiling)
        is_sound = _fits_about_as_well(searches, shares)
        return shares if is_sound else _named("gaussian", floor=0.0, ceiling=ceiling)
    may_multiply = mean <= reach and not is_few and _is_multiplicative(searches, linear)
    if may_multiply and _fits_about_as_well(searches, _named("quasipoisson")):
        return _on_log_scale(searches)
    return _floored(linear)


def _floored(linear: Floats) -> Family | None:
    """Sums suit the rows, but a row a little beyond them must not be predicted below zero."""
    return _named("gaussian", floor=0.0) if linear.min() < np.ptp(linear) / 4 else None


def _fits_about_as_well(searches: Searches, family: Family) -> bool:
    """An outcome that is plainly a sum stays one, whatever its noise is like."""
    target = searches.offer.target
    own, sums = (np.abs(target.y - searches.means(each)) for each in (family, target.family))
    is_far_worse = target.weights @ own**2 > _FAR_WORSE * target.weights @ sums**2
    return not (is_far_worse and target.weights @ own > target.weights @ sums)


def _is_exposure(offset: Any) -> bool:
    inner = offset.arguments[0] if offset.arguments else None
    return isinstance(inner, Call) and inner.function == "log"


def _is_multiplicative(searches: Searches, linear: Floats) -> bool:
    """Products get the benefit of the doubt if the noise is that of a count or a cost."""
    target, outcome = searches.offer.target, searches.offer.study.outcome
    y, repeats, rows = target.y, target.repeats, float(target.repeats.sum())
    errors, mean = (y - linear) * np.sqrt(target.weights / repeats), np.average(y, weights=repeats)
    skew, power = _skew(errors, repeats), _variance_power(searches, linear)
    is_count = _may_be_count(outcome) and repeats @ errors**2 / rows > 0.7 * mean
    is_noisier_above = (
        skew > max(0.8, 3 * math.sqrt(6 / rows))
        or power.estimate > max(0.5, 2.5 * power.error)
        or (is_count and skew > 0.3 / math.sqrt(mean))
    )
    if _skew(y - mean, repeats) > 1 and (is_count or repeats @ (linear < 0) > 0.01 * rows):
        return True
    if not is_noisier_above and linear.min() > _NEAR * mean:
        return False
    sums, products = (_misfit(searches, each) for each in (outcome.family, _named("quasipoisson")))
    return products - sums < (10 + _DOUBT * rows if is_noisier_above else 0)


def _skew(centred: Floats, repeats: Floats) -> float:
    squares = float(np.average(centred**2, weights=repeats))
    return float(np.average(centred**3, weights=repeats) / max(squares, 1e-200) ** 1.5)


def _misfit(searches: Searches, family: Family) -> float:
    """Gives a normal pseudo-likelihood score at the best variance power (Carroll 1982)."""
    target, means = searches.offer.target, searches.means(family)
    rows, squares = target.repeats.sum(), target.weights * (target.y - means.clip(0)) ** 2
    levels = np.maximum(means / np.average(target.y, weights=target.repeats), _NEAR)
    scores = [
        rows * math.log(max(float(squares @ np.power(levels, -power)), 1e-300))
        + power * target.repeats @ np.log(levels)
        for power in (0.0, 1.0, 2.0)
    ]
    return float(min(scores) + 3 * searches[family].df)


def _may_be_count(outcome: Outcome) -> bool:
    assert outcome.extent is not None
    return outcome.is_whole and outcome.extent.low <= _HIGHEST_LEAST_COUNT


def _on_log_scale(searches: Searches) -> Family:
    target, outcome = searches.offer.target, searches.offer.study.outcome
    assert outcome.extent is not None
    quasi, low = _named("quasipoisson"), outcome.extent.low
    means = searches.means(quasi)
    power = _variance_power(searches, means)
    if _may_be_count(outcome):
        df = max(target.repeats.sum() - searches[quasi].df, 1)
        dispersion = float(target.weights @ ((target.y - means) ** 2 / means)) / df
        is_poisson = abs(math.log(max(dispersion, 1e-300))) < max(0.15, 3 * math.sqrt(2 / df))
        # The negative binomial discounts the largest counts, and so predicts totals badly.
        return _named("poisson") if is_poisson else quasi
    if low > 0 and power.estimate + 2 * power.error > _GAMMA:
        return _named("gamma")
    weight = 1 / (1 + (power.error / 0.3) ** 2)
    shrunk = 1.5 + weight * (power.estimate - 1.5)
    return _named("tweedie", power=round(min(max(shrunk, 1.1), 1.9), 1))


class _Power(NamedTuple):
    estimate: float
    error: float


def _variance_power(searches: Searches, means: Floats) -> _Power:
    """Regresses the log of the noise on the log of the mean, in groups of rows (Taylor 1961)."""
    target = searches.offer.target
    order = np.argsort(means, kind="stable")
    reached = np.cumsum(target.repeats[order])
    groups = np.empty(len(order), dtype=np.intp)
    groups[order] = (_GROUPS * (reached - target.repeats[order] / 2) / reached[-1]).astype(np.intp)
    squares = target.weights * (target.y - means) ** 2
    sizes, noise, fourth, level = (
        np.bincount(groups, each, _GROUPS)
        for each in (target.repeats, squares, squares**2 / target.repeats, target.repeats * means)
    )
    is_usable = (noise > 0) & (level > 0)
    x, z = (np.log(each[is_usable] / sizes[is_usable]) for each in (level, noise))
    if len(x) < 3 or np.ptp(x) < 1e-3:
        return _Power(0.0, 1e3)
    x -= x.mean()
    variances = fourth[is_usable] / noise[is_usable] ** 2
    return _Power(float(x @ z / (x @ x)), float(np.sqrt(x**2 @ variances) / (x @ x)))
