"""How far a variable's true shape may stray from the simple one that `auto()` gave it.

The discrepancy is a Brownian motion along the variable's ranks (Kennedy and O'Hagan 2001). Its
variance is unknown, and is averaged over as the residuals suggest.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from formsel.inference.residuals import Residuals
from formsel.support.arrays import Floats, weighted_quantile
from formsel.support.ramps import ramps

_SEGMENTS = 24
_SIZES = 2.0 ** np.arange(0, 12)  # prior variances, over the best-known direction's own variance
# Set by simulation; docs/benchmarks.md gives the coverage on other seeds.
_ODDS_OF_SIMPLE, _ODDS_OF_CURVE, _DECAY = 3.0, 0.4, 0.1  # the first two are of no discrepancy


@dataclass(frozen=True, eq=False)
class Discrepancy:
    knots: Floats
    overlaps: Floats
    """Each ramp's part within the model's own columns, in whitened coordinates."""
    axes: Floats
    variances: Floats
    """Those of the posterior along each axis, a row for each prior variance."""
    means: Floats
    chances: Floats
    """The posterior probability of each prior variance. The rest is that of no discrepancy."""

    @classmethod
    def of(cls, residuals: Residuals, values: Floats, drawn: Floats, is_curve: bool) -> Self | None:
        """`drawn` is each row's chance of being among these. Two values leave no room to stray."""
        model, repeats = residuals.model, residuals.repeats
        shares = np.append(np.linspace(0, 1, _SEGMENTS + 1), [0.01, 0.99])
        if len(knots := np.unique(weighted_quantile(values, repeats, shares))) < 3:
            return None
        scale = residuals.root_weights / math.sqrt(model.estimates.dispersion)
        columns = ramps(values, knots.tolist()) * scale[:, None]
        overlaps = residuals.basis.T @ (columns * repeats[:, None])
        rest = columns - residuals.basis @ overlaps
        # A penalty counts as rows, whose residuals are minus its root times the slopes.
        root = model.spec.penalty_root / math.sqrt(model.estimates.dispersion)
        moved = root @ model.estimates.root[model.spec.intercept :][: root.shape[1]] @ overlaps
        information = rest.T @ (rest * repeats[:, None]) + moved.T @ moved
        score = (repeats * residuals.standard) @ rest + (root @ model.estimates.slopes) @ moved
        noise = repeats * residuals.standard**2
        worth = 1 / max(float(noise @ (1 / drawn)) / max(noise.sum(), 1e-300), 1.0)
        sizes, axes = np.linalg.eigh(worth * information)
        if sizes[-1] < 1e-9 * worth * (repeats @ scale**2):
            return None
        score, priors = worth * score @ axes, _SIZES[:, None] / sizes[-1]
        growth = 1 + priors * sizes.clip(0)
        log_factors = (priors * score**2 / growth - np.log(growth)).sum(axis=1) / 2
        log_priors = special.log_softmax(-_DECAY * np.log(_SIZES))
        none = math.log(_ODDS_OF_CURVE if is_curve else _ODDS_OF_SIMPLE)
        chances = special.softmax(np.append(log_factors + log_priors, none))
        return cls(knots, overlaps, axes, priors / growth, priors / growth * score, chances[:-1])

    def of_contrasts(self, ends: Floats, slopes: Floats, whitened: Floats) -> tuple[Floats, Floats]:
        """Gives the mean and the variance of what each contrast may miss.

        `ends` and `slopes` hold each one's two values, and how fast it moves with a shift at each.
        `whitened` is its gradient in the model's own coefficients.
        """
        start, end = (ramps(each, self.knots.tolist()) for each in ends.T)
        direct = end * slopes[:, 1:] - start * slopes[:, :1]
        along = (direct - whitened @ self.overlaps) @ self.axes
        means, variances = along @ self.means.T, along**2 @ self.variances.T
        mean = means @ self.chances
        return mean, ((variances + means**2) @ self.chances - mean**2).clip(0)
