"""Factorisations that tell which columns add a direction to the ones before them."""

import numpy as np
from scipy.linalg import blas, lapack

from formsel.support.arrays import Floats, Ints, Mask

# A squared pivot, as a share of its column's squared length, is in doubt between these two.
_CLEARLY_INDEPENDENT = 1e-5
_SEEMS_ALIASED = 1e-11


def triangle(matrix: Floats) -> Floats:
    """Gives R of the QR factorisation."""
    if not matrix.size:
        return matrix[: matrix.shape[1]]
    return _upper(_householder(matrix)[0])


def _upper(packed: Floats) -> Floats:
    """Gives R without the reflectors that LAPACK leaves below the diagonal."""
    return np.triu(packed[: packed.shape[1]])


def independent(matrix: Floats, tolerance: Floats) -> tuple[Ints, Floats]:
    """Finds which of the first `len(tolerance)` columns add more than their tolerance, in order.

    Also gives every column's coordinates in an orthonormal basis of those. Further columns are only
    carried along.
    """
    width = len(tolerance)
    live, pieces = np.arange(matrix.shape[1]), []
    kept: list[int] = []
    while len(matrix) and (tested := np.count_nonzero(live < width)):
        factor = triangle(matrix)
        pivots = np.abs(factor.diagonal()[:tested])
        small = (pivots <= tolerance[live[: len(pivots)]]).nonzero()[0]
        good = small[0] if len(small) else len(pivots)
        if good == width:
            return live[:width], factor[:width]
        kept.extend(live[:good])
        pieces.append((live, factor[:good]))
        # Past an aliased column the reflections follow rounding noise, so start again from there.
        matrix, live = factor[good:, good:], live[good:]
        alive = np.linalg.norm(matrix, axis=0) > tolerance[np.minimum(live, width - 1)]
        alive |= live >= width
        matrix, live = matrix[:, alive], live[alive]
    coordinates = np.zeros((len(kept), len(pieces[0][0]) if pieces else len(live)))
    row = 0
    for columns, piece in pieces:
        coordinates[row : row + len(piece), columns] = piece
        row += len(piece)
    return np.array(kept, dtype=np.intp), coordinates


def projection(columns: Floats, tolerance: Floats, vector: Floats) -> tuple[float, int]:
    """Gives the vector's squared length within the columns' span, and that span's dimension."""
    if not columns.size:
        return 0.0, 0
    kept, coordinates = independent(np.column_stack([columns, vector]), tolerance)
    return float(coordinates[:, -1] @ coordinates[:, -1]), len(kept)


def orthonormal(matrix: Floats) -> tuple[Floats, Floats]:
    """Gives Q and the inverse of R, for columns that are known to be independent."""
    if matrix.shape[1] == 1:
        scale = np.vdot(matrix, matrix) ** -0.5
        return matrix * scale, np.array(scale, ndmin=2)
    return _unpacked(*_householder(matrix))


def new_directions(matrix: Floats, tolerance: Floats) -> tuple[Ints, Floats, Floats]:
    """Gives the `independent` columns, and `orthonormal` of those.

    Mostly one factorisation serves.
    """
    if 0 < matrix.shape[1] <= len(matrix):
        packed, reflectors = _householder(matrix)
        if (np.abs(packed.diagonal()) > tolerance).all():
            return np.arange(len(tolerance)), *_unpacked(packed, reflectors)
    kept, _ = independent(matrix, tolerance)
    if not len(kept):
        return kept, matrix[:, :0], np.eye(0)
    return kept, *orthonormal(matrix[:, kept])


def whitening(matrix: Floats, tolerance: Floats) -> tuple[Ints, Floats]:
    """Gives the `independent` columns, and the inverse of their R."""
    kept, coordinates = independent(matrix, tolerance)
    return kept, lapack.dtrtri(coordinates[:, kept])[0] if len(kept) else np.eye(0)


def _householder(matrix: Floats) -> tuple[Floats, Floats]:
    """Calls LAPACK directly, since numpy's wrapper costs more than a small QR."""
    packed, reflectors, *_ = lapack.dgeqrf(matrix, lwork=32 * matrix.shape[1])
    return packed, reflectors


def _unpacked(packed: Floats, reflectors: Floats) -> tuple[Floats, Floats]:
    inverse = lapack.dtrtri(_upper(packed))[0]
    return lapack.dorgqr(packed, reflectors, lwork=32 * len(reflectors))[0], inverse


def block_projections(
    matrix: Floats, products: Floats, starts: Ints, widths: Ints, usable: Mask
) -> tuple[Floats, Ints, Ints]:
    """Gives a vector's squared length within each block of columns, from their inner products.

    The blocks' cross-products lie along one banded matrix, so one factorisation serves them all. As
    they lose digits, it also counts each block's clearly independent columns, and those that seem
    aliased. A column that is not `usable` must be zero but for rounding.
    """
    firsts = widths.cumsum() - widths
    blocks = (
        matrix[:, a:b] for a, b in zip(starts.tolist(), (starts + widths).tolist(), strict=True)
    )
    band = _as_band([block.T.dot(block) for block in blocks], widths)
    scale = np.maximum(band[0], 1)
    band[0] += 1e-14 * scale  # so that an aliased block still factorises
    lower, failed = lapack.dpbtrf(band, lower=True)
    if failed:
        return np.zeros(len(starts)), np.zeros_like(starts), np.zeros_like(starts)
    columns = np.arange(widths.sum()) + (starts - firsts).repeat(widths)
    real, pivots = usable[columns], lower[0] ** 2 / scale
    coordinates = blas.dtbsv(len(band) - 1, lower, products[columns] * real, lower=True)
    return (
        np.add.reduceat(coordinates**2, firsts),
        np.add.reduceat(pivots > _CLEARLY_INDEPENDENT, firsts),
        np.add.reduceat(real & (pivots < _SEEMS_ALIASED), firsts),
    )


def _as_band(blocks: list[Floats], widths: Ints) -> Floats:
    """Stores a symmetric block-diagonal matrix as LAPACK does: row d is its d-th subdiagonal."""
    depth, cells = np.arange(widths.max()), np.concatenate([*blocks, np.zeros(1)], axis=None)
    width = widths.repeat(widths)
    within = np.arange(len(width)) - (widths.cumsum() - widths).repeat(widths)
    # By symmetry, what lies below a diagonal cell is what follows it in its row.
    diagonal = width.cumsum() - width + within
    is_inside = depth < (width - within)[:, None]
    return cells[np.where(is_inside, diagonal[:, None] + depth, -1)].T
