"""A joint model's coefficients, arranged for the side of the response that is shown."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from formsel.families.base import Responses
from formsel.families.joint import JointFamily, Local
from formsel.solvers.estimates import Estimates
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class JointEstimates(Estimates):
    """`values` holds each equation's intercept and slopes, and then any other constants."""

    family: JointFamily

    has_intercept = True

    @property
    def equations(self) -> int:
        return self.family.equations

    @property
    def by_equation(self) -> Floats:
        count = self.equations
        return self.values[: count * (len(self.centres) + 1)].reshape(count, -1)

    @property
    def rest(self) -> Floats:
        return self.values[self.by_equation.size :]

    def predictors(self, matrix: Floats) -> Floats:
        """Gives a column for each equation."""
        return np.asarray((matrix - self.centres) @ self.all_slopes + self.by_equation[:, 0])

    @property
    def all_slopes(self) -> Floats:
        return self.by_equation[:, 1:].T

    def linear(self, matrix: Floats) -> Floats:
        return self.family.combined(self.predictors(matrix))

    def rows(self, matrix: Floats) -> Floats:
        loadings = self.family.loadings(self.predictors(matrix))
        rows = (loadings[:, :, None] * super().rows(matrix)[:, None]).reshape(len(matrix), -1)
        return np.pad(rows, ((0, 0), (0, len(self.rest))))

    def gradient(self, matrix: Floats, weights: Floats) -> Floats:
        pulls = self.family.loadings(self.predictors(matrix)) * weights[:, None]
        return np.append(pulls.T @ super().rows(matrix), 0 * self.rest)

    def chords(self, matrix: Floats, origin: Floats) -> Floats:
        if self.equations == 1:
            return self.slopes
        loadings = self.family.loadings(self.predictors(matrix), self.predictors(origin))
        return loadings @ self.all_slopes.T

    def printed(self) -> Floats:
        return self._printed[0]

    @property
    def printed_columns(self) -> Ints:
        return self._printed[1]

    def of_slopes(self, changes: Floats) -> Floats:
        return self._to_values[:, self.family.constants :] @ changes

    @cached_property
    def parameters(self) -> Floats:
        """The likelihood's own parameters, for centred columns."""
        return self._to_parameters @ self.values

    def local(self, matrix: Floats, offset: Floats | None, responses: Responses) -> Local:
        constants, slopes = np.split(self.parameters, [self.family.constants])
        predictors = (matrix - self.centres) @ slopes.reshape(-1, self.equations)
        predictors += 0 if offset is None else offset[:, None]
        with np.errstate(all="ignore"):
            return self.family.joint_loss(responses)(constants, predictors)

    def whitened_scores(self, matrix: Floats, local: Local) -> Floats:
        """Gives each row's influence on the parameters, in the last columns of `root`."""
        root = (self._to_parameters @ self.root)[:, len(self.values) - len(self.parameters) :]
        return local.row_scores(matrix - self.centres) @ root

    def shown_as(self, family: JointFamily) -> Self:
        """Gives the same model, arranged for another side of the response."""
        change = family.to_values(len(self.centres)) @ self._to_parameters
        return replace(self, values=change @ self.values, root=change @ self.root, family=family)

    @cached_property
    def _printed(self) -> tuple[Floats, Ints]:
        return self.family.printed(self.centres)

    @cached_property
    def _to_values(self) -> Floats:
        return self.family.to_values(len(self.centres))

    @cached_property
    def _to_parameters(self) -> Floats:
        change = self._to_values
        is_square = change.shape[0] == change.shape[1]
        return np.linalg.inv(change) if is_square else change.T
