"""`bidirectional()`, which both adds and removes terms (Efroymson 1960)."""

from dataclasses import dataclass

from formsel.methods.stepwise import Stepwise


@dataclass(frozen=True, kw_only=True)
class Bidirectional(Stepwise):
    name = "bidirectional"
    aliases = ("stepwise",)
    arguments = ("enter", "stay", "score", "keep", "max_terms", "test", "stay_test")
