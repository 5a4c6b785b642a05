"""Who is at risk at each time of an event: Cox's partial likelihood, and Kaplan and Meier's curve.

A response's `detail` holds its start, its stop, whether it ended in the event, and its stratum.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from formsel.families.base import Responses
from formsel.families.joint import Local
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

START, STOP, IS_EVENT, STRATUM = range(4)
"""The columns of `detail`."""
_ROUNDING = 1.5e-8  # of a time; as in R, closer ones are tied
_MOST_TIES, _MOST_EVENTS = 1_000, 5_000_000  # past the latter, Efron's sum becomes a quadrature


class RiskSets:
    """There is a risk set for each distinct time of an event in each stratum, in that order."""

    def __init__(self, responses: Responses) -> None:
        assert responses.detail is not None
        start, stop, is_event, strata = responses.detail.T
        self._responses, has_entries = responses, bool(np.isfinite(start).any())
        times, ranks = _ranks(np.append(stop, start) if has_entries else stop)
        origins = strata.astype(np.int64) * (len(times) + 1)
        ends = origins + ranks[: len(stop)]
        entries = origins + (ranks[len(stop) :] if has_entries else -1)
        self.weights, self.events = responses.weights, np.flatnonzero(is_event)
        keys, self.event_sets = np.unique(ends[self.events], return_inverse=True)
        self.first, self.last = (np.searchsorted(keys, x, "right") for x in (entries, ends))
        """Each row is in the sets from its first up to, but not including, its last."""
        self.strata, places = np.divmod(keys, len(times) + 1)
        self.times, self.count = times[places], len(keys)
        self.deaths = self.of_events(self.weights)
        counts = np.ones(len(stop)) if responses.counts is None else responses.counts
        self._ties = self.of_events(counts).round().clip(1).astype(np.intp)

    def of_events(self, values: Floats) -> Floats:
        return np.bincount(self.event_sets, values[self.events], self.count) * 1.0

    def at_risk(self, values: Floats) -> Floats:
        changes = np.bincount(self.last, values, self.count + 1)
        if self._has_entries:
            changes -= np.bincount(self.first, values, self.count + 1)
        return np.asarray(changes[:0:-1].cumsum()[::-1])

    def over_spells(self, values: Floats) -> Floats:
        """Adds up, for each row, the values of the sets that it is in."""
        totals = np.concatenate([np.zeros((1, *values.shape[1:])), values.cumsum(axis=0)])
        found = totals.take(self.last, axis=0)
        return np.asarray(found - totals.take(self.first, axis=0) if self._has_entries else found)

    def column_sums(self, values: Floats, x: Floats) -> tuple[Floats, Floats]:
        """Gives `at_risk` and `of_events` of these values times each column."""
        rows, shape = np.arange(len(x) + 1), (2 * self.count + 2, len(x))
        sums = sparse.csc_array((values, self._places, rows), shape) @ x
        changes, events = sums[0::2] + sums[1::2], sums[3::2]
        if self._has_entries:
            changes -= sparse.csc_array((values, self.first, rows), (len(changes), len(x))) @ x
        return changes[:0:-1].cumsum(axis=0)[::-1], events

    def pooled(self) -> "RiskSets":
        return without_strata(self._responses) if self.strata.any() else self

    def survival(self) -> Floats:
        """Gives the share that outlasts each set's time. There must be one stratum."""
        return np.cumprod(1 - self.deaths / np.maximum(self.at_risk(self.weights), self.deaths))

    @cached_property
    def efron(self) -> "_Efron":
        ties = self._ties if self._ties.sum() <= _MOST_EVENTS else self._ties.clip(max=_MOST_TIES)
        sets = np.repeat(np.arange(self.count), ties)
        places = np.arange(len(sets)) - (ties.cumsum() - ties)[sets]
        gone = (places + 0.5) / ties[sets] - 0.5 / self._ties[sets]
        return _Efron(sets, gone, (self.deaths / ties)[sets])

    @cached_property
    def _has_entries(self) -> bool:
        return bool(self.first.any())

    @cached_property
    def _places(self) -> Ints:
        places = 2 * self.last
        places[self.events] += 1
        return np.asarray(places)


def without_strata(responses: Responses) -> RiskSets:
    assert responses.detail is not None
    return RiskSets(replace(responses, detail=responses.detail * [1, 1, 1, 0]))


class _Efron(NamedTuple):
    """Tied events are taken in turn, each with a share of them all gone (Efron 1977)."""

    sets: Ints
    gone: Floats
    weights: Floats


def _ranks(times: Floats) -> tuple[Floats, Ints]:
    distinct, codes = np.unique(times, return_inverse=True)
    sizes = np.abs(distinct[np.isfinite(distinct)])
    is_new = np.append(True, np.diff(distinct) > _ROUNDING * min(sizes.mean(), np.ptp(sizes) or 1))
    return distinct[is_new], (is_new.cumsum() - 1)[codes]


class PartialLikelihood(Local):
    def __init__(self, sets: RiskSets, constants: Floats, predictors: Floats) -> None:
        self.sets, efron, events = sets, sets.efron, sets.events
        self._top = float(predictors.max())
        self._linear = predictors[:, 0] - self._top
        self._risks = sets.weights * np.exp(self._linear)
        tied = sets.of_events(self._risks)
        whole = np.maximum(sets.at_risk(self._risks), tied)
        self._sizes = whole[efron.sets] - efron.gone * tied[efron.sets]
        self._logs = efron.weights * np.log(self._sizes)
        own = sets.weights[events]
        self.deviance = 2 * float(self._logs.sum() - own @ self._linear[events])
        self._jumps, self._spared = self._by_set(efron.weights / self._sizes, 2)
        self.expected = self._expected(1.0)
        """Each row's expected events, with its weight."""
        self.scores = -self.expected[:, None]
        self.scores[events, 0] += own

    def gradient(self, x: Floats) -> Floats:
        return np.asarray(self.scores[:, 0] @ x)

    def information(self, x: Floats, emphasis: Floats | float = 1.0) -> Floats:
        """`emphasis` weights each set."""
        whole, tied = self.sets.column_sums(self._risks, x)
        plain, mixed, squared = ((each * emphasis)[:, None] for each in self._squares)
        expected = self.expected if isinstance(emphasis, float) else self._expected(emphasis)
        means = whole.T @ (plain * whole - mixed * tied) + tied.T @ (squared * tied - mixed * whole)
        return np.asarray(x.T @ (x * expected[:, None]) - means)

    def row_scores(self, x: Floats) -> Floats:
        """Gives the score residuals of Lin and Wei (1989)."""
        sets = self.sets
        (plain, mixed, squared) = (each[:, None] for each in self._squares)
        whole, tied = sets.column_sums(self._risks, x)
        found = self.scores * x + self._risks[:, None] * sets.over_spells(
            plain * whole - mixed * tied
        )
        means = self._expected_sums(x) / sets.deaths[:, None]
        found[sets.events] -= sets.weights[sets.events, None] * means[sets.event_sets]
        spared = (mixed * whole - squared * tied)[sets.event_sets]
        found[sets.events] -= self._risks[sets.events, None] * spared
        return np.asarray(found)

    def row_losses(self) -> Floats:
        sets, found = self.sets, np.zeros(len(self._linear))
        logs = np.bincount(sets.efron.sets, self._logs, sets.count) / sets.deaths
        found[sets.events] = 2 * (logs[sets.event_sets] - self._linear[sets.events])
        return found

    def bends(self) -> Floats:
        """Events and their expectation have one mean, and an early event is no outlier in both."""
        return np.asarray(self.expected + self.scores[:, 0] / 2)

    def departures(self, x: Floats) -> tuple[Floats, Floats]:
        """Each slope may drift with the share of rows gone (Grambsch and Therneau 1994)."""
        sets = self.sets
        pooled = sets.pooled()
        clock = 1 - np.append(1, pooled.survival())[np.searchsorted(pooled.times, sets.times)]
        clock -= np.average(clock, weights=sets.deaths)
        drift = (sets.weights[sets.events] * clock[sets.event_sets]) @ x[sets.events]
        first, second = (self.information(x, each) for each in (clock, clock**2))
        gradient = np.append(self.gradient(x), drift - clock @ self._expected_sums(x))
        return gradient, np.block([[self.information(x), first], [first, second]])

    def baseline(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Gives each set's hazard at a linear predictor of 0, its variance and its gradient."""
        whole, tied = self.sets.column_sums(self._risks, x)
        (plain, mixed, _), unit = self._squares, np.exp(-self._top)
        pulls = plain[:, None] * whole - mixed[:, None] * tied
        return self._jumps * unit, plain * unit**2, -pulls * unit

    def _expected_sums(self, x: Floats) -> Floats:
        whole, tied = self.sets.column_sums(self._risks, x)
        return np.asarray(self._jumps[:, None] * whole - self._spared[:, None] * tied)

    def _expected(self, emphasis: Floats | float) -> Floats:
        hazards = self.sets.over_spells(self._jumps * emphasis)
        hazards[self.sets.events] -= (self._spared * emphasis)[self.sets.event_sets]
        return np.asarray(self._risks * hazards)

    @cached_property
    def _squares(self) -> list[Floats]:
        return self._by_set(self.sets.efron.weights / self._sizes**2, 3)

    def _by_set(self, values: Floats, powers: int) -> list[Floats]:
        """Gives each set's totals of the values, times each power of the share that is gone."""
        sets, found = self.sets, []
        for _ in range(powers):
            found.append(np.bincount(sets.efron.sets, values, sets.count) * 1.0)
            values = values * sets.efron.gone
        return found
