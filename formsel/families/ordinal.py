"""The proportional odds model, for ratings and other ordered categories (McCullagh 1980)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse, special

from formsel.families.base import Responses
from formsel.families.joint import Classes, JointLoss, Local, class_codes
from formsel.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Ordinal(Classes):
    """A model whose constants are the thresholds. `shown` is the lowest of the top answers."""

    title = "Ordinal model"
    checks = ("calibration", "separation", "proportional odds")
    most_classes = 101

    def joint_loss(self, responses: Responses) -> JointLoss:
        codes = class_codes(responses)
        return partial(_Cumulative, codes, responses.weights, self.totals(responses))

    def side(self, detail: Floats) -> Floats:
        return 1.0 * (detail[:, 0] >= self.shown)

    def start(self, totals: Floats) -> Floats:
        return np.asarray(special.logit(totals.cumsum()[:-1] / totals.sum()))

    def to_values(self, width: int) -> Floats:
        """The other thresholds come last, as their distances from that of the top answers."""
        unit, own = np.eye(self.constants + width), self.shown - 1
        others = np.delete(unit[: self.constants], own, axis=0) - unit[own]
        return np.vstack([-unit[own], unit[self.constants :], others])

    def printed(self, centres: Floats) -> tuple[Floats, Ints]:
        natural = np.linalg.inv(self.to_values(len(centres)))
        cuts, slopes = np.split(natural, [self.constants])
        columns = np.append(np.arange(len(centres)), [-1] * self.constants)
        return np.vstack([slopes, cuts + centres @ slopes]), columns

    def coefficient_names(self, columns: Sequence[str]) -> list[str]:
        return [*columns, *map("|".join, pairwise(self.classes))]

    def probabilities(self, predictors: Floats, rest: Floats) -> Floats:
        below = special.expit(np.insert(rest, self.shown - 1, 0) - predictors)
        return np.asarray(np.diff(below, prepend=0, append=1))


class _Cumulative(Local):
    """A row's loss is a logistic one at each of its two thresholds, and a barrier between them."""

    def __init__(
        self,
        codes: Ints,
        weights: Floats,
        totals: Floats,
        constants: Floats,
        predictors: Floats,
    ) -> None:
        self._codes, self._weights, self._totals = codes, weights, totals
        cuts = np.concatenate([[-np.inf], constants, [np.inf]])
        linear = predictors[:, 0]
        self._above, self._below = linear - cuts[1:][codes], cuts[codes] - linear
        gaps = np.diff(cuts)
        # These are the probabilities of a class above the row's own, and of one below it.
        self._over, self._under = special.expit(self._above), special.expit(self._below)
        self._barriers, self._pushes = -np.log(-np.expm1(-gaps)), 1 / np.expm1(gaps)
        self.scores = (weights * (self._under - self._over))[:, None]
        self.deviance = float(weights @ self.row_losses())

    def row_losses(self) -> Floats:
        rest = (1 - self._over) * (1 - self._under)
        logs = np.log(rest)
        if rest.min() < 1e-4:  # the product has lost digits
            logs = special.log_expit(-self._above) + special.log_expit(-self._below)
        return np.asarray(2 * (self._barriers[self._codes] - logs))

    def gradient(self, x: Floats) -> Floats:
        up, down = (
            np.bincount(self._codes, self._weights * each, len(self._totals))
            + self._totals * self._pushes
            for each in (self._over, self._under)
        )
        return np.concatenate([up[:-1] - down[1:], self.scores[:, 0] @ x])

    def information(self, x: Floats) -> Floats:
        upper, lower = self._bends
        count, rows = len(self._totals), np.arange(len(x) + 1)
        stiff = self._totals * self._pushes * (1 + self._pushes)
        ups, downs = (np.bincount(self._codes, each, count) + stiff for each in (upper, lower))
        cuts = np.diag(ups[:-1] + downs[1:]) - np.diag(stiff[1:-1], 1) - np.diag(stiff[1:-1], -1)
        by_class = [
            sparse.csc_array((each, self._codes, rows), (count, len(x))) @ x
            for each in (upper, lower)
        ]
        between = -(by_class[0][:-1] + by_class[1][1:])
        weighted = x * np.sqrt(upper + lower)[:, None]
        return np.block([[cuts, between], [between.T, weighted.T @ weighted]])

    def row_scores(self, x: Floats) -> Floats:
        upper, lower = self._thresholds
        return np.hstack([self._of_thresholds(upper, lower), self.scores * x])

    def bends(self) -> Floats:
        return np.asarray(np.add(*self._bends))

    def departures(self, x: Floats) -> tuple[Floats, Floats]:
        """Each column gets a slope of its own at every threshold but the first."""
        upper, lower = (
            np.hstack([each, -x, (x[:, :, None] * each[:, None, 1:]).reshape(len(x), -1)])
            for each in self._thresholds
        )
        pushes = self._pushes[self._codes]
        bends = (*self._bends, self._weights * pushes * (1 + pushes))
        pairs = zip((upper, lower, upper - lower), bends, strict=True)
        information = np.sum([rows.T @ (rows * each[:, None]) for rows, each in pairs], axis=0)
        return self._of_thresholds(upper, lower).sum(axis=0), information

    @property
    def _bends(self) -> tuple[Floats, Floats]:
        over, under = self._over, self._under
        return self._weights * over * (1 - over), self._weights * under * (1 - under)

    @property
    def _thresholds(self) -> tuple[Floats, Floats]:
        """Marks each row's upper threshold, and its lower one."""
        unit = np.eye(len(self._totals))[self._codes]
        return unit[:, :-1], unit[:, 1:]

    def _of_thresholds(self, upper: Floats, lower: Floats) -> Floats:
        pushes = self._pushes[self._codes]
        up, down = ((self._weights * (x + pushes))[:, None] for x in (self._over, self._under))
        return np.asarray(up * upper - down * lower)


FAMILY = Ordinal
