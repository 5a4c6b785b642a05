"""A fit with absorbed factors on some rows, judged on the others, for `score="cv"`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from formsel.families.base import Family
from formsel.solvers.absorbed.design import LevelPart
from formsel.solvers.absorbed.linear import AbsorbedFit
from formsel.solvers.batch import Batch
from formsel.solvers.fitting import empty_fit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class AbsorbedFold:
    fit: Any
    judged: LevelPart
    family: Family
    """It has the null model's shape, so that every model is judged by one yardstick."""

    @classmethod
    def of(cls, batch: Batch, family: Family, train: Mask, test: Mask) -> Self:
        fit: Any = empty_fit(TrainingSample.of_batch(batch.take(train)), family)
        if isinstance(fit, AbsorbedFit):
            return cls(fit, fit.equations.design.coder(batch.take(test)), family)
        return cls(fit, fit.likelihood.design.coder(batch.take(test)), fit.optimum.family)

    def with_terms(self, terms: Mask) -> Self:
        return replace(self, fit=self.fit.with_terms(terms))

    def error(self) -> float:
        return self._error_of(self.fit)

    def errors(self, terms: Ints) -> Floats:
        return np.array([self._error_of(self.fit.toggle(int(term))) for term in terms])

    def _error_of(self, fit: Any) -> float:
        error = self.judged.likelihood(self.family, np.arange(0), fit.beta).deviance
        return error if np.isfinite(error) else np.inf
