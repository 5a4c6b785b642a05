"""What every method provides. The rest of formsel knows a method only through this class."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from formsel.errors import FitError, OptionError, counted
from formsel.methods.arguments import argument, count, terms
from formsel.methods.lasso.path import Path
from formsel.results.messages import Message
from formsel.search.fit import Fit
from formsel.search.losses import Sample
from formsel.search.ranking import Ranking
from formsel.search.scores import Score
from formsel.search.space import Space
from formsel.search.stepwise import Move


@dataclass(frozen=True)
class Search:
    """What one run of a method found."""

    start: Fit
    end: Fit
    score: Score
    """The method's own score, or AIC where it goes by p-values or by cross-validation."""
    moves: list[Move] = field(default_factory=list)
    ranking: Ranking | None = None
    """The leading models, if the method ranks whole models."""
    is_cross_validated: bool = False
    path: Path | None = None
    """The solutions by penalty, if the method has one. They then hold the moves."""


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A way to choose terms, with the arguments that the formula gave it."""

    keep: tuple[str, ...] = argument(terms, ())
    max_terms: int | None = argument(count)

    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    arguments: ClassVar[tuple[str, ...]]
    """The fields that a directive may set, in positional order."""
    selects: ClassVar[bool] = True
    """Whether it can leave a term out, so that intervals must allow for the choice."""
    absorbs: ClassVar[bool] = False
    """Whether it asks only for fits, so that a factor's levels need no columns of their own."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Fills in the defaults. It raises `BadArgument` if the arguments do not go together."""
        return cls(**given)

    @classmethod
    def like(cls, other: "Method") -> Self:
        """Gives this method with whichever of another's arguments it can use."""
        return cls._of_usable(other.given)

    @classmethod
    def _of_usable(cls, given: dict[str, Any]) -> Self:
        return cls.of(**{name: value for name, value in given.items() if name in cls.arguments})

    @property
    def given(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in self.arguments}
        return {name: value for name, value in values.items() if value not in (None, ())}

    def __str__(self) -> str:
        listed = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in self.given.items())
        return f"{self.name}({', '.join(listed)})"

    def with_test(self, test: str) -> Self:
        """Applies the option `test=`."""
        raise OptionError(
            f"test= applies to p-value levels, and {self} has none. "
            "Use a method such as bidirectional(enter=0.05, stay=0.05)."
        )

    @abstractmethod
    def description(self) -> Message:
        """Says in plain words how the terms were chosen."""

    @property
    def score_name(self) -> str:
        """The score that the table of steps shows."""
        return "aic"

    @property
    def tunes(self) -> bool:
        """Whether folds choose a setting, so that they must respect any dependence of the rows."""
        return False


@dataclass(frozen=True, kw_only=True)
class SubsetMethod(Method):
    """A method that chooses among the terms as they were typed, and sees only their losses."""

    @abstractmethod
    def run(self, empty: Fit, space: Space, sample: Sample | None = None) -> Search:
        """Chooses a model in the space. `empty` is the fit with no terms."""

    def for_reruns(self) -> Self:
        """Gives the form in which validation and resampling repeat this method."""
        return self

    def margin(self, found: Search, deviance: float, rank: int) -> float:
        """Tells how clearly a term stays, given the deviance and rank of the model without it.

        The margin rises with the deviance, and is zero at the selection threshold.
        """
        without = found.score(np.array([deviance]), rank, int(found.end.terms.sum()) - 1)
        return float(min(without[0] - found.score.of_fit(found.end), 1e300))

    def can_be_bisected(self, found: Search) -> bool:
        """Tells whether a selection threshold may be sought by rerunning on summaries."""
        return not found.is_cross_validated

    def work(self, found: Search, per_fit: float) -> float:
        """Estimates a rerun's work from that of one fit. It sets counts, and never a method."""
        return per_fit * (len(found.moves) + 1)

    def best_by_size(self, found: Search, space: Space) -> list[Ranking]:
        """Gives the best model with each number of terms, if the method can find them."""
        return []

    def _smallest(self, empty: Fit, space: Space) -> Fit:
        fit = empty.with_terms(space.forced)
        if fit.rank >= fit.likelihood.rows:
            raise FitError(
                f"With {counted(fit.likelihood.rows, 'row')}, the terms in keep= leave nothing to "
                "estimate the error. Keep fewer."
            )
        return fit

    def _full(self, empty: Fit) -> Fit:
        fit = empty.with_terms(~empty.terms)
        if fit.rank >= fit.likelihood.rows:
            raise FitError(
                f"{self.name}() starts from the model with every candidate, and there are too few "
                f"rows for it: {counted(len(fit.terms), 'term')} fit the "
                f"{counted(fit.likelihood.rows, 'row')} exactly, which leaves no degrees of "
                "freedom for a test. Use forward() or bidirectional(), or give fewer candidates."
            )
        return fit
