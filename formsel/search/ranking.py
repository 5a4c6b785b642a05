"""The leading models of a search that ranks whole models."""

import math
from dataclasses import dataclass

import numpy as np

from formsel.support.arrays import Mask

_TIE_DIGITS = 10


@dataclass(frozen=True, eq=False)
class Entry:
    terms: Mask
    deviance: float
    rank: int
    score: float

    @property
    def order(self) -> tuple[float, int, list[int]]:
        """Ties go to the smaller model and then to earlier terms, whichever was found first."""
        chosen = np.flatnonzero(self.terms).tolist()
        return float(f"{self.score:.{_TIE_DIGITS}e}"), len(chosen), chosen


@dataclass(frozen=True)
class Ranking:
    entries: list[Entry]
    """The best comes first."""
    floor: float
    """No model that the search left unexamined scores lower. It is infinite if it left none."""
    work: float

    @property
    def proven(self) -> bool:
        return self.floor == math.inf

    @property
    def optimality_gap(self) -> float:
        """How much better than the best model found an unexamined one could score."""
        if self.proven:
            return 0.0
        return max(self.entries[0].score - self.floor, 0.0) if self.entries else math.inf
