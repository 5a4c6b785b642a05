"""The means and spread of some rows, in forms that merge without losing digits."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from formsel.support.arrays import Floats, Ints
from formsel.support.linalg import triangle

_ORIGIN_ROWS = 64
_FAR = 3  # times the spread


class DesignRows(NamedTuple):
    """Rows of the design with the response last, freshly built, so that they may be overwritten."""

    matrix: Floats
    weights: Floats | None

    def about(self, origin: Floats) -> Floats:
        """Gives the rows less this origin and times the roots of their weights, in place."""
        matrix = self.matrix
        matrix -= origin
        if self.weights is not None:
            matrix *= np.sqrt(self.weights)[:, None]
        return matrix

    def centre_roughly(self) -> Floats:
        """Shifts the columns whose mean would cost their cross-products a digit. Gives how far."""
        matrix = self.matrix
        some = matrix[:: len(matrix) // _ORIGIN_ROWS + 1]
        origin = some.mean(axis=0)
        if self.weights is not None:  # a few heavy rows may be all that counts
            origin = self.weights @ matrix / self.weights.sum()
        else:
            origin *= np.abs(origin) > _FAR * np.abs(some - origin).mean(axis=0)
        for column in np.flatnonzero(origin).tolist():
            matrix[:, column] -= origin[column]
        return np.asarray(origin)


@dataclass(frozen=True, eq=False)
class _Centre:
    origin: Floats
    weight: Floats
    shift: Floats
    """The means less the origin. Apart, they keep the digits that a huge mean would round away."""

    @property
    def means(self) -> Floats:
        return self.origin + self.shift

    def joined(self, other: "_Centre") -> tuple[Floats, Floats, Floats]:
        """The weight and shift of both, and a row that holds the spread between them."""
        weight = self.weight + other.weight
        gap = (other.origin - self.origin) + (other.shift - self.shift)
        share = (other.weight / np.maximum(weight, 1e-300))[..., None]
        return weight, self.shift + share * gap, gap * np.sqrt(share * self.weight[..., None])


@dataclass(frozen=True, eq=False)
class Moments(_Centre):
    """Centred cross-products. With a leading axis, those of several groups of rows."""

    gram: Floats

    @classmethod
    def of(cls, block: DesignRows, ends: Ints | None = None) -> Self:
        """If `ends` are given, the groups are the runs of rows up to each."""
        origin, (matrix, weights) = block.centre_roughly(), block
        bounds = [0, len(matrix)] if ends is None else [0, *ends.tolist()]
        count, width = len(bounds) - 1, matrix.shape[1]
        sums, gram = np.empty((count, width)), np.empty((count, width, width))
        roots = np.ones(len(matrix)) if weights is None else np.sqrt(weights)
        if weights is not None:
            matrix *= roots[:, None]
        weight = np.empty(count)
        for at, rows in enumerate(map(slice, bounds, bounds[1:])):
            part, root = matrix[rows], roots[rows]
            np.matmul(part.T, part, out=gram[at])
            weight[at], sums[at] = root @ root, root @ part
        shift = sums / np.maximum(weight, 1e-300)[:, None]
        gram -= sums[:, :, None] * shift[:, None, :]
        if ends is None:
            return cls(origin, weight[0], shift[0], gram[0])
        return cls(origin, weight, shift, gram)

    def __add__(self, other: Self) -> "Moments":
        weight, shift, between = self.joined(other)
        gram = between[..., :, None] * between[..., None, :]
        gram += self.gram
        gram += other.gram
        return Moments(self.origin, weight, shift, gram)

    def total(self, counts: Floats) -> "Moments":
        """Gives the moments of all the groups together, each taken so many times."""
        weights = counts * self.weight
        shift = weights @ self.shift / weights.sum()
        between = (self.shift - shift) * np.sqrt(weights)[:, None]
        gram = np.tensordot(counts, self.gram, 1) + between.T @ between
        return Moments(self.origin, weights.sum(), shift, gram)

    def rows_about(self, centres: Floats, scales: Floats) -> Floats:
        """A few rows with the same cross-products as the real ones, once those are standardised."""
        squares, axes = np.linalg.eigh(self.gram / np.outer(scales, scales))
        offset = (self.origin - centres + self.shift) / scales * np.sqrt(self.weight)
        return np.vstack([(axes * np.sqrt(squares.clip(0))).T, offset])


@dataclass(frozen=True, eq=False)
class Root(_Centre):
    """The moments as a square root, which is slower to find but keeps twice the digits."""

    factor: Floats

    @classmethod
    def of(cls, block: DesignRows, centre: bool) -> Self:
        matrix, weights = block
        origin, shift = np.zeros((2, matrix.shape[1]))
        if centre:
            origin = np.average(matrix, axis=0, weights=weights)
            matrix -= origin
            shift = np.average(matrix, axis=0, weights=weights)  # the first mean's rounding
        weight = np.float64(len(matrix) if weights is None else weights.sum())
        return cls(origin, np.asarray(weight), shift, _short(block.about(shift)))

    def __add__(self, other: Self) -> "Root":
        weight, shift, between = self.joined(other)
        return Root(
            self.origin, weight, shift, _short(np.vstack([self.factor, other.factor, between]))
        )


def _short(matrix: Floats) -> Floats:
    return triangle(matrix) if len(matrix) > matrix.shape[1] else matrix
