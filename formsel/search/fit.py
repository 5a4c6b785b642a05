"""All that a search knows about a model."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, Self, runtime_checkable

from formsel.support.arrays import Floats, Ints, Mask

LEAST_DEVIANCE = 1e-300
"""Scores take the log of a deviance, so this stands in for zero."""


class Neighbours(NamedTuple):
    """For each of some terms, the model with that term flipped in or out."""

    deviance: Floats
    rank: Ints


class NeighbourBounds(NamedTuple):
    """What is known of each neighbouring model's deviance without refitting it."""

    floor: Floats
    likely: Floats
    rank: Ints


class Contest(NamedTuple):
    """Says that only the best of some moves matters, so a fit may skip refitting the others."""

    merit: Callable[[Ints, Floats, Ints], Floats]
    """From positions among the moves, deviances and ranks. Lower wins; it rises with deviance."""
    bar: float
    """What the best must beat to be of any use."""


class Likelihood(Protocol):
    @property
    def rows(self) -> float: ...

    @property
    def null_deviance(self) -> float: ...

    @property
    def null_rank(self) -> int: ...

    @property
    def estimates_dispersion(self) -> bool:
        """Whether tests are F rather than chi-squared."""

    @property
    def extra_parameters(self) -> int:
        """How many parameters are estimated beside the coefficients, such as the variance."""

    def minus_two_log(self, deviance: Floats) -> Floats:
        """-2 log likelihood. It must rise with the deviance."""


class Fit(Protocol):
    @property
    def terms(self) -> Mask: ...

    @property
    def deviance(self) -> float: ...

    @property
    def rank(self) -> int: ...

    @property
    def likelihood(self) -> Likelihood: ...

    def add1_drop1(self, terms: Ints, contest: Contest | None = None) -> Neighbours:
        """In a contest, a move that provably loses may get a lower bound for its deviance."""

    def add1_drop1_bounds(self, terms: Ints) -> NeighbourBounds: ...

    def rank_with(self, terms: Mask) -> int: ...

    @property
    def effort(self) -> float:
        """Roughly the seconds that a neighbouring fit takes, worked out from sizes alone."""

    def quadratic(self, terms: Mask) -> "Fit | None":
        """The least-squares model of one scoring step, good for these terms; None if separated."""

    def toggle(self, term: int) -> Self: ...

    def with_terms(self, terms: Mask) -> Self:
        """A model that may differ from this one in many terms."""


@runtime_checkable
class CostlyNeighbours(Protocol):
    """A fit whose neighbours are best found one at a time, and only when they are needed."""

    def is_idle(self, term: int) -> bool:
        """Tells whether the model spans as much without this term."""


@runtime_checkable
class LinearAlgebra(Fit, Protocol):
    """A fit whose deviance is a sum of squares, which quicker code can take over."""

    @property
    def residual(self) -> Floats: ...

    @property
    def least_deviance(self) -> float: ...

    def remainders(self, terms: Mask) -> tuple[Floats, Ints, Floats]:
        """Gives the residuals of these outside terms' columns, with their terms and tolerances."""

    def weakest_first(self, terms: Ints) -> Iterator[tuple[int, float]]:
        """The order in which these would leave, each with the deviance after it has.

        Each takes one from the rank. It ends early at any doubt, such as a tie or aliasing.
        """

    def without(self, terms: Ints) -> Self: ...


class Fold(Protocol):
    """A fit on some rows, and its error on the others."""

    def with_terms(self, terms: Mask) -> Self: ...

    def error(self) -> float: ...

    def errors(self, terms: Ints) -> Floats:
        """Gives the held-out error with each of these terms flipped in turn."""
