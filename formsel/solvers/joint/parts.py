"""One chunk of a joint model's rows.

Its columns are numbered as the likelihood's slopes are, and the constants come after them all.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from formsel.chunks.summaries import Highest
from formsel.families.base import Family
from formsel.families.joint import JointFamily, Local
from formsel.solvers.batch import Batch
from formsel.solvers.parts import Moves, Objective, Overlaps, Part, Reach, Stacked, finite_sums
from formsel.support.arrays import Floats, Ints
from formsel.support.linalg import triangle


@dataclass(frozen=True, eq=False)
class _Found:
    columns: Ints
    beta: Floats
    x: Floats
    eta: Floats
    local: Local


class JointPart(Part):
    def __init__(
        self, family: JointFamily, means: Floats, scales: Floats, wanted: Ints, batch: Batch
    ) -> None:
        super().__init__(means, scales, wanted, batch)
        self._family, self._joint_loss = family, family.joint_loss(batch.responses)

    def at_centre(self) -> "JointPart":
        self._x[:] = 0
        return self

    def view_of(self, columns: Ints) -> Floats:
        """Gives the regressors that these slopes multiply, each once."""
        count = self._family.equations
        return super().view_of(columns[columns < count * (len(self._at) - 1)][::count] // count)

    def spans(self) -> Highest[Floats]:
        spans, family = super().spans().value, self._family
        each = np.append(np.repeat(spans[:-1], family.equations), np.ones(family.constants))
        return Highest(family.reach * each)

    def likelihood(self, family: Family, columns: Ints, beta: Floats) -> Any:
        x, count = self.x(columns), self._family.constants
        eta = x @ beta[count:].reshape(-1, self._family.equations)
        if self.batch.offset is not None:
            eta += self.batch.offset[:, None]
        with np.errstate(all="ignore"):  # a step too long is about to be halved
            return _Found(columns, beta, x, eta, self._joint_loss(beta[:count], eta))

    def sums(self, objective: Objective) -> tuple[float, Floats | None, Floats | None]:
        found = self._found(objective)
        if not np.isfinite(found.local.deviance):
            return np.inf, None, None
        with np.errstate(all="ignore"):
            return finite_sums(found.local.deviance, *self.derivatives(objective, found.x))

    def slope(self, objective: Objective) -> tuple[float, Floats]:
        """Gives the deviance and the gradient, without the cost of the information."""
        found = self._found(objective)
        with np.errstate(all="ignore"):
            return found.local.deviance, found.local.gradient(found.x)

    def derivatives(self, objective: Objective, x: Floats) -> tuple[Floats, Floats]:
        """Gives the gradient and the information of these regressors' slopes, at a fit."""
        local = self.local(objective)
        return local.gradient(x), local.information(x)

    def normal_equations(self, objective: Objective, wanted: Ints) -> tuple[Floats, Floats]:
        """Gives both sides of those of a Newton step in these slopes, which hold the fit's own."""
        found, first = self._found(objective), self._family.constants
        gradient, information = self.derivatives(objective, self.view_of(wanted))
        own = first + np.searchsorted(wanted, found.columns[first:])
        return gradient + information[:, own] @ found.beta[first:], information

    def stacked(self, objective: Objective) -> Stacked:
        gradient, information = self.derivatives(objective, self._found(objective).x)
        squares, axes = np.linalg.eigh(information)
        roots = np.sqrt(squares.clip(1e-15 * max(squares[-1], 1e-100)))
        return Stacked(triangle(np.column_stack([(axes * roots).T, gradient @ axes / roots])))

    def overlaps(self, objective: Objective, columns: Ints, blocks: list[slice]) -> Overlaps:
        found = self._found(objective)
        both = np.hstack([found.x, self.view_of(columns)])
        count = len(found.columns)
        gradient, information = self.derivatives(objective, both)
        outside = information[count:, count:]
        grams = {each.start: outside[each, each] for each in blocks if each.stop - each.start > 1}
        return Overlaps(information[:count, count:], gradient[count:], outside.diagonal(), grams)

    def reach(self, objective: Objective, moves: Moves) -> Reach:
        found = self._found(objective)
        family = self._family
        outside = self.view_of(moves.columns)
        count, constants = family.equations, moves.inside[: family.constants]
        squares = np.zeros((len(self), moves.inside.shape[1]))
        for equation in range(count):
            own = Moves(
                moves.inside[family.constants + equation :: count],
                moves.columns[equation::count],
                moves.steps[equation::count],
                moves.starts // count,
            )
            shifts = own.of_rows(found.x, outside.copy(order="K"))
            squares += np.square(shifts, out=shifts)
        shift = (
            np.linalg.norm(constants, axis=0) if count > 1 else np.abs(constants).max(0, initial=0)
        )
        reach = Highest(family.reach * (np.sqrt(squares.max(axis=0)) + shift))
        return Reach(reach, reach, Highest(float(np.abs(found.eta).max())))

    def local(self, objective: Objective) -> Local:
        return self._found(objective).local

    def _found(self, objective: Objective) -> _Found:
        found: Any = self.under(objective)
        assert isinstance(found, _Found)
        return found
