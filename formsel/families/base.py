"""What every family provides. The rest of formsel knows a family only through this class."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from formsel.chunks.passes import Task
from formsel.families.links import LINKS, Link
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property


class Derivatives(NamedTuple):
    """Each row's loss and its derivatives in the linear predictor, before weights."""

    loss: Floats
    """Half the unit deviance."""
    score: Floats
    """Minus the slope of the loss."""
    curvature: Floats
    """What a Newton step divides by: the observed information, or else the expected."""


Loss = Callable[[Floats], Derivatives]
"""Takes the linear predictor. It works on the log scale, so that a far row does not overflow."""


class Requirement(NamedTuple):
    """A condition on every value of the response, and what to tell a user whose values fail it."""

    holds: Callable[[Floats], Mask]
    problem: str
    fix: str


@dataclass(frozen=True, eq=False)
class Responses:
    """The responses of some rows."""

    y: Floats
    weights: Floats
    """The product of precisions, frequencies and trials."""
    trials: Floats
    """The trials of one repeat of each row, which are its precisions if it counts no trials."""
    detail: Floats | None = None
    """A row for each response, where `y` is only the side of it that a report is about."""
    counts: Floats | None = None
    """How many independent cases each row holds, if not one."""

    def take(self, rows: Ints | Mask) -> "Responses":
        parts = (self.y, self.weights, self.trials, self.detail, self.counts)
        taken: list[Any] = [None if each is None else each[rows] for each in parts]
        return Responses(*taken)

    @cached_property
    def distinct(self) -> tuple[Floats, Floats]:
        """The positive values and their weights. Counts repeat, and gamma functions are slow."""
        values, codes = np.unique(self.y, return_inverse=True)
        return values[values > 0], np.bincount(codes, self.weights).astype(float)[values > 0]


class Constants(Protocol):
    """What the likelihoods of all the models of one search have in common."""

    @property
    def weight(self) -> float:
        """The sum of the rows' weights."""

    @property
    def saturated(self) -> float:
        """The sum of `Family.saturated` over the rows."""

    @property
    def full_dispersion(self) -> float:
        """Pearson's estimate in the model with every candidate."""


@dataclass(frozen=True)
class Family(ABC):
    """A distribution of the response, with its link.

    A subclass may add fields for its parameters. They are saved with a model and shown among its
    metrics, and an option of the same name sets them.
    """

    link: str

    title: ClassVar[str]
    links: ClassVar[tuple[str, ...]]
    """The first is the default."""
    checks: ClassVar[tuple[str, ...]] = ()
    """Those of the checks for particular families that apply to this one."""
    estimates_dispersion: ClassVar[bool] = False
    """If so, tests are F and t rather than chi-squared and normal."""
    extra_parameters: ClassVar[int] = 0
    """How many are estimated beside the coefficients."""
    has_likelihood: ClassVar[bool] = True
    """If not, scores are quasi-likelihood ones, and the metrics have no AIC."""
    is_least_squares: ClassVar[bool] = False
    """Whether the errors are normal, so that a fit needs only cross-products."""
    predicts_probability: ClassVar[bool] = False
    """Whether the response is an event, or a share of trials."""
    has_shape: ClassVar[bool] = False
    """Whether each model estimates a parameter of its own, by `with_best_shape`."""
    is_joint: ClassVar[bool] = False
    """Whether it is a `JointFamily`."""
    is_row_sum: ClassVar[bool] = True
    """Whether the likelihood is a sum over rows, so that they may come in chunks."""

    def __str__(self) -> str:
        return f"{self.title} ({self.link} link)" if self.link != "identity" else self.title

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def parameters(self) -> dict[str, Any]:
        """Gives the parameters that are set, by name."""
        values = asdict(self).items()
        return {name: value for name, value in values if name != "link" and value is not None}

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        return ()

    @property
    def statsmodels_unit(self) -> float:
        """What the response is divided by for statsmodels."""
        return 1.0

    @property
    def link_function(self) -> Link:
        return LINKS[self.link]

    @property
    def has_deviance_bounds(self) -> bool:
        """Whether one Newton step bounds a neighbouring model's deviance, sparing most refits."""
        return self.link_function.is_self_concordant and not self.has_shape

    def mean(self, linear: Floats) -> Floats:
        return self.link_function.mean(linear)

    def prediction(self, linear: Floats) -> Floats:
        """Gives the mean within any limits that the fit itself ignores."""
        return self.mean(linear)

    @property
    def observes_expected_information(self) -> bool:
        """Whether the loss's curvature is free of the response, as under a canonical link."""
        low, high = self.loss(np.array([0.25, 0.75]))(np.full(2, 0.5)).curvature
        return bool(low == high)

    def information(self, linear: Floats) -> Floats:
        """Gives the expected information per case: the curvature where y equals its mean."""
        mean = np.maximum(self.mean(linear), 1e-300)
        return np.maximum(self.loss(mean)(linear).curvature, 1e-300)

    def scoring(self, responses: Responses, linear: Floats) -> tuple[Floats, Floats]:
        """Gives each row's score and expected information, before weights."""
        return self.loss(responses.y)(linear).score, self.information(linear)

    def actual(self, responses: Responses, linear: Floats) -> Floats:
        """Gives each row's outcome, before any transform of the response is undone."""
        return responses.y

    def observed(self, responses: Responses) -> tuple[float, float] | None:
        """Gives a group's mean and its variance, if they are not those of the rows' outcomes."""
        return None

    def explained(self, deviance: float, null_deviance: float, cases: float) -> float:
        return 1 - deviance / null_deviance

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """Gives the variance of one case, before the dispersion."""

    @abstractmethod
    def loss(self, y: Floats) -> Loss:
        """Binds the loss to these responses."""

    def compiled_loss(self, y: Floats) -> Loss:
        """Gives the same loss, for a table so long that loading compiled code would pay."""
        return self.loss(y)

    @abstractmethod
    def to_statsmodels(self, families: Any, link: Any) -> Any:
        """Gives the same family from `statsmodels.genmod.families`, with that package's link."""

    def quantiles(self, shares: Floats, mean: Floats, variance: Floats) -> Floats | None:
        """Gives quantiles of one outcome with these moments, or None if they would mean nothing."""
        return None

    def saturated(self, responses: Responses) -> float:
        """Gives -2 log likelihood where each mean equals its response, as far as rows fix it."""
        return 0.0

    def minus_two_log(self, deviance: Floats, constants: Constants) -> Floats:
        """Gives -2 log likelihood, which must rise with the deviance from 1e-300 up."""
        total = deviance + constants.saturated
        return total if self.has_likelihood else total / constants.full_dispersion

    def with_best_shape(self, fitted: Callable[[Any], tuple[Responses, Floats]]) -> Task[Self]:
        """Estimates the shape at fixed means. `fitted` gives a chunk's responses and means."""
        raise NotImplementedError

    def distance_to(self, other: Self) -> float:
        """Gives the relative change from this shape to another's."""
        raise NotImplementedError

    def calibrated(self, full_fit: Callable[[Self], tuple[Responses, Floats]]) -> Self:
        """Settles any parameter that all the models of a search must share.

        `full_fit` gives the responses and the means of the model with every candidate.
        """
        return self


@dataclass(frozen=True)
class Unbounded(Family):
    """A family for amounts or counts that have no natural upper limit."""

    ceiling: float | None = field(default=None, kw_only=True)
    """The highest prediction."""

    def prediction(self, linear: Floats) -> Floats:
        mean = self.mean(linear)
        return mean if self.ceiling is None else np.minimum(mean, self.ceiling)


def log_of_positive(y: Floats) -> Floats:
    """Gives 0 for a zero, where the log is about to be multiplied by that zero."""
    return np.log(np.where(y > 0, y, 1))
