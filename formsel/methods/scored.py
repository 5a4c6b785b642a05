"""What the methods that can go by a score have in common."""

from dataclasses import dataclass
from typing import Any, Self

from formsel.methods.arguments import BadArgument, argument, one_of
from formsel.methods.base import SubsetMethod
from formsel.results.messages import Message

SCORES = ("aic", "aicc", "bic", "ebic", "cp", "adj_r2", "r2", "cv")


@dataclass(frozen=True, kw_only=True)
class Scored(SubsetMethod):
    score: str | None = argument(one_of(*SCORES))

    absorbs = True

    @classmethod
    def of(cls, **given: Any) -> Self:
        if given.get("score") == "r2" and "max_terms" not in given:
            raise BadArgument('score="r2" always prefers the full model. Add max_terms=.')
        return cls(**given)

    @property
    def score_name(self) -> str:
        return self.score or "aic"

    def description(self) -> Message:
        purpose = "measures_fit" if self.score in ("r2", "cv") else "weighs_fit"
        score = Message(f"method.{purpose}", score=Message(f"scores.{self.score}"))
        return Message(f"method.{self.name}.by_score", score=score)
