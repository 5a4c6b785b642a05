"""Some of the final model's rows in least-squares form."""

import math

import numpy as np

from formsel.pipeline.encoded import linear_of
from formsel.pipeline.model import Model
from formsel.solvers.batch import Batch
from formsel.support.arrays import Ints

ALONE = 1 - 1e-6
"""The leverage of a row that has a parameter to itself."""


class Residuals:
    """Everything is per case: a row that repeats counts `repeats` times."""

    def __init__(self, model: Model, columns: Ints, batch: Batch) -> None:
        estimates, family = model.estimates, model.family
        self.model, self.batch, self.repeats = model, batch, batch.repeats
        self.linear = linear_of(estimates, columns, batch)
        working = batch.working(family, self.linear)
        self.root_weights = np.sqrt(working.prior)
        scale = self.root_weights / math.sqrt(estimates.dispersion)
        self.standard = (working.y - self.linear) * scale
        """Pearson residuals in units of the model's own noise."""
        self.basis = estimates.rows(batch.design.matrix(columns)) * scale[:, None] @ estimates.root
        """Orthonormal columns that span the weighted design, in the estimates' own coordinates."""
        self.leverage = np.einsum("ij,ij->i", self.basis, self.basis).clip(max=1)
        judged = self.leverage < ALONE
        rest = np.where(judged, 1 - self.leverage, 1)
        self.variances = np.where(judged, self.standard**2 / rest, 1.0)
        """Each row's own estimate of its noise (HC2). A row that fits itself gets the average."""
        self.cooks = self.variances * judged * self.leverage / rest / max(self.basis.shape[1], 1)
