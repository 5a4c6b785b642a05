"""The sparse normal equations of shrunk factors with many levels (Henderson 1975)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from formsel.support.arrays import Floats, Ints

MOST_DENSE_LEVELS = 60
"""A shrunk factor with more levels is never built as dummies."""
_MOST_ITERATIONS = 1_000


def indicators(codes: Sequence[Ints], counts: Sequence[int], rows: int) -> Any:
    """Gives a sparse matrix with a column for each level of each factor."""
    starts = np.cumsum([0, *counts])
    columns = np.empty((rows, len(codes)), dtype=np.int32)
    for column, own, start in zip(columns.T, codes, starts, strict=False):
        column[:] = own + start
    pointers = np.arange(rows + 1) * len(codes)
    parts = np.ones(columns.size), columns.ravel(), pointers
    return sparse.csr_array(parts, shape=(rows, int(starts[-1])))


def weighted_cross(levels: Any, weights: Floats) -> Any:
    """Gives the cross-products of a matrix of `indicators`, which are sparse too."""
    return sparse.csr_array(levels.T @ levels.multiply(weights[:, None]))


class LevelSystem:
    """The penalised cross-products of the levels. Solving costs time in the non-zero cells."""

    def __init__(self, cross: Any, penalties: Floats, tolerance: float = 1e-11) -> None:
        self._cross, self._penalties, self._tolerance = cross, penalties[:, None], tolerance
        self.diagonal: Floats = cross.diagonal() + penalties

    def solve(self, right: Floats) -> Floats:
        """Runs conjugate gradients on all the columns at once. One factor takes a single step."""
        residual = np.array(right.reshape(len(right), -1), order="C")
        solution, scale = np.zeros_like(residual), 1 / self.diagonal[:, None]
        direction = residual * scale
        size = np.einsum("ij,ij->j", residual, direction)
        enough = self._tolerance**2 * size
        for _ in range(_MOST_ITERATIONS):
            if (size <= enough).all():
                break
            image = self._cross @ direction + self._penalties * direction
            length = size / np.maximum(np.einsum("ij,ij->j", direction, image), 1e-300)
            solution += length * direction
            residual -= length * image
            scaled = residual * scale
            size, before = np.einsum("ij,ij->j", residual, scaled), size
            direction = scaled + size / np.maximum(before, 1e-300) * direction
        return solution.reshape(right.shape)
