"""The rows' responses, and the working problem that they give at a linear predictor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from formsel.chunks.passes import Held
from formsel.families.base import Family, Responses
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_LONGEST_STEP = 6.0  # on a log or logit scale
_MOST_HALVINGS = 20
_WIDE_SPREAD = 1.25
_MOST_OF_NOISE, _WILD = 0.05, 50  # one row's share of the deviance, or its multiple of the mean


@dataclass(frozen=True, eq=False)
class Target:
    family: Family
    y: Floats
    weights: Floats
    """The product of precisions, frequencies and trials."""
    repeats: Floats
    offset: Floats | float
    has_intercept: bool = True
    is_sampled: bool = False
    """Whether `repeats` are sampling weights, so that each row is one case all the same."""

    periods: Ints | None = None
    """Each row's place in time, if the errors of neighbouring ones are correlated."""

    @property
    def independent(self) -> Floats:
        return np.ones(len(self.y)) if self.is_sampled else self.repeats

    @property
    def responses(self) -> Responses:
        return Responses(self.y, self.weights, self.weights / np.maximum(self.repeats, 1e-300))

    @cached_property
    def is_yes_no(self) -> bool:
        return self.family.predicts_probability and bool(np.isin(self.y, (0, 1)).all())

    def take(self, rows: Ints | Mask) -> Self:
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        weights, repeats = self.weights[rows], self.repeats[rows]
        periods = None if self.periods is None else self.periods[rows]
        taken = replace(self, y=self.y[rows], weights=weights, repeats=repeats)
        return replace(taken, offset=offset, periods=periods)

    def repeated(self, times: Floats) -> Self:
        weights, repeats = self.weights * times, self.repeats * times
        return replace(self, weights=weights, repeats=repeats).take(times > 0)

    def start(self) -> Floats:
        """Gives about the linear predictor of the model with no terms."""
        level = self.family.link_function.linear(np.array(np.average(self.y, weights=self.weights)))
        offset = self.offset + np.zeros(len(self.y))
        return np.asarray(level + offset - np.average(offset, weights=self.weights))

    def logs(self) -> Floats | None:
        """Gives the responses' logs, if the link is the log and they span orders of magnitude."""
        if not self.family.link_function.is_multiplicative or self.y.min() <= 0:
            return None
        logs = np.log(self.y)
        return logs if self.has_intercept and logs.std() > _WIDE_SPREAD else None

    def deviance(self, linear: Floats) -> float:
        with np.errstate(all="ignore"):
            return 2 * float(self.weights @ self.family.loss(self.y)(linear).loss)

    def working(self, linear: Floats) -> tuple[Floats, Floats]:
        """Gives the weights and the response of a scoring step, less the offset."""
        information, (loss, score, _) = (
            self.family.information(linear),
            self.family.loss(self.y)(linear),
        )
        if not self.is_yes_no and not self.family.is_least_squares:
            # A row that is all but ruled out would else be the whole of Pearson's dispersion.
            most = 2 * (self.weights @ loss) * max(_MOST_OF_NOISE, _WILD / self.repeats.sum())
            information = np.maximum(information, self.responses.trials * score**2 / (most or 1))
        return self.weights * information, linear + score / information - self.offset

    def towards(self, linear: Floats, proposed: Floats) -> Floats:
        """Takes a step, shortened until the fit is not much worse. A removal may cost a little."""
        step, now = proposed - linear, self.deviance(linear)
        most = now + 0.05 * abs(now)
        if not self.family.link_function.has_response_units:
            step = step.clip(-_LONGEST_STEP, _LONGEST_STEP)
        for _ in range(_MOST_HALVINGS):
            if self.deviance(linear + step) <= most:
                return linear + step
            step /= 2
        return linear

    def with_best_shape(self, linear: Floats) -> Self:
        if not self.family.has_shape:
            return self
        fitted = self.responses, self.family.mean(linear)
        family = Held([self.y]).run(self.family.with_best_shape(lambda _: fitted))
        return replace(self, family=family)
