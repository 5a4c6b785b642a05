"""The raw gap between two groups of rows, and each factor's part of it, with their ranges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from formsel.inference.contrasts.standardisation import set_values, unit_of
from formsel.inference.derivatives import nudge_for, slopes_of
from formsel.inference.evidence import Evidence
from formsel.inference.focus.decomposition import (
    Contributions,
    chord_weights,
    factors_of_columns,
)
from formsel.inference.group_means import Sampling
from formsel.pipeline.run import Run
from formsel.results.effects import Unit
from formsel.results.focus import Side, Step
from formsel.support.arrays import Floats, Mask
from formsel.support.caching import cached_property

_TRIFLING = 0.05  # of the parts' sizes; a smaller remainder is spread over them


@dataclass(frozen=True, eq=False)
class TwoGroups:
    """A score is a difference of means, or of their logs if gaps are given in percent.

    Each range sums the rows' influence on a score, through their values and through the estimates.
    """

    evidence: Evidence
    focus: str
    start: Side
    end: Side
    adjusted: float

    @property
    def run(self) -> Run:
        return self.evidence.run

    @property
    def unit(self) -> Unit:
        return unit_of(self.run.model)

    @cached_property
    def _members(self) -> list[Mask]:
        return [
            side.band.holds(self.run.subsample.table[self.focus].values)
            for side in (self.start, self.end)
        ]

    @cached_property
    def _shares(self) -> list[Floats]:
        cases = self.run.subsample.batch.cases
        return [cases * each / (cases @ each) for each in self._members]

    @cached_property
    def _contrasts(self) -> list[Floats]:
        """Each side's weights of the rows' outcomes in the raw score."""
        sizes = (self.start.actual, self.end.actual) if self.unit is Unit.PERCENT else (1.0, 1.0)
        pairs = zip((-1, 1), self._shares, sizes, strict=True)
        return [sign * shares / (size or math.inf) for sign, shares, size in pairs]

    @cached_property
    def _sampling(self) -> Sampling:
        return Sampling.of(self.run, self.run.subsample)

    @cached_property
    def _critical(self) -> float:
        units = max(min(map(self._sampling.units, self._members)), 2)
        return float(special.stdtrit(units - 1, 0.975)) * math.sqrt(units / (units - 1))

    def _margin(self, influence: Floats, of_all_rows: bool = False) -> float:
        """A figure that a pass has counted lacks the noise of a long table's draw."""
        variance = self._sampling.variance(influence)
        if of_all_rows:
            variance -= self._sampling.plain_variance(
                influence * np.sqrt(1 - self.run.subsample.chances)
            )
        return self._critical * math.sqrt(max(variance, 0))

    @cached_property
    def raw(self) -> Step:
        before, after, actual = self.start.actual, self.end.actual, self.run.subsample.actual
        first, second = self._contrasts
        margin = self._margin(first * (actual - before) + second * (actual - after), True)
        ends = np.array([0, -margin, margin])
        if self.unit is not Unit.PERCENT:
            return Step(*(self._scale * (after - before + ends)).tolist())
        if not before * after:  # a group of zeros gives a ratio no range, or no value
            return Step(-100.0 if before else math.nan, math.nan, math.nan)
        return Step(*(100 * (after / before * np.exp(ends) - 1)).tolist())

    @cached_property
    def _scale(self) -> float:
        """It turns scores into the unit. For percentages it is the chord from raw to adjusted."""
        if self.unit is not Unit.PERCENT:
            return 100.0 if self.unit is Unit.POINTS else 1.0
        ratio = self.end.actual / (self.start.actual or math.inf)
        return 100 * _logarithmic_mean(ratio, 1 + self.adjusted / 100)

    def steps(self, tied: Sequence[str]) -> tuple[dict[str, Step], Step | None]:
        """Gives each factor's part and any remainder, which add up to raw less adjusted."""
        run, table = self.run, self.run.subsample.table
        owners = factors_of_columns(run, [self.focus, *tied])
        factors = sorted({name for each in owners for name in each})
        terms, gradients = np.zeros((len(table), len(factors))), np.zeros((len(factors), 1))
        for sign, side, group in zip((-1, 1), (self.start, self.end), self._shares, strict=True):
            varied = set_values(table, {self.focus: side.value})
            own = Contributions.of(run, varied, owners, factors)
            weights = sign * self._weights(run.model.linear(varied, allow_unseen=True), group)
            # A group's own mean, and not the table's, is what its rows vary around.
            values = own.by_row
            terms += weights[:, None] * (values - (group > 0)[:, None] * (group @ values))
            gradients = gradients + own.gradients(weights)
        slopes = np.append(run.model.estimates.slopes, np.ones(len(run.model.offsets)))
        sizes = self._scale * gradients @ slopes
        influences = terms + self._through_estimates(gradients[:, : len(run.columns)])
        rest, remainder = self.raw.estimate - self.adjusted - float(sizes.sum()), None
        whole = float(np.abs(sizes).sum())
        if abs(rest) > max(_TRIFLING * whole, 1e-9 * abs(self.raw.high - self.raw.low), 1e-12):
            remainder = self._step(rest, self._influence_on_remainder())
        elif whole and math.isfinite(rest):
            sizes = sizes + rest * np.abs(sizes) / whole
        steps = map(self._step, sizes.tolist(), influences.T)
        return dict(zip(factors, steps, strict=True)), remainder

    def _step(self, estimate: float, influence: Floats) -> Step:
        margin = self._scale * self._margin(influence)
        return Step(estimate, estimate - margin, estimate + margin)

    def _weights(self, linear: Floats, group: Floats) -> Floats:
        """They turn the rows' linear predictors into the group's score against the table's."""
        model, cases = self.run.model, self.run.subsample.batch.cases
        every = cases / cases.sum()
        if model.scale.is_proportional:  # a logged outcome is split on the model's own scale
            logs = np.log(model.scale.restore(np.array([0.0, 1.0])))
            return np.asarray((group - every) * (logs[1] - logs[0]))
        weights, means = chord_weights(model.mean, linear, group, every), model.mean(linear)
        if self.unit is Unit.PERCENT:
            return weights / _logarithmic_mean(float(group @ means), float(every @ means))
        return weights

    def _through_estimates(self, gradients: Floats) -> Floats:
        """Takes gradients in the slopes, or in all the estimates, and gives a column for each."""
        residuals, root = self.evidence.influence.residuals, self.run.model.estimates.root
        first = int(gradients.shape[1] < len(root) and self.run.model.spec.intercept)
        whitened = gradients @ root[first : first + gradients.shape[1]]
        return residuals.pulls @ whitened.T * residuals.repeats[:, None]

    def _influence_on_remainder(self) -> Floats:
        """The remainder is the gap between the groups' residuals, which the fit partly absorbs."""
        model, rows = self.run.model, self.run.subsample
        contrast = np.add(*self._contrasts)
        slopes = slopes_of(model.mean, rows.linear, nudge_for(rows.linear))
        gradient = contrast * slopes @ model.estimates.rows(model.evaluate(rows.table).matrix)
        absorbed = self._through_estimates(gradient[None])[:, 0]
        return np.asarray(contrast * (rows.actual - model.mean(rows.linear)) - absorbed)


def _logarithmic_mean(first: float, second: float) -> float:
    """It is the difference of two numbers over that of their logs."""
    if min(first, second) <= 0 or math.isclose(first, second):
        return max(first, second)
    return (first - second) / math.log(first / second)
