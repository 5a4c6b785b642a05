"""What the likelihoods of all the models of one family on the same rows share."""

from dataclasses import dataclass

from formsel.families.base import Family
from formsel.solvers.linear import LeastSquares
from formsel.solvers.training import TrainingSample
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class SharedLikelihood:
    training: TrainingSample
    family: Family

    @property
    def rows(self) -> float:
        return self.training.totals.repeats

    @cached_property
    def least_squares(self) -> LeastSquares:
        """The linear problem with a column for each slope, which settles ranks and aliasing."""
        return self.training.least_squares

    @property
    def null_rank(self) -> int:
        return self.least_squares.null_rank

    @property
    def estimates_dispersion(self) -> bool:
        return self.family.estimates_dispersion

    @property
    def extra_parameters(self) -> int:
        return self.family.extra_parameters

    @property
    def weight(self) -> float:
        return self.training.least_squares.summary.weight
