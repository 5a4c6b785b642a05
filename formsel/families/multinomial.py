"""The multinomial logit model, for a choice among classes that have no order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
from scipy import linalg, special

from formsel.families.base import Responses
from formsel.families.joint import Classes, JointLoss, Local, class_codes
from formsel.results.labels import INTERCEPT
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property


@dataclass(frozen=True)
class Multinomial(Classes):
    """The equations are orthonormal contrasts, so that no penalty favours a reference class."""

    shares: tuple[float, ...] = ()
    """Each class's share of the table's rows."""

    title = "Multinomial model"
    checks = ("calibration", "separation")
    most_classes = 30
    reach = 2**0.5
    penalty_scale = 2.0  # a penalty is on the difference between two classes

    @property
    def equations(self) -> int:
        return len(self.classes) - 1

    def joint_loss(self, responses: Responses) -> JointLoss:
        return partial(_Softmax, class_codes(responses), responses.weights, self._contrasts)

    def side(self, detail: Floats) -> Floats:
        return np.where(detail[:, 0] == self.shown, 1.0, 0.0)

    def start(self, totals: Floats) -> Floats:
        return np.asarray(self._contrasts @ np.log(totals))

    def to_values(self, width: int) -> Floats:
        """Each equation has its intercept and its slopes together."""
        by_column = np.kron(np.eye(width + 1), np.linalg.inv(self._contrasts @ self.mixing))
        order = np.arange(len(by_column)).reshape(width + 1, -1).T.ravel()
        return np.asarray(by_column[order])

    def printed(self, centres: Floats) -> tuple[Floats, Ints]:
        """As in R, each class is set against the first."""
        at_zero = np.eye(len(centres) + 1)
        at_zero[0, 1:] = -centres
        columns = np.tile(np.arange(-1, len(centres)), self.equations)
        return np.kron(self.mixing[1:] - self.mixing[0], at_zero), columns

    def coefficient_names(self, columns: Sequence[str]) -> list[str]:
        return [f"{each}: {name}" for each in self.classes[1:] for name in (INTERCEPT, *columns)]

    def probabilities(self, predictors: Floats, rest: Floats) -> Floats:
        return np.asarray(special.softmax(predictors @ self.mixing.T, axis=1))

    def combined(self, predictors: Floats) -> Floats:
        others = predictors @ self._others.T
        top = others.max(axis=1)
        return np.asarray(
            predictors[:, 0] - top - np.log(np.exp(others - top[:, None]).sum(axis=1))
        )

    def loadings(self, predictors: Floats, origin: Floats | None = None) -> Floats:
        """A chord weights the other classes by logarithmic means (Sato 1976; Vartia 1976)."""
        logs = special.log_softmax(predictors @ self._others.T, axis=1)
        weights = np.exp(logs)
        if origin is not None:
            before = special.log_softmax(origin @ self._others.T)
            weights = np.exp(np.maximum(logs, before)) * special.exprel(-np.abs(logs - before))
            weights /= weights.sum(axis=1, keepdims=True)
        return np.asarray(self.mixing[self.shown] - weights @ self._others)

    @cached_property
    def mixing(self) -> Floats:
        """This matrix turns the equations of `values` into each class's log odds, less a constant.

        The first sets the shown class against the average of the others, and the rest set those
        apart. So the first one's slopes are close to those of that class's own log odds.
        """
        shares = np.delete(self.shares, self.shown)
        apart = (np.eye(len(shares)) - shares / shares.sum())[:, 1:]
        return np.insert(
            np.pad(apart, ((0, 0), (1, 0))), self.shown, np.eye(len(shares))[0], axis=0
        )

    @cached_property
    def _others(self) -> Floats:
        return np.delete(self.mixing, self.shown, axis=0)

    @cached_property
    def _contrasts(self) -> Floats:
        return np.asarray(linalg.helmert(len(self.classes)))


class _Softmax(Local):
    """The multinomial likelihood. Its arrays have a row for each class, which sums quickly."""

    def __init__(
        self, codes: Ints, weights: Floats, contrasts: Floats, constants: Floats, predictors: Floats
    ) -> None:
        self._weights = weights
        self._contrasts = contrasts
        rows = np.arange(len(codes))
        logs = contrasts.T @ (predictors + constants).T
        logs -= logs.max(axis=0)
        self._chances = np.exp(logs)
        totals = self._chances.sum(axis=0)
        self._chances /= totals
        self._losses = 2 * (np.log(totals) - logs[codes, rows])
        self._expected = contrasts @ self._chances
        self.scores = ((contrasts.take(codes, axis=1) - self._expected) * weights).T
        self.deviance = float(weights @ self._losses)

    def row_losses(self) -> Floats:
        return np.asarray(self._losses)

    def gradient(self, x: Floats) -> Floats:
        return np.append(self.scores.sum(axis=0), x.T @ self.scores)

    def information(self, x: Floats) -> Floats:
        """It sums a symmetric product for each pair of classes, in which no large terms cancel."""
        columns, count = np.vstack([np.ones(len(x)), x.T]), len(self._chances)
        roots = np.sqrt(self._chances * np.sqrt(self._weights))
        by_class = np.zeros((count, count, len(columns), len(columns)))
        for first, second in combinations(range(count), 2):
            weighted = columns * (roots[first] * roots[second])
            block = weighted @ weighted.T
            by_class[first, second] = by_class[second, first] = -block
            by_class[first, first] += block
            by_class[second, second] += block
        halfway = np.tensordot(self._contrasts, by_class, (1, 0))
        found = np.tensordot(self._contrasts, halfway, (1, 1)).transpose(2, 0, 3, 1)
        return found.reshape(len(columns) * len(self._contrasts), -1)

    def row_scores(self, x: Floats) -> Floats:
        columns = np.column_stack([np.ones(len(x)), x])
        return np.asarray(columns[:, :, None] * self.scores[:, None]).reshape(len(x), -1)


FAMILY = Multinomial
