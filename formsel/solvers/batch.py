"""Some rows as a model sees them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from formsel.chunks.summaries import merged
from formsel.design.spec import Design
from formsel.families.base import Family, Responses
from formsel.solvers.moments import DesignRows, Moments
from formsel.support.arrays import Floats, Ints, Mask

_FEWEST_SLICE_ROWS = 2_048
_GROUPED_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Batch:
    design: Design
    y: Floats
    precisions: Floats | None = None
    """R's weights."""
    frequencies: Floats | None = None
    offset: Floats | None = None
    trials: Floats | None = None
    """Where `y` is the share of them that were events."""
    sampling: Floats | None = None
    """The part of `frequencies` that is a sampling weight, and so adds no independent case."""
    detail: Floats | None = None
    """The whole response, where `y` is only the side of it that a report is about."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats | None:
        return _product(self.precisions, self.frequencies, self.trials)

    @property
    def repeats(self) -> Floats:
        return self._or_ones(self.frequencies)

    @property
    def cases(self) -> Floats:
        """How many people or things each row stands for."""
        return self._or_ones(_product(self.frequencies, self.trials))

    @property
    def heads(self) -> Floats:
        """How many people or things were really observed in each row."""
        return self.cases if self.sampling is None else self.cases / self.sampling

    @property
    def independent(self) -> Floats:
        """How many independent repeats each row holds, for a sandwich variance."""
        return self.repeats if self.sampling is None else self.repeats / self.sampling

    @property
    def prior(self) -> Floats:
        """The weight of one repeat of each row."""
        return self._or_ones(_product(self.precisions, self.trials))

    @property
    def trials_per_repeat(self) -> Floats:
        """In R's idiom, the weights of a share are its trials."""
        return self.prior if self.trials is None else self.trials

    @property
    def responses(self) -> Responses:
        weights, counts = self.prior * self.repeats, self.independent
        return Responses(self.y, weights, self.trials_per_repeat, self.detail, counts)

    def block(self, order: Ints | None = None) -> DesignRows:
        rows = slice(None) if order is None else order
        matrix, weights = self.design.matrix(spare=1, order=order), self.weights
        matrix[:, -1] = (self.y if self.offset is None else self.y - self.offset)[rows]
        return DesignRows(matrix, None if weights is None else weights[rows])

    def moments_by(self, groups: Ints, count: int) -> Moments:
        """Gives the moments of each of `count` groups, from each row's group."""
        total: Moments | None = None
        # A slice smaller than its own summary would spend its time merging.
        cells = max(_GROUPED_CELLS, count * len(self.design.spec.regressors) ** 2)
        for rows in self._spans(cells):
            own = groups[rows].astype(np.uint16)  # which numpy sorts in linear time
            block = self.take(rows).block(np.argsort(own, kind="stable"))
            total = merged(total, Moments.of(block, np.bincount(own, minlength=count).cumsum()))
        assert total is not None
        return total

    def working(self, family: Family, eta: Floats) -> "Batch":
        """The least-squares problem of one scoring step. Its residual sum is Pearson's."""
        if family.is_least_squares:
            return self
        score, information = family.scoring(self.responses, eta)
        response = eta + score / information
        return replace(self, y=response, precisions=information * self.prior, trials=None)

    def slices(self, cells: int) -> Iterator["Batch"]:
        """Gives views of the rows whose design matrices have about so many cells."""
        spans = self._spans(cells)
        return map(self.take, spans) if spans[1:] else iter([self])

    def take(self, rows: Ints | Mask | slice) -> "Batch":
        return replace(self.take_outcomes(rows), design=self.design.take(rows))

    def take_outcomes(self, rows: Ints | Mask | slice) -> "Batch":
        """Takes these rows of everything but the design, which stays as it is."""
        per_row = (self.precisions, self.frequencies, self.offset, self.trials, self.sampling)
        taken = (None if each is None else each[rows] for each in (*per_row, self.detail))
        return Batch(self.design, self.y[rows], *taken)

    def _spans(self, cells: int) -> list[slice]:
        wanted = max(_FEWEST_SLICE_ROWS, cells // (len(self.design.spec.regressors) + 1))
        count = max(round(len(self) / wanted), 1)
        step = max(math.ceil(len(self) / count), 1)  # so that none is a scrap
        return [slice(start, start + step) for start in range(0, len(self), step)]

    def _or_ones(self, values: Floats | None) -> Floats:
        return np.ones(len(self)) if values is None else values


def _product(*factors: Floats | None) -> Floats | None:
    given = [factor for factor in factors if factor is not None]
    return reduce(np.multiply, given) if given else None
