"""What the families with several intercepts, or with a baseline in their place, have in common.

Their likelihood is in the whole response, which is `Responses.detail`. Every figure of a report
is about one side of it, such as the share that gives the top answers. That side is `y`, and it
has a link and a loss as a yes/no outcome does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from formsel.families.base import Family, Loss, Responses
from formsel.families.binomial import Binomial
from formsel.support.arrays import Floats, Ints


class Local(ABC):
    """The likelihood of some rows at one point.

    Its parameters are the constants, and then each column's slope in each equation.
    """

    deviance: float
    scores: Floats
    """The log likelihood's slope in each row's linear predictors."""

    @abstractmethod
    def gradient(self, x: Floats) -> Floats: ...

    @abstractmethod
    def information(self, x: Floats) -> Floats: ...

    @abstractmethod
    def row_scores(self, x: Floats) -> Floats:
        """Gives each row's part of the gradient."""

    @abstractmethod
    def row_losses(self) -> Floats:
        """Gives each row's part of the deviance, before weights."""

    def bends(self) -> Floats:
        """Gives each row's information on its own linear predictor, if there is only one."""
        raise NotImplementedError

    def departures(self, x: Floats) -> tuple[Floats, Floats]:
        """Gives the gradient and information with more parameters, which are zero here.

        They let each column's slope depart from the proportion that the family assumes. They come
        last, and each column has equally many.
        """
        raise NotImplementedError


JointLoss = Callable[[Floats, Floats], Local]
"""Takes the constants, and the linear predictors with a column for each equation."""


@dataclass(frozen=True)
class JointFamily(Family):
    """A fitted model's `values` are an intercept and slopes for that side, and then any others."""

    predicts_probability = True
    is_joint = True
    reach: ClassVar[float] = 1.0
    """The most that a row's log probabilities move apart, per unit of its linear predictors."""
    penalty_scale: ClassVar[float] = 1.0

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    @property
    @abstractmethod
    def constants(self) -> int:
        """How many parameters the model with no terms has."""

    @property
    def equations(self) -> int:
        return 1

    @abstractmethod
    def joint_loss(self, responses: Responses) -> JointLoss: ...

    @abstractmethod
    def side(self, detail: Floats) -> Floats:
        """Gives `y`."""

    def totals(self, responses: Responses) -> Floats:
        """Gives the weight of each class."""
        return np.empty(0)

    def start(self, totals: Floats) -> Floats:
        """Gives the constants of the model with no terms."""
        return np.empty(0)

    @abstractmethod
    def to_values(self, width: int) -> Floats:
        """Gives the matrix that turns the likelihood's parameters into `values`."""

    @abstractmethod
    def printed(self, centres: Floats) -> tuple[Floats, Ints]:
        """Gives the rows that turn `values` into R's coefficients, and each one's column or -1."""

    @abstractmethod
    def coefficient_names(self, columns: Sequence[str]) -> list[str]: ...

    def combined(self, predictors: Floats) -> Floats:
        """Gives the linear predictor of `y`, from a column for each equation of `values`."""
        return predictors[:, 0]

    def loadings(self, predictors: Floats, origin: Floats | None = None) -> Floats:
        """Gives the slopes of `combined`, or else its chords from an origin."""
        return np.ones_like(predictors)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def loss(self, y: Floats) -> Loss:
        return Binomial("logit").loss(y)

    def to_statsmodels(self, families: Any, link: Any) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Classes(JointFamily):
    """A family whose response is one of three or more classes."""

    classes: tuple[str, ...] = ()
    shown: int = 0
    """The class that figures are about."""

    links = ("logit",)
    most_classes: ClassVar[int]

    @property
    def constants(self) -> int:
        return len(self.classes) - 1

    def totals(self, responses: Responses) -> Floats:
        return np.bincount(class_codes(responses), responses.weights, len(self.classes)) * 1.0

    @abstractmethod
    def probabilities(self, predictors: Floats, rest: Floats) -> Floats:
        """Gives a column for each class. `rest` are the `values` that belong to no equation."""


def class_codes(responses: Responses) -> Ints:
    assert responses.detail is not None
    return responses.detail[:, 0].astype(np.intp)
