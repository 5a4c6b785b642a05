"""The working problem of a time to an event, a rating or a choice."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np

from formsel.families.binomial import Binomial
from formsel.families.cox import PER_EVENT
from formsel.families.joint import Classes, JointFamily, JointLoss, Local
from formsel.methods.auto.responses import Target
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property

_MOST_STEPS, _SETTLED = 30, 1e-3


@dataclass(frozen=True, eq=False)
class JointTarget(Target):
    """Its deviance is that at the best constants. For a choice, it is that of the shown side."""

    family: JointFamily
    detail: Floats = field(kw_only=True)

    @classmethod
    def of(cls, target: Target, detail: Floats | None) -> Target:
        given = {each.name: getattr(target, each.name) for each in fields(target)}
        return target if detail is None else cls(**given, detail=detail)

    def take(self, rows: Ints | Mask) -> Self:
        return replace(super().take(rows), detail=self.detail[rows])

    def between(self, first: int, second: int) -> tuple[Target, Floats]:
        """Gives the yes/no outcome of one class against another, and marks their rows."""
        codes, given = self.detail[:, 0], {x.name: getattr(self, x.name) for x in fields(Target)}
        rows = 1.0 * np.isin(codes, (first, second))
        plain = replace(Target(**given), family=Binomial("logit"), y=1.0 * (codes == second))
        return plain.repeated(rows), rows

    def deviance(self, linear: Floats) -> float:
        if self.family.equations > 1:
            return super().deviance(linear)
        return self._profile.at(linear).deviance - self._origin

    def working(self, linear: Floats) -> tuple[Floats, Floats]:
        if self.family.equations > 1:
            return super().working(linear)
        local = self._profile.at(linear)
        weights = np.maximum(np.nan_to_num(local.bends()), 1e-9 * self.weights)
        return weights, linear + np.nan_to_num(local.scores[:, 0]) / weights - self.offset

    @cached_property
    def _origin(self) -> float:
        """A partial likelihood grows with the rows at risk, and the bars must follow the events."""
        if self.family.is_row_sum:
            return 0.0
        events = float(self.weights @ self.detail[:, 2])
        return self._profile.at(self.start()).deviance - 2 * PER_EVENT * events

    @cached_property
    def _profile(self) -> "_Profile":
        family, detail = self.family, self.detail
        if isinstance(family, Classes):  # a resample may lack a rare one
            present, codes = np.unique(detail[:, 0], return_inverse=True)
            family, detail = (
                replace(family, classes=family.classes[: len(present)]),
                1.0 * codes[:, None],
            )
        responses = replace(self.responses, detail=detail, counts=self.independent)
        return _Profile(family.joint_loss(responses), family.start(family.totals(responses)))


class _Profile:
    """Each search for the constants starts from the last one's."""

    def __init__(self, loss: JointLoss, constants: Floats) -> None:
        self._loss, self._constants = loss, constants

    def at(self, linear: Floats) -> Local:
        predictors, none = (linear - linear.mean())[:, None], np.empty((len(linear), 0))
        with np.errstate(all="ignore"):
            local = self._loss(self._constants, predictors)
            for _ in range(_MOST_STEPS if len(self._constants) else 0):
                gradient = local.gradient(none)
                step = np.linalg.lstsq(np.nan_to_num(local.information(none)), gradient, 1e-12)[0]
                while step @ gradient > _SETTLED:
                    if (
                        trial := self._loss(self._constants + step, predictors)
                    ).deviance < local.deviance:
                        local, self._constants = trial, self._constants + step
                        break
                    step /= 2
                else:
                    break
        return local
