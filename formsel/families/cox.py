"""The proportional hazards model, for the time to an event (Cox 1972)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from formsel.families.base import Responses
from formsel.families.joint import JointFamily, JointLoss
from formsel.families.risk_sets import (
    IS_EVENT,
    STOP,
    STRATUM,
    PartialLikelihood,
    RiskSets,
    without_strata,
)
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

PER_EVENT = math.pi**2 / 6
"""The variance of a log time, which stands in for the noise in an R² (Royston 2006)."""

_MOST_STEPS = 2_000
_TINY = 1e-12


@dataclass(frozen=True)
class Cox(JointFamily):
    """A model whose linear predictor is the log of a row's cumulative hazard at the horizon."""

    horizon: float | None = None
    """The time at which figures give the share that is still there."""
    unit: str = ""
    """The unit of time, such as 'day', if it is known."""
    longest: float = math.inf
    """The longest time for which any row was followed."""
    steps: tuple[tuple[float, ...], ...] = ()
    """The baseline's steps: their strata, times, heights and relative variances.

    A height is the cumulative hazard, as a multiple of that at the horizon.
    """

    title = "Cox model"
    links = ("loglog",)
    checks = ("calibration", "separation", "proportional hazards")
    constants = 0
    reach = 2.0
    is_row_sum = False

    def __str__(self) -> str:
        return self.title

    @property
    def parameters(self) -> dict[str, Any]:
        return {"horizon": self.horizon}

    def joint_loss(self, responses: Responses) -> JointLoss:
        return partial(PartialLikelihood, RiskSets(responses))

    def side(self, detail: Floats) -> Floats:
        return 1.0 - detail[:, IS_EVENT] * (detail[:, STOP] <= self._horizon)

    def explained(self, deviance: float, null_deviance: float, cases: float) -> float:
        """`cases` are the events."""
        gain = math.expm1(min(max(null_deviance - deviance, 0) / cases, 500))
        return gain / (gain + PER_EVENT)

    def to_values(self, width: int) -> Floats:
        """The intercept comes from the baseline, and so is not among the parameters."""
        return np.eye(width + 1)[:, 1:]

    def printed(self, centres: Floats) -> tuple[Floats, Ints]:
        return np.eye(len(centres) + 1)[1:], np.arange(len(centres))

    def coefficient_names(self, columns: Sequence[str]) -> list[str]:
        return list(columns)

    def with_baseline(
        self, responses: Responses, x: Floats, linear: Floats
    ) -> tuple[Self, Floats, float, Floats]:
        """Also gives each stratum's log hazard at the horizon, where `linear` is 0.

        Then follow the variance of the strata's average at known slopes, and its gradient in them.
        """
        assert responses.detail is not None
        sets = RiskSets(responses)
        strata = responses.detail[:, STRATUM].astype(np.intp)
        jumps, variances, pulls = PartialLikelihood(sets, x[:0], linear[:, None]).baseline(x)
        shares = np.bincount(strata, responses.weights) / responses.weights.sum()
        is_early = sets.times <= self._horizon
        levels = np.bincount(sets.strata, jumps * is_early, len(shares)) * 1.0
        average = max(float(shares @ levels), 1e-300)
        levels = levels.clip(_TINY * average)
        own = shares[sets.strata] * is_early / average
        # An unseen stratum is numbered -1, and gets the average of the others.
        order, mixed = np.argsort(sets.times, kind="stable"), shares[sets.strata]
        curves = [(-1, sets.times[order], (jumps * mixed / average)[order], 0 * jumps)]
        curves = curves if len(shares) > 1 else []
        for rows in np.split(np.arange(sets.count), np.flatnonzero(np.diff(sets.strata)) + 1):
            stratum = int(sets.strata[rows[0]])
            level = levels[stratum]
            curves.append(
                (stratum, sets.times[rows], jumps[rows] / level, variances[rows] / level**2)
            )
        most = max(_MOST_STEPS // len(curves), 100)
        steps = np.hstack([self._thinned(most, *each) for each in curves])
        longest = float(responses.detail[:, STOP].max())
        family = replace(self, longest=longest, steps=tuple(map(tuple, steps.tolist())))
        return family, np.log(np.append(levels, average)), float(own**2 @ variances), own @ pulls

    def _thinned(
        self, most: int, stratum: int, times: Floats, jumps: Floats, variances: Floats
    ) -> Floats:
        heights = jumps.cumsum()
        steps = np.array([stratum + 0 * times, times, heights, variances.cumsum() / heights**2])
        places = np.linspace(0, len(times) - 1, min(most, len(times))).round().astype(np.intp)
        at_horizon = max(int(np.searchsorted(times, self._horizon, "right")) - 1, 0)
        return steps[:, np.union1d(places, [at_horizon])]

    def baseline(self, strata: Floats, times: Floats | float) -> tuple[Floats, Floats]:
        """Gives the height and its relative variance at these times."""
        own, known, heights, variances = self._steps
        distinct = np.unique(known)

        def keys(strata: Floats, times: Floats | float) -> Floats:
            return np.asarray(
                strata * (len(distinct) + 1) + np.searchsorted(distinct, times, "right")
            )

        at = np.searchsorted(keys(own, known), keys(strata, times), "right") - 1
        has_begun = (at >= 0) & (own[at] == strata)
        return heights[at] * has_begun, variances[at] * has_begun

    def scoring(self, responses: Responses, linear: Floats) -> tuple[Floats, Floats]:
        """The score is the martingale residual up to the horizon."""
        start, stop = self._hazards(responses, linear)
        expected = np.maximum(stop - start, _TINY)
        return 1 - responses.y - expected, np.maximum(expected, 1e-3 * (1 - responses.y))

    def actual(self, responses: Responses, linear: Floats) -> Floats:
        """The model fills in the part of the horizon for which a row was not followed."""
        start, stop = self._hazards(responses, linear)
        return np.asarray(responses.y * np.exp(stop - start - np.exp(linear.clip(max=30))))

    def observed(self, responses: Responses) -> tuple[float, float]:
        """Gives Kaplan and Meier's estimate, with Greenwood's variance."""
        assert responses.detail is not None and responses.counts is not None
        sets = without_strata(responses)
        is_early = sets.times <= self._horizon
        share = float(np.append(1, sets.survival())[is_early.sum()])
        at_risk, deaths = (x(responses.counts)[is_early] for x in (sets.at_risk, sets.of_events))
        return share, share**2 * float(np.sum(deaths / at_risk / np.maximum(at_risk - deaths, 1)))

    def _hazards(self, responses: Responses, linear: Floats) -> tuple[Floats, Floats]:
        """Gives each row's cumulative hazard at its start and its stop, or else at the horizon."""
        assert responses.detail is not None
        start, stop, _, strata = responses.detail.T
        before, after = (self.baseline(strata, x.clip(max=self._horizon))[0] for x in (start, stop))
        risks = np.exp(linear.clip(max=30))
        return before * risks, after * risks

    @property
    def _horizon(self) -> float:
        assert self.horizon is not None
        return self.horizon

    @cached_property
    def _steps(self) -> Floats:
        return np.array(self.steps)


FAMILY = Cox
