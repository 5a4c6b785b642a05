"""What backward, forward and bidirectional selection have in common."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from formsel.methods.arguments import BadArgument, argument, level, one_of
from formsel.methods.base import Method, Search
from formsel.methods.scored import Scored
from formsel.results.messages import Message
from formsel.search.fit import Fit
from formsel.search.losses import Sample
from formsel.search.rules import ByCrossValidation, ByLevels, ByScore, Rule
from formsel.search.scores import Score
from formsel.search.significance import likelihood_ratio
from formsel.search.space import Space
from formsel.search.stepwise import stepwise

_DEFAULT_LEVEL = 0.05
_LEVELS = ("enter", "stay")


@dataclass(frozen=True, kw_only=True)
class Stepwise(Scored):
    """Terms enter if the method takes `enter`, and leave if it takes `stay`."""

    enter: float | None = argument(level)
    stay: float | None = argument(level)
    test: str | None = argument(one_of("lr", "score", "wald"))
    stay_test: str | None = argument(one_of("lr", "wald"))

    @classmethod
    def of(cls, **given: Any) -> Self:
        if "score" not in given:
            given = {name: _DEFAULT_LEVEL for name in _LEVELS if name in cls.arguments} | given
        elif given.keys() & {*_LEVELS, "test", "stay_test"}:
            raise BadArgument("Give either p-value levels and tests, or a score, not both.")
        return super().of(**given)

    @classmethod
    def like(cls, other: Method) -> Self:
        """One level serves for both entry and removal."""
        either = other.given.get("enter") or other.given.get("stay")
        return cls._of_usable(dict.fromkeys(_LEVELS if either else (), either) | other.given)

    def with_test(self, test: str) -> Self:
        return super().with_test(test) if self.score else replace(self, test=self.test or test)

    def run(self, empty: Fit, space: Space, sample: Sample | None = None) -> Search:
        start = self._start(empty, space)
        score = Score.of("aic" if self.score in (None, "cv") else self.score_name, start)
        held_out = list(sample.folds()) if sample and self.score == "cv" else []
        # With no rows to hold out, AIC stands in for cross-validation (Stone 1977).
        rule: Rule = ByCrossValidation(held_out) if held_out else ByScore(score)
        if self.score is None:
            test = self.test or "lr"
            rule = ByLevels(self.enter, self.stay, test, self.stay_test or test)
        enters, removes = (name in self.arguments for name in _LEVELS)
        end, moves = stepwise(start, space, rule, enters=enters, removes=removes)
        return Search(start, end, score, moves, is_cross_validated=bool(held_out))

    def _start(self, empty: Fit, space: Space) -> Fit:
        return self._smallest(empty, space)

    def margin(self, found: Search, deviance: float, rank: int) -> float:
        if self.score is not None:
            return super().margin(found, deviance, rank)
        end, without = found.end, (np.array([deviance]), np.array([rank]))
        tests = likelihood_ratio(end.likelihood, (end.deviance, end.rank), without)
        return math.log(min(filter(None, (self.enter, self.stay)))) - float(tests.log_p[0])

    def description(self) -> Message:
        if self.score is not None:
            return super().description()
        levels = {name: f"{value:g}" for name, value in self.given.items() if name in _LEVELS}
        return Message(f"method.{self.name}.by_levels", **levels)
