"""The settings of one run of the benchmarks, and what it has found so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Ratio(NamedTuple):
    """A peer's cost over ours."""

    race: str
    peer: str
    build: str
    value: float
    is_floor: bool = False
    """The peer was stopped, so the true ratio is higher."""


@dataclass(frozen=True)
class Bench:
    seeds: Sequence[int]
    builds: Sequence[str]
    """The Rscript command of each build of R."""
    patience: float
    earlier: Path | None = None
    """A checkout of version 0.2.0, for the races against it."""
    race: str = ""
    folder: Path | None = None
    """The current race's scratch space."""
    ratios: list[Ratio] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    """Any entry makes the command fail."""
