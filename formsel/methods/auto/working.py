"""The weighted least-squares problem of one scoring step, with any sparse factors absorbed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from formsel.methods.auto.candidates import Basis, Factor
from formsel.support.arrays import Floats, Ints
from formsel.support.levels import Indicators, LevelSystem

_ROOM = 64  # spare columns in the store
_PANEL, _FEW_COLUMNS = 64, 8
_WIDE = 32  # columns, for which a copy into a panel would cost more than it saves


class WorkingProblem:
    """Gives cross-products on demand, and computes each once.

    The levels of a sparse factor are integrated out, so every product is that of generalised least
    squares. The store's first column is the response, and each admitted basis follows.
    """

    def __init__(self, weights: Floats, response: Floats, absorbed: Mapping[Factor, float]) -> None:
        """`absorbed` gives each sparse factor's prior variance, over the dispersion."""
        self.weights, self.response, self.absorbed = weights, response, dict(absorbed)
        self._roots = None if (weights == 1).all() else np.sqrt(weights)[:, None]
        self._counts = [len(each.sizes) for each in absorbed]
        if absorbed:
            self._levels = Indicators([each.codes for each in absorbed], self._counts, len(weights))
            penalties = 1 / np.repeat(list(absorbed.values()), self._counts)
            cross = self._levels.cross(weights)
            self._system = LevelSystem(cross, self._counts, penalties, 1e-7)
        self._store = np.empty((len(weights), _ROOM), order="F")
        self._store[:, :1] = self._weighted(response[:, None])
        self.products = np.zeros((_ROOM, _ROOM))
        """The cross-products of the store's columns."""
        self.products[0, 0], self._used = response @ self._store[:, 0], 1
        self._starts: dict[Basis, int] = {}
        self._crosses: dict[Basis, Floats] = {}
        self._grams: dict[Basis, Floats] = {}

    def admit(self, bases: Sequence[Basis]) -> list[int]:
        """Gives the position of each basis's first column in the store."""
        new = [each for each in dict.fromkeys(bases) if each not in self._starts]
        if (needed := self._used + sum(each.width for each in new)) > len(self.products):
            store = np.empty((len(self.weights), needed + _ROOM), order="F")
            store[:, : self._used] = self._store[:, : self._used]
            self._store = store
            self.products = np.pad(self.products, (0, needed + _ROOM - len(self.products)))
        for panel, matrix in _panels(new):
            start, end = self._used, self._used + matrix.shape[1]
            self._store[:, start:end], self._used = self._weighted(matrix), end
            cross = matrix.T @ self._store[:, :end] if panel[1:] else self.cross(panel[0])
            self.products[start:end, :end], self.products[:end, start:end] = cross, cross.T
            for basis in panel:
                own = slice(start, start + basis.width)
                self._starts[basis], self._grams[basis] = start, self.products[own, own].copy()
                start = own.stop
        return [self._starts[each] for each in bases]

    def expect(self, bases: Iterable[Basis]) -> None:
        """Computes the products of many new bases at once, which is several times as fast."""
        new = (x for x in dict.fromkeys(bases) if x not in self._starts and x not in self._crosses)
        for panel, matrix in _panels(new if self._used > _FEW_COLUMNS else ()):
            ends = np.cumsum([each.width for each in panel])
            crosses = np.split(matrix.T @ self._store[:, : self._used], ends[:-1])
            self._crosses.update(zip(panel, crosses, strict=True))

    def cross(self, basis: Basis) -> Floats:
        """Gives the basis's products with every column of the store."""
        if (start := self._starts.get(basis)) is not None:
            return self.products[start : start + basis.width, : self._used]
        if (known := self._crosses.get(basis)) is None:
            known = self._crosses[basis] = basis.matrix.T @ self._store[:, : self._used]
        elif known.shape[1] < self._used:
            new = basis.matrix.T @ self._store[:, known.shape[1] : self._used]
            known = self._crosses[basis] = np.concatenate([known, new], axis=1)
        return known

    def gram(self, basis: Basis) -> Floats:
        if basis not in self._grams:
            rooted = basis.matrix if self._roots is None else basis.matrix * self._roots
            gram = rooted.T @ rooted
            if self.absorbed:
                sums = self._levels.sums(basis.matrix, self.weights)
                gram -= sums.T @ self._system.solve(sums)
            self._grams[basis] = gram
        return self._grams[basis]

    def combination(self, columns: Ints, coefficients: Floats) -> Floats:
        """Gives a sum of the store's columns, less the sparse factors' share, row by row."""
        every = np.zeros(self._used)
        every[columns] = coefficients
        return np.asarray(self._store[:, : self._used] @ every / self.weights)

    def unabsorbed(self, values: Floats) -> Floats:
        return values - sum(self.level_parts(values).values()) if self.absorbed else values

    def level_parts(self, residuals: Floats) -> dict[Factor, Floats]:
        """Gives each sparse factor's share of the dense blocks' residuals, row by row."""
        if not self.absorbed:
            return {}
        effects = self._system.solve((self.weights * residuals) @ self._levels.matrix)
        each = np.split(effects, np.cumsum(self._counts)[:-1])
        return {factor: own[factor.codes] for factor, own in zip(self.absorbed, each, strict=True)}

    def _weighted(self, matrix: Floats) -> Floats:
        if self.absorbed:
            effects = self._system.solve(self._levels.sums(matrix, self.weights))
            matrix = np.subtract(matrix, self._levels.matrix @ effects, order="F")
        return matrix * self.weights[:, None]


def _panels(bases: Iterable[Basis]) -> Iterator[tuple[list[Basis], Floats]]:
    """Joins narrow bases into matrices that are wide enough for BLAS to reach its speed."""
    panels: list[list[Basis]] = []
    for basis in bases:
        is_full = not panels or sum(each.width for each in panels[-1]) >= _PANEL
        if is_full or max(basis.width, panels[-1][0].width) >= _WIDE:
            panels.append([])
        panels[-1].append(basis)
    for panel in panels:
        yield panel, np.vstack([x.matrix.T for x in panel]).T if panel[1:] else panel[0].matrix
