"""All that a penalised search knows about its rows: a smooth loss in the coefficients.

Nothing here asks that the loss be a sum over rows, or that a term have one set of coefficients.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from formsel.search.fit import Fold
from formsel.support.arrays import Floats, Ints

Basis = Any
"""A sparse matrix. Each row makes one variable from the standardised columns and any constant."""


class Standardised(NamedTuple):
    """The candidates' columns, less their centres and over their scales."""

    root: Floats
    """Its cross-products are their weighted mean products."""
    owners: Ints
    tolerance: Floats
    centres: Floats
    scales: Floats
    """Their root mean squares about the centres."""
    spreads: Floats
    """Their standard deviations, which are below 1 only where they are not centred."""
    constants: int
    """How many intercepts follow them."""
    level: float
    """What is added to every linear predictor, so that a huge mean costs no digits."""
    unit: float
    """The scale of a least-squares response, and otherwise 1."""
    weight: float
    equations: int = 1
    """How many slopes each regressor has. Each counts as a column here."""


class Evaluation(NamedTuple):
    """Some losses, each at its own coefficients. Every array has a row for each loss."""

    beta: Floats
    loss: Floats
    """Half the mean deviance of the rows that it is fitted to."""
    held_out: Floats
    """The total deviance of the rows that it is judged on."""
    gradient: Floats
    """It points downhill."""
    curvature: Callable[[Ints], Floats]
    """Gives the second derivatives in some of the coefficients."""


class Losses(Protocol):
    """The loss of all the rows, or that of each fold, in the variables of one basis."""

    @property
    def start(self) -> Floats:
        """Coefficients with no slopes, at which each loss is finite."""

    @property
    def rows(self) -> float:
        """The fewest that any of them is fitted to."""

    @property
    def held_out_weights(self) -> Floats: ...

    @property
    def is_quadratic(self) -> bool: ...

    @property
    def effort(self) -> float:
        """Roughly the seconds that an evaluation takes, worked out from sizes alone."""

    def at(self, beta: Floats) -> Evaluation: ...


class Sample(Protocol):
    """The rows of one search, in the forms that a method may need beyond their fits."""

    def folds(self) -> Sequence[Fold]:
        """Gives a fit for each fold, or none if there are no rows to hold out."""

    @property
    def standardised(self) -> Standardised: ...

    def loss(self, basis: Basis) -> Losses: ...

    def fold_losses(self, basis: Basis) -> Losses: ...
