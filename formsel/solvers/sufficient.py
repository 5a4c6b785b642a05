"""All that a linear model needs from its rows: their means and a square root of X'X."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from formsel.chunks.passes import Chunks
from formsel.solvers.moments import DesignRows, Moments, Root
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.linalg import triangle

ALIASED = 1e-10
"""A column is aliased if less than this share of its length lies outside the others' span.
R's 1e-7 would reject NIST's Filip polynomial."""

_CANCELLATION = 1e-14  # what centring leaves of a column's mean, as noise
_SAFE_PIVOT = 1e-5  # of 1 - R² on the other columns: cross-products then keep 11 digits
_NULL_PIVOT = 1e-11
_SMALL_TABLE = 20_000  # cells; below this, QR is as quick as cross-products


@dataclass(frozen=True, eq=False)
class SufficientStatistics:
    weight: float
    """The sum of the weights."""
    means: Floats
    """Zeros for a model without an intercept."""
    scales: Floats
    """The length of each centred column, or 1 for a constant."""
    factor: Floats
    """Columns with the lengths and angles of the centred, scaled data, in few rows."""
    is_clear_cut: bool = False
    """Every column is either far from the span of others or exactly in it."""

    @cached_property
    def tolerance(self) -> Floats:
        offset = np.abs(self.means) * np.sqrt(self.weight) / self.scales
        tolerance: Floats = ALIASED + _CANCELLATION * offset
        return tolerance

    def penalised(self, root: Floats) -> "SufficientStatistics":
        """Adds a penalty on the coefficients, as rows whose response is zero."""
        if not len(root):
            return self
        rows = np.pad(root, ((0, 0), (0, 1))) / self.scales
        factor = np.asfortranarray(np.vstack([self.factor, rows]))
        return replace(self, factor=factor, is_clear_cut=False)

    def only(self, columns: Ints) -> "SufficientStatistics":
        """Gives the statistics of these columns and the response."""
        kept = np.append(columns, -1)
        factor = np.asfortranarray(triangle(self.factor[:, kept]))
        return SufficientStatistics(
            self.weight, self.means[kept], self.scales[kept], factor, self.is_clear_cut
        )


class Factorised(NamedTuple):
    summary: SufficientStatistics
    basis: Ints
    doubtful: Ints
    """The columns that seem aliased."""


def factorised(moments: Moments, centre: bool) -> Factorised:
    """If the summary is not clear-cut, cross-products have cost it some digits."""
    weight, gram = float(moments.weight), moments.gram
    if not centre:
        gram = gram + weight * np.outer(moments.means, moments.means)
    means = moments.means if centre else np.zeros_like(moments.means)
    scales, varies = _scales(np.sqrt(gram.diagonal().clip(0)), means, weight)
    scaled = gram * np.outer(varies / scales, varies / scales)
    packed, pivots, rank, _ = lapack.dpstrf(scaled, tol=_NULL_PIVOT)
    upper, order = np.triu(packed[:rank]), pivots - 1
    factor = np.empty((rank, len(gram)), order="F")
    factor[:, order] = upper
    is_safe = bool(rank and upper[-1, rank - 1] ** 2 >= _SAFE_PIVOT)
    summary = SufficientStatistics(weight, means, scales, factor, is_clear_cut=is_safe)
    return Factorised(summary, order[:rank], order[rank:][varies[order[rank:]]])


def summarise(
    chunks: Chunks[Any],
    build: Callable[[Any], DesignRows],
    shape: tuple[int, int],
    centre: bool,
    moments: Moments | None = None,
    is_clear_cut: bool = False,
) -> SufficientStatistics:
    """One pass of cross-products, unless they are known, or would lose digits: then one of QR.

    `is_clear_cut` says so of a table that these rows were drawn from, which spares checking it.
    """
    rows, width = shape
    if moments is None and rows > width and rows * width > _SMALL_TABLE:
        moments = chunks.gather(lambda chunk: Moments.of(build(chunk)))
    if moments is not None and rows > width:
        found = factorised(moments, centre)
        if found.summary.is_clear_cut and (is_clear_cut or _exactly_aliased(chunks, build, found)):
            return found.summary
    root = chunks.gather(lambda chunk: Root.of(build(chunk), centre))
    weight = float(root.weight)
    scales, varies = _scales(np.linalg.norm(root.factor, axis=0), root.means, weight)
    return SufficientStatistics(
        weight, root.means, scales, np.asfortranarray(root.factor * (varies / scales))
    )


def _exactly_aliased(
    chunks: Chunks[Any], build: Callable[[Any], DesignRows], found: Factorised
) -> bool:
    """Cross-products cannot tell a remainder of 1e-8 from none, so measure it on the rows."""
    summary, basis, doubtful = found
    if not len(doubtful):
        return True
    recipe = np.zeros((len(summary.scales), len(doubtful)))
    recipe[basis] = solve_triangular(summary.factor[:, basis], summary.factor[:, doubtful])
    recipe[doubtful, np.arange(len(doubtful))] = -1
    recipe /= summary.scales[:, None]
    means = summary.means
    squares = chunks.gather(lambda chunk: np.square(build(chunk).about(means) @ recipe).sum(axis=0))
    return bool((np.sqrt(squares) < summary.tolerance[doubtful]).all())


def _scales(lengths: Floats, means: Floats, weight: float) -> tuple[Floats, Mask]:
    varies = lengths > _CANCELLATION * np.abs(means) * np.sqrt(weight)
    return np.where(varies, lengths, 1.0), varies
