"""What the final fit of a model gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

from formsel.families.base import Family
from formsel.search.fit import Likelihood
from formsel.solvers.estimates import Estimates
from formsel.support.arrays import Floats
from formsel.support.levels import LevelSystem


class LevelEffects(NamedTuple):
    """The levels of one sparse factor."""

    effects: Floats
    variances: Floats
    """They are relative to the dispersion, and hold the other coefficients fixed."""
    loadings: Floats
    """The part of a row of the design that its level takes over, a row for each level."""
    system: LevelSystem
    """The equations of all the model's sparse factors."""
    start: int
    """Where this one's levels begin in them."""


@dataclass(frozen=True, eq=False)
class Fitted:
    estimates: Estimates
    family: Family
    deviance: float
    null_deviance: float
    scored_deviance: float
    """The deviance as the search's scores take it."""
    likelihood: Likelihood
    df: Floats
    """Each estimate's effective degrees of freedom, which a penalty brings below 1."""
    separating: tuple[int, ...] = ()
    """If any, `estimates` are Firth's, and the deviance is the limit that the likelihood nears.

    In a model with penalties, these terms get a weak one instead.
    """
    levels: dict[str, LevelEffects] = field(default_factory=dict)
    shifts: Floats | None = None
    """What each stratum's own baseline adds to the linear predictor."""

    @property
    def rank(self) -> float:
        """The effective number of coefficients, which is whole if none has a penalty."""
        return round(self.df.sum()) if not (self.df % 1).any() else float(self.df.sum())

    @property
    def r2(self) -> float:
        return self.family.explained(self.deviance, self.null_deviance, self.likelihood.rows)
