"""Columns that are so nearly one another that the data cannot tell which of them matters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from formsel.data.column import Kind
from formsel.data.copies import correlations
from formsel.data.table import Table, spaced
from formsel.support.arrays import Floats

# Correlations, of the values or of their ranks.
_STANDS_IN, _INSEPARABLE = 0.85, 0.95
_MOST_APART = 0.4  # of the variance of a group's part of the fit
_FEWEST_ROWS, _MOST_ROWS = 10, 2_000
_MOST_STOOD_FOR = 10


class NearCopies(NamedTuple):
    followers: dict[str, list[str]]
    """For a kept column, the kept ones that are told with it as one factor."""
    dropped: dict[str, list[str]]
    """For a kept column, the dropped ones that it stands for, the closest first."""

    @classmethod
    def of(
        cls, table: Table, kept: Sequence[str], others: Sequence[str], parts: Mapping[str, Floats]
    ) -> "NearCopies":
        """`kept` has the leaders first. Those that may join a group have `parts` of the fit."""
        kept, others = (
            [x for x in each if table[x].kind is Kind.NUMERIC] for each in (kept, others)
        )
        if not kept or len(table) < _FEWEST_ROWS:
            return cls({}, {})
        names, rows = [*kept, *others], spaced(np.arange(len(table)), _MOST_ROWS)
        frame = pd.DataFrame({name: _unfilled(table, name)[rows] for name in names})
        both = (each.fillna(each.mean()).to_numpy().T for each in (frame, frame.rank()))
        closeness = np.max([np.abs(correlations(x[: len(kept)], x)) for x in both], axis=0)
        followers, free = {}, [at for at, name in enumerate(kept) if name in parts]
        while free:
            leader, *rest = free
            if near := [kept[at] for at in rest if closeness[leader, at] >= _INSEPARABLE]:
                together = sum(parts[name] for name in (kept[leader], *near))
                near = near if _follows(table[kept[leader]].values, np.asarray(together)) else []
            if near:
                followers[kept[leader]] = near
            free = [at for at in rest if kept[at] not in near]
        dropped = {}
        for name, own in zip(kept, closeness[:, len(kept) :], strict=True):
            closest = np.argsort(-own, kind="stable")[:_MOST_STOOD_FOR]
            if near := [others[at] for at in closest if own[at] >= _STANDS_IN]:
                dropped[name] = near
        return cls(followers, dropped)

    def group(self, name: str) -> list[str]:
        """Gives the columns, this one first, for which its finding stands."""
        kept = [name, *self.followers.get(name, ())]
        return list(
            dict.fromkeys([*kept, *(x for each in kept for x in self.dropped.get(each, ()))])
        )

    def leader(self, name: str) -> str:
        return next((each for each, rest in self.followers.items() if name in rest), name)


def _follows(leader: Floats, part: Floats) -> bool:
    """Where a price and a cost matter by the gap between them, neither can speak for both."""
    ranks = np.argsort(np.argsort(leader, kind="stable")) / len(leader)
    design = np.column_stack([np.vander(ranks, 4), (leader - leader.mean()) / leader.std()])
    left = part - design @ np.linalg.lstsq(design, part, rcond=1e-9)[0]
    return bool(left.var() <= _MOST_APART * part.var())


def _unfilled(table: Table, name: str) -> Floats:
    column = table[name]
    return (
        column.values if column.filled is None else np.where(column.filled, np.nan, column.values)
    )


def matched(leader: Floats, follower: Floats, value: float) -> float:
    """Gives the follower's usual value in the rows whose leader is near this one."""
    own, other = np.sort(leader), np.sort(follower)
    if np.cov(np.argsort(np.argsort(leader)), follower)[0, 1] < 0:
        other = other[::-1]
    # Matching quantiles follows any bend, and the line follows a straight relation with less noise.
    values = np.append(leader, value)
    lower, upper = (np.searchsorted(own, values, side) for side in ("left", "right"))
    design = np.column_stack([values, other[((lower + upper) // 2).clip(max=len(own) - 1)]])
    design = (design - design[:-1].mean(axis=0)) / design[:-1].std(axis=0).clip(1e-300)
    found = follower.mean() + design[-1] @ np.linalg.lstsq(design[:-1], follower, rcond=1e-6)[0]
    return float(np.clip(found, follower.min(), follower.max()))
