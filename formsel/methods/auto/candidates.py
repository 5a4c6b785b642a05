"""Each kind of candidate, with the blocks of columns that it offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from formsel.methods.auto.knots import Distribution
from formsel.methods.auto.shapes import Curve, Levels, Line, Pair, Plain, Shape, Step
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.levels import MOST_DENSE_LEVELS
from formsel.support.linalg import whitening
from formsel.support.ramps import ramps, rise_root, row_products

# What a form must add to the log Bayes factor before it is preferred to a line.
_LOG_COST, _CURVE_COST, _CUT_COST, _FLEXIBLE_PAIR_COST = 0.25, 2.5, 2.0, 0.5
_PER_PLACE, _ROUGH_COST = 0.5, 1.0  # per log of the places for a cut; for a curve with no memory
_SMOOTHS = (0.8, 0.0, 0.97)
_PAIR_SMOOTH = 0.5
_HEAVY_TAIL, _TAIL = 4.5, 0.01  # standard deviations, and the share of rows that is then cut off
_LOG_SPAN, _LOG_SKEW = 5, 0.8  # the least ratio of highest to lowest, and the least skewness
_MOST_SEGMENTS, _ROWS_PER_SEGMENT = 16, 20
_FEWEST_FOR_CURVE = 10
_PAIR_SEGMENTS, _PAIR_LEVELS, _WIDEST_SIDE = 8, 8, 24
_EIGHTHS = np.arange(9) / 8
_FLAG_SCALE = 3.0  # a gap can mean as much as several segments of a curve


class Form(NamedTuple):
    """A shape, as a prior on some of a basis's columns."""

    shape: Shape
    columns: Ints
    root: Floats
    """The prior covariance is a variance times `root @ root.T`."""
    cost: float = 0.0


@dataclass(frozen=True, eq=False)
class Basis:
    matrix: Floats
    forms: tuple[Form, ...]

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @classmethod
    def of(cls, matrix: Floats, shape: Shape, cost: float = 0.0) -> "Basis":
        """Gives the columns independent priors."""
        width = matrix.shape[1]
        return cls(matrix, (Form(shape, np.arange(width), np.eye(width), cost),))


@dataclass(frozen=True, eq=False)
class Candidate(ABC):
    counts: Floats
    """How many cases each row stands for."""
    may_pair: bool = field(default=True, kw_only=True)
    whole: tuple["Candidate", Ints] | None = field(default=None, kw_only=True)
    """The candidate of which this one has these rows. Its sketch serves both."""

    @property
    @abstractmethod
    def bases(self) -> Sequence[Basis]:
        """The simplest comes first."""

    @property
    @abstractmethod
    def outline(self) -> Floats:
        """A few columns that hold most of what the candidate can say, the main one first."""

    @abstractmethod
    def side(self, width: int, main: Shape | None) -> tuple[Shape, Floats]:
        """Gives its part in a pair, in at most so many columns, as the pair's function would."""

    @cached_property
    def bounded(self) -> Self:
        """The candidate as a log link needs it, in which a far value would multiply wildly."""
        return self

    def repeated(self, times: Floats) -> Self:
        """Gives the candidate with each row taken so many times, and so with knots of its own."""
        values: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        values["counts"], rows = self.counts * times, np.flatnonzero(times > 0)
        values |= {name: v[rows] for name, v in values.items() if isinstance(v, np.ndarray)}
        values["whole"] = self, rows
        return type(self)(**values)

    @cached_property
    def ranks(self) -> Floats | None:
        """Some rows' ranks, centred and of length 1, if the candidate has an order."""
        return None

    @cached_property
    def sketch(self) -> Floats:
        """The outline with uncorrelated columns of variance 1, for screening."""
        if self.whole is not None:
            whole, rows = self.whole
            return whole.sketch.T.take(rows, axis=1).T
        outline, root = self._centred(self.outline), np.sqrt(self.counts / self.counts.sum())
        kept, inverse = whitening(outline * root[:, None], np.full(outline.shape[1], 1e-4))
        return np.asarray(inverse.T @ outline.T[kept], dtype=np.float32).T

    def _centred(self, matrix: Floats | Mask) -> Floats:
        return np.asarray(matrix - self.counts @ matrix / self.counts.sum())

    def _centred_ramps(self, values: Floats, knots: Sequence[float]) -> Floats:
        matrix = ramps(values, knots)
        matrix -= self.counts @ matrix / self.counts.sum()  # in place, since it is large
        return matrix

    def _standard(self, matrix: Floats) -> Floats:
        centred = self._centred(matrix)
        spreads = np.sqrt(self.counts @ centred**2 / self.counts.sum())
        return np.asarray(centred / np.where(spreads > 1e-13 * abs(matrix[0]), spreads, np.inf))


@dataclass(frozen=True, eq=False)
class Typed(Candidate):
    """Columns that are fitted as they are."""

    matrix: Floats
    is_centred: bool = True

    @cached_property
    def bases(self) -> Sequence[Basis]:
        matrix = self._standard(self.matrix) if self.is_centred else self.matrix
        root = np.sqrt(self.counts / self.counts.sum())[:, None]
        tolerance = 1e-7 * np.linalg.norm(matrix * root, axis=0)
        kept, inverse = whitening(matrix * root, tolerance)
        return [Basis.of(matrix[:, kept] @ inverse, Plain())] if len(kept) else []

    @property
    def outline(self) -> Floats:
        return self._standard(self.matrix)

    def side(self, width: int, main: Shape | None) -> tuple[Shape, Floats]:
        return Plain(), self._standard(self.matrix[:, :1])


@dataclass(frozen=True, eq=False)
class Factor(Candidate):
    """Three or more levels, which are shrunk towards their average."""

    codes: Ints
    is_unit: bool = False
    """The rows of one level are not independent, so it is always integrated out."""

    @cached_property
    def sizes(self) -> Floats:
        return self.sums(self.counts)

    def sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, values), dtype=float)

    @property
    def is_sparse(self) -> bool:
        return self.is_unit or len(self.sizes) > MOST_DENSE_LEVELS

    @cached_property
    def bases(self) -> Sequence[Basis]:
        return [] if self.is_sparse else [Basis.of(self._commonest(len(self.sizes)), Levels())]

    @property
    def outline(self) -> Floats:
        return self._commonest(_PAIR_LEVELS)

    def side(self, width: int, main: Shape | None) -> tuple[Shape, Floats]:
        most = width if len(self.sizes) <= width else _PAIR_LEVELS
        most = max(most, _PAIR_LEVELS)
        return Levels(most), self._commonest(most)

    def _commonest(self, most: int) -> Floats:
        levels = np.argsort(-self.sizes, kind="stable")[:most]
        return self._centred((levels[:, None] == self.codes).T)


@dataclass(frozen=True, eq=False)
class Number(Candidate):
    values: Floats
    filled: Mask | None = None
    """The rows whose gap got a number. They have a column of their own in every shape."""
    has_round_values: bool = True
    """A date has none, so it jumps on the very day that fits best."""
    is_bounded: bool = False

    @cached_property
    def bounded(self) -> Self:
        return replace(self, is_bounded=True) if self._tame_line[0] != Plain() else self

    @cached_property
    def _tame_line(self) -> tuple[Shape, Floats]:
        """The line, which stops short of the tails if they are heavy."""
        if np.abs(self._line).max() > _HEAVY_TAIL and self.has_round_values:
            within = self.distribution.bulk(_TAIL)
            if within[0] < within[1] and len(self._knots) > 2:
                return Line(*within), self._standard(self.values.clip(*within)[:, None])
        return Plain(), self._line

    def _logged(self) -> list[Basis]:
        """Offers a line in the log, if the number is positive and skewed."""
        low, high = self.distribution.bulk(0.0)
        if low <= 0 or high < _LOG_SPAN * low:
            return []
        if np.average(self._line[:, 0] ** 3, weights=self.counts) < _LOG_SKEW:
            return []
        line = self._standard(np.log(self.values.clip(low))[:, None])
        return [Basis.of(self._flagged(line, 1), Line(low, is_logged=True), _LOG_COST)]

    @cached_property
    def distribution(self) -> Distribution:
        counts = self.counts if self.filled is None else self.counts * ~self.filled
        return Distribution.of(self.values, counts)

    @cached_property
    def ranks(self) -> Floats | None:
        counts, codes = self.distribution.counts, self.distribution.codes
        ranks = (np.cumsum(counts) - counts / 2)[codes[:: len(codes) // 1_000 + 1]]
        ranks -= ranks.mean()
        return ranks / np.linalg.norm(ranks) if ranks.any() else None

    @cached_property
    def _line(self) -> Floats:
        return self._standard(self.values[:, None])

    @cached_property
    def bases(self) -> Sequence[Basis]:
        shape, line = self._tame_line if self.is_bounded else (Plain(), self._line)
        found = [Basis.of(self._flagged(line, 1), shape)]
        if len(knots := self._knots) > 2:
            matrix = self._flagged(self._centred_ramps(self.values, knots), _FLAG_SCALE)
            forms = (curve_form(Curve(knots, smooth), matrix.shape[1]) for smooth in _SMOOTHS)
            found += [*self._logged(), Basis(matrix, tuple(forms))]
        return found

    def stepped(self, shape: Step) -> Basis:
        matrix = self._flagged(self._jumps(shape), 1)
        cost = (_CUT_COST + _PER_PLACE * math.log(len(self.distribution.values))) * len(
            shape.cuts
        ) + _CURVE_COST * shape.has_slope
        return Basis.of(matrix, shape, cost)

    @property
    def outline(self) -> Floats:
        line = self._line[:, 0]
        order = (step := len(line) // 500 + 1) * line[::step].argsort()
        reached = self.counts[order].cumsum()
        edges = np.unique(line[order[reached.searchsorted(reached[-1] * _EIGHTHS)]])
        rank = ramps(line, edges.tolist()).sum(axis=1) * (2 / max(len(edges) - 1, 1)) - 1
        square = rank * rank
        return self._flagged(np.array([line.clip(-4, 4), square, square * rank]).T, 1)

    def side(self, width: int, main: Shape | None) -> tuple[Shape, Floats]:
        if width == 1 and isinstance(main, Step) and len(main.cuts) == 1:
            return Step(main.cuts), self._standard(self._jumps(Step(main.cuts)))
        if width == 1 or len(self._knots) < 3:
            return self._tame_line
        knots = self._knots if width >= _WIDEST_SIDE else self._coarse_knots
        root = rise_root(knots, tuple(range(len(knots) - 1)), _PAIR_SMOOTH)
        return Curve(knots, _PAIR_SMOOTH), self._centred_ramps(self.values, knots) @ root

    @cached_property
    def _knots(self) -> tuple[float, ...]:
        rows = self.distribution.counts.sum()
        if len(self.distribution.values) < 3 or rows < _FEWEST_FOR_CURVE:
            return ()
        segments = int(np.clip(rows // _ROWS_PER_SEGMENT, 4, _MOST_SEGMENTS))
        return self.distribution.knots(segments, has_tails=rows >= 600)

    @cached_property
    def _coarse_knots(self) -> tuple[float, ...]:
        return self.distribution.knots(_PAIR_SEGMENTS)

    def _jumps(self, shape: Step) -> Floats:
        jumps = self._centred((np.array(shape.cuts)[:, None] <= self.values).T)
        return np.column_stack([jumps, self._line / 2]) if shape.has_slope else jumps

    def _flagged(self, matrix: Floats, scale: float) -> Floats:
        if self.filled is None:
            return matrix
        return np.column_stack([matrix, scale * self._centred(self.filled[:, None])])


def curve_form(shape: Curve, width: int) -> Form:
    """`width` is that of the basis, whose last column may be a flag."""
    segments = len(shape.knots) - 1
    live = tuple(at for at in range(segments) if at not in shape.flat)
    root = rise_root(shape.knots, live, shape.smooth)
    if width > segments:
        rises, live, root = root, (*live, segments), np.eye(len(live) + 1)
        root[:-1, :-1] = rises
    return Form(shape, np.array(live), root, _CURVE_COST + _ROUGH_COST * (not shape.smooth))


def pair_bases(
    first: Candidate, second: Candidate, mains: tuple[Shape | None, Shape | None]
) -> list[Basis]:
    """Offers the product of the two simplest sides, and the product of two flexible ones."""
    both = first, second
    simple = [each.side(1, main) for each, main in zip(both, mains, strict=True)]
    coarse = [each.side(_PAIR_SEGMENTS, None) for each in both]
    # Beside a flag there is room for every hour of the day.
    flexible = [
        each.side(_WIDEST_SIDE, None) if other[1].shape[1] == 1 else own
        for each, own, other in zip(both, coarse, coarse[::-1], strict=True)
    ]
    found: dict[Pair, Basis] = {}
    for ((a, left), (b, right)), cost in ((simple, 0.0), (flexible, _FLEXIBLE_PAIR_COST)):
        if Pair(a, b) not in found:
            found[Pair(a, b)] = Basis.of(row_products(left, right), Pair(a, b), cost)
    return list(found.values())
