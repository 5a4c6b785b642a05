"""How the noise of a single outcome varies from row to row, and how it is distributed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from formsel.data.column import Kind
from formsel.data.imputation import donor_matrix
from formsel.data.table import Table
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class Spread:
    """The noise is a multiple of the model's own, which is log-linear in a few of its columns."""

    columns: Sequence[int]
    """They count the model's columns, then its linear predictor, then the `donors`."""
    donors: Sequence[Sequence[Any]]
    """Dropped columns that tell the noise: a name, any level, a kind, and a mean for their gaps."""
    slopes: Sequence[float]
    """The intercept comes first."""
    bounds: Sequence[float]
    """The limits on the log of the multiple."""
    quantiles: Sequence[float]
    """The scaled residuals' quantiles at `SCORES`. There are none if they are about normal."""

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: Kind(kind) for name, _, kind, _ in self.donors}

    def multiples(self, matrix: Floats, linear: Floats, table: Table) -> Floats:
        low, high = self.bounds
        others = donor_matrix(table, [(name, level) for name, level, *_ in self.donors])
        others = np.where(np.isnan(others), [each[-1] for each in self.donors], others)
        own = np.column_stack([matrix, linear, others])[:, list(self.columns)]
        return np.asarray(np.exp(np.clip(self.slopes[0] + own @ self.slopes[1:], low, high)))

    def at(self, scores: Floats) -> Floats:
        """Gives the quantiles at these normal scores. Past the last, they grow in proportion."""
        within = scores.clip(SCORES[0], SCORES[-1])
        stretch = np.maximum(np.abs(scores) / SCORES[-1], 1)
        return np.interp(within, SCORES, self.quantiles) * stretch if self.quantiles else scores


SCORES = np.linspace(-2.75, 2.75, 23)
