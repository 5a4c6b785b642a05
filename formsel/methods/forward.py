"""`forward()`, which starts with no candidate and adds the strongest."""

from dataclasses import dataclass

from formsel.methods.stepwise import Stepwise


@dataclass(frozen=True, kw_only=True)
class Forward(Stepwise):
    name = "forward"
    arguments = ("enter", "score", "keep", "max_terms", "test")
