"""A part of a long streamed table, whose sums are compiled.

Each pass builds its parts afresh, and BLAS is slow on matrices this narrow. So the candidates'
columns are multiplied where they lie, and only a model's own are standardised and copied.
"""

from typing import Any

import numpy as np
from numba import uint64

from formsel.chunks.summaries import Highest
from formsel.design.spec import unset_matrix
from formsel.families.base import Family, Loss
from formsel.solvers.batch import Batch
from formsel.solvers.parts import Objective, Overlaps, Part, finite_sums, gram_of
from formsel.support.arrays import Floats, Ints
from formsel.support.jit import compiled

_WIDEST = 32  # columns of a model, beyond which BLAS is the quicker
_TILE = 2_048  # rows, which stay in cache


class CompiledPart(Part):
    def __init__(self, means: Floats, scales: Floats, wanted: Ints, batch: Batch) -> None:
        super().__init__(means, scales, wanted[:0], batch)
        self._means, self._scales = np.append(means, 0), np.append(scales, 1)
        self._raw: dict[int, Any] = dict(
            zip(wanted.tolist(), batch.design.columns(wanted), strict=True)
        )
        self._raw[len(means)] = self._x[:, 0]

    def copy_of(self, columns: Ints) -> Floats:
        x = unset_matrix(len(self), len(columns))
        for column, at in zip(x.T, columns.tolist(), strict=True):
            _standardise(self._values(at), self._means[at], 1 / self._scales[at], column)
        return x

    def view_of(self, columns: Ints) -> Floats:
        return self.copy_of(columns)

    def spans(self) -> Highest[Floats]:
        spans = np.ones(len(self._means))
        for at, values in self._raw.items():
            spans[at] = max(np.max(values) - self._means[at], self._means[at] - np.min(values))
        return Highest(spans / self._scales)

    def loss_of(self, family: Family) -> Loss:
        return family.compiled_loss(self.batch.y)

    def sums(self, objective: Objective) -> tuple[float, Floats | None, Floats | None]:
        x, _, deviance, score, curvature = self.under(objective)
        width = x.shape[1]
        if width > _WIDEST:
            return super().sums(objective)
        found = _products(list(x.T), np.zeros(width), x, curvature, score, is_symmetric=True)
        gram = np.tril(found[:, :width])
        with np.errstate(all="ignore"):
            return finite_sums(deviance, found[:, -2], gram + np.tril(gram, -1).T)

    def overlaps(self, objective: Objective, columns: Ints, blocks: list[slice]) -> Overlaps:
        inside, _, _, score, curvature = self.under(objective)
        if inside.shape[1] > _WIDEST:
            return super().overlaps(objective, columns, blocks)
        scales, raw = self._scales[columns], list(map(self._values, columns.tolist()))
        found = _products(raw, self._means[columns], inside, curvature, score) / scales[:, None]
        wide = (each for each in blocks if each.stop - each.start > 1)
        grams = {each.start: gram_of(self.copy_of(columns[each]), curvature) for each in wide}
        return Overlaps(found[:, : inside.shape[1]].T, found[:, -2], found[:, -1] / scales, grams)

    def _values(self, column: int) -> Floats:
        values = self._raw[column]
        return _frozen(values if np.ndim(values) else np.full(len(self), values))


def _frozen(values: Any) -> Floats:
    """Gives every array the same type in numba's eyes, so that a loop is compiled only once."""
    view = np.ascontiguousarray(values, float).view()
    view.flags.writeable = False
    return view


def _products(
    columns: list[Floats],
    means: Floats,
    inside: Floats,
    curvature: Floats,
    score: Floats,
    is_symmetric: bool = False,
) -> Floats:
    """Gives each centred column's weighted products with `inside`, its slope and its square.

    If the columns are those of `inside`, only the lower triangle is sure to be filled.
    """
    count, width, spare = len(columns), inside.shape[1], -len(columns) % 4
    columns, means = (
        list(map(_frozen, columns + columns[:1] * spare)),
        np.append(means, [0] * spare),
    )
    shared = _frozen(inside.T).reshape(-1), _frozen(curvature), _frozen(score)
    found = np.zeros((count + spare, width + 3))
    for at in range(0, count, 4):
        four = slice(at, at + 4)
        wanted = min(at + 4, width) if is_symmetric else width
        p, q, r, s = columns[four]
        _add_products(p, q, r, s, means[four], *shared, wanted, found[four])
    return found[:count]


@compiled
def _standardise(values: Floats, mean: float, factor: float, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = (values[row] - mean) * factor


@compiled
def _add_products(
    p: Floats,
    q: Floats,
    r: Floats,
    s: Floats,
    means: Floats,
    inside: Floats,
    curvature: Floats,
    score: Floats,
    width: int,
    out: Floats,
) -> None:
    """Takes four columns by two of `inside` at a time, since eight sums fit in the registers."""
    rows = len(p)
    mean_p, mean_q, mean_r, mean_s = means[0], means[1], means[2], means[3]
    for first in range(0, rows, _TILE):
        # Unsigned indices cannot wrap around, which lets a loop use vector instructions.
        start, count = uint64(first), uint64(min(_TILE, rows - first))
        p1 = q1 = r1 = s1 = p2 = q2 = r2 = s2 = 0.0
        for j in range(count):
            row = start + j
            a, b, c, d = p[row] - mean_p, q[row] - mean_q, r[row] - mean_r, s[row] - mean_s
            u, w = score[row], curvature[row]
            p1, q1, r1, s1 = p1 + a * u, q1 + b * u, r1 + c * u, s1 + d * u
            p2, q2, r2, s2 = p2 + a * w * a, q2 + b * w * b, r2 + c * w * c, s2 + d * w * d
        _add_eight(out, out.shape[1] - 2, p1, q1, r1, s1, p2, q2, r2, s2)
        for at in range(0, width, 2):
            one, other = uint64(at * rows + first), uint64(min(at + 1, width - 1) * rows + first)
            p1 = q1 = r1 = s1 = p2 = q2 = r2 = s2 = 0.0
            for j in range(count):
                row = start + j
                a, b, c, d = p[row] - mean_p, q[row] - mean_q, r[row] - mean_r, s[row] - mean_s
                u, w = inside[one + j] * curvature[row], inside[other + j] * curvature[row]
                p1, q1, r1, s1 = p1 + a * u, q1 + b * u, r1 + c * u, s1 + d * u
                p2, q2, r2, s2 = p2 + a * w, q2 + b * w, r2 + c * w, s2 + d * w
            _add_eight(out, at, p1, q1, r1, s1, p2, q2, r2, s2)


@compiled
def _add_eight(out: Floats, column: int, *sums: float) -> None:
    for at in range(8):
        out[at % 4, column + at // 4] += sums[at]
