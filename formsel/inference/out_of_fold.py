"""The predictions of rows that a model had not seen."""

from dataclasses import dataclass

import numpy as np

from formsel.families.base import Family, Responses
from formsel.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """For each of the rows drawn that was predicted while held out."""

    rows: Ints
    actual: Floats
    predicted: Floats
    baseline: Floats
    """The prediction with no variable: the other rows' mean, allowing for any offset."""
    median_guess: Floats
    """The plain guess that a median miss should be set against."""
    loss: Floats
    """On the model's own scale: the squared error, or the deviance."""
    baseline_loss: Floats
    weights: Floats
    folds: int
    scheme: str
    baseline_name: str = "average"
    hits: Floats | None = None
    """For classes, whether the likeliest was the true one, and the same for the commonest."""
    censored: tuple[Family, Responses] | None = None
    """The whole responses, where `actual` is only a guess for some rows."""

    def actual_in(self, rows: Mask) -> float:
        if self.censored and (found := self.censored[0].observed(self.censored[1].take(rows))):
            return found[0]
        return float(np.average(self.actual[rows], weights=self.weights[rows]))
