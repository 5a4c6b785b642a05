"""How the noise of a single outcome varies from row to row, and how it is distributed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from formsel.support.arrays import Floats


@dataclass(frozen=True)
class Spread:
    """The noise is a multiple of the model's own, which is log-linear in a few of its columns."""

    columns: Sequence[int]
    """They count the linear predictor as the last column."""
    slopes: Sequence[float]
    """The intercept comes first."""
    bounds: Sequence[float]
    """Those of the log of the multiple."""
    quantiles: Sequence[float]
    """Those of the scaled residuals at `SCORES`. There are none if they are about normal."""

    def multiples(self, matrix: Floats, linear: Floats) -> Floats:
        low, high = self.bounds
        own = np.column_stack([matrix, linear])[:, list(self.columns)]
        return np.asarray(np.exp(np.clip(self.slopes[0] + own @ self.slopes[1:], low, high)))

    def at(self, scores: Floats) -> Floats:
        """Gives the quantiles at these normal scores. Past the last, they grow in proportion."""
        within = scores.clip(SCORES[0], SCORES[-1])
        stretch = np.maximum(np.abs(scores) / SCORES[-1], 1)
        return np.interp(within, SCORES, self.quantiles) * stretch if self.quantiles else scores


SCORES = np.linspace(-2.75, 2.75, 23)
