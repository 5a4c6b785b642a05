"""Some of the final model's rows in least-squares form."""

import math
from collections.abc import Mapping

import numpy as np

from formsel.pipeline.encoded import linear_of
from formsel.pipeline.model import Model
from formsel.solvers.batch import Batch
from formsel.solvers.fitted import LevelEffects
from formsel.solvers.joint.estimates import JointEstimates
from formsel.support.arrays import Floats, Ints
from formsel.support.caching import cached_property

ALONE = 1 - 1e-6
"""The leverage of a row that has a parameter to itself."""


class Residuals:
    """Everything is per case: a row that repeats counts `repeats` times."""

    def __init__(
        self, model: Model, columns: Ints, levels: Mapping[str, LevelEffects], batch: Batch
    ) -> None:
        estimates, family = model.estimates, model.family
        self.model, self.batch, self.repeats = model, batch, batch.repeats
        self.linear = linear_of(estimates, columns, batch)
        working = batch.working(family, self.linear)
        self.root_weights = np.sqrt(working.prior)
        scale = self.root_weights / math.sqrt(estimates.dispersion)
        self.standard = (working.y - self.linear) * scale
        """Pearson residuals in units of the model's own noise."""
        self._matrix = batch.design.matrix(columns) if family.is_joint else None
        rows, own = estimates.rows(batch.design.matrix(columns)), np.zeros(len(batch))
        for key, each in levels.items():  # a sparse factor takes over a part of every row
            codes = batch.design.codes(key)
            rows -= each.loadings[codes]
            own += working.prior * each.variances[codes]
        self.basis = rows * scale[:, None] @ estimates.root
        """Orthonormal columns that span the weighted design, in the estimates' own coordinates."""
        self.leverage = (np.einsum("ij,ij->i", self.basis, self.basis) + own).clip(max=1)
        judged = self.leverage < ALONE
        rest = np.where(judged, 1 - self.leverage, 1)
        self.variances = np.where(judged, self.standard**2 / rest, 1.0)
        """Each row's own estimate of its noise (HC2). A row that fits itself gets the average."""
        self.cooks = self.variances * judged * self.leverage / rest / max(self.basis.shape[1], 1)

    @cached_property
    def pulls(self) -> Floats:
        """Gives how far one case of each row moves the estimates, in the coordinates of `basis`."""
        estimates, batch = self.model.estimates, self.batch
        pulls = self.basis * self.standard[:, None]
        if isinstance(estimates, JointEstimates) and self._matrix is not None:
            local = estimates.local(self._matrix, batch.offset, batch.responses)
            own = estimates.whitened_scores(self._matrix, local) / self.repeats[:, None]
            pulls[:, pulls.shape[1] - own.shape[1] :] = own
        return np.asarray(pulls)
