"""Least squares with absorbed factors, by the Frisch-Waugh-Lovell theorem (Lovell 1963).

Eliminating the levels leaves a small problem in the dense columns, which `LinearFit` solves.
"""

import math
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from formsel.search.fit import Contest, NeighbourBounds, Neighbours
from formsel.solvers.absorbed.design import AbsorbedDesign, Sums
from formsel.solvers.linear import LeastSquares, LinearFit
from formsel.solvers.sufficient import SufficientStatistics
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.level_ranks import Factors
from formsel.support.levels import LevelSystem

_ALIASED = 1e-7  # R's tolerance, of a column's length
_ABSORBED = 1e-11  # of a direction's squared length; if the levels leave less, that is rounding
_PERFECT = 1e-13  # the same for the response


class _Statistics(SufficientStatistics):
    @cached_property
    def tolerance(self) -> Floats:
        """Elimination works on cross-products, so it cannot see the smallest remainders."""
        return np.maximum(super().tolerance, _ALIASED)


class Within(NamedTuple):
    """What some factors leave of the dense columns and the response."""

    problem: LeastSquares
    system: LevelSystem
    positions: Ints
    """Where the levels lie among the coefficients. With no factor, the intercept is the level."""
    loadings: Floats
    """The levels' effects on each whitened column, and last on the response."""


@dataclass(frozen=True, eq=False)
class Equations:
    """The normal equations that all the fits of one search share."""

    design: AbsorbedDesign
    sums: Sums
    level: float = 0.0
    """The intercept about which the sums were taken."""
    estimates_dispersion: bool = True
    patience: int | None = None
    """The iterations after which each `LevelSystem` gives up."""
    _withins: dict[Factors, Within] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, design: AbsorbedDesign, estimates_dispersion: bool) -> Self:
        level = float(design.training.least_squares.summary.means[-1])
        return cls(design, design.sums, level, estimates_dispersion)

    @classmethod
    def at(cls, design: AbsorbedDesign, sums: Sums, beta: Floats, is_scaled: bool) -> Self:
        """Turns the sums of a Newton step from `beta` into those of the working response."""
        level = float(beta[design.intercept])
        shift, slope = beta - design.flat(level), sums.products.right
        right = slope + sums.products.times(shift)
        squares = sums.squares + float(shift @ (slope + right))
        return cls(design, Sums(sums.products._replace(right=right), squares), level, is_scaled)

    @cached_property
    def growth(self) -> float:
        """How much longer these weights make a column than the rows' own do."""
        own = self.design.training.least_squares.summary.weight
        return math.sqrt(self.sums.products.gram[-1, -1] / own)

    def fit(self, terms: Mask | None = None) -> "AbsorbedFit":
        """Without `terms`, it gives the model with none."""
        if terms is None:
            terms = np.zeros(self.design.training.least_squares.term_count, dtype=bool)
        factors = self.design.factors_of(terms)
        return AbsorbedFit(self, factors, self.within(factors).problem.empty().with_terms(terms))

    def predicting(self, column: int) -> "Equations":
        """Gives the equations whose response is this regressor, standardised."""
        beta, products = self.design.flat(0.0), self.sums.products
        beta[: self.design.intercept] = self.design.whitening.coordinates[:, column]
        return self.at(self.design, Sums(products._replace(right=0 * beta), 0.0), beta, True)

    def within(self, factors: Factors) -> Within:
        if factors not in self._withins:
            self._withins[factors] = self._eliminated(factors)
        return self._withins[factors]

    def _eliminated(self, factors: Factors) -> Within:
        design, (right, gram, between, among) = self.design, self.sums.products
        (basis, coordinates, inverse), width = design.whitening, design.intercept
        if factors:
            at, counts = design.ranks.positions(factors), list(design.counts.values())
            cross = among if len(at) == among.shape[0] else among[at][:, at]
            system = LevelSystem(cross, [counts[each] for each in factors], patience=self.patience)
            positions, between = at + width + 1, between[at]
        else:
            system = LevelSystem(sparse.csr_array(gram[-1:, -1:]), [1])
            positions, between = np.array([width]), gram[-1:]
        sums = np.column_stack([between[:, :width], right[positions]])
        # The columns are solved for as they were, since a factor often fixes some of them outright.
        loadings = system.solve(
            np.column_stack([sums[:, :-1] @ coordinates[:, basis], sums[:, -1]])
        )
        loadings[:, :-1] = loadings[:, :-1] @ inverse
        whole = gram.copy()
        whole[-1] = whole[:, -1] = np.append(right[:width], self.sums.squares)
        # In this form, an error in the loadings costs only its square.
        left = whole - sums.T @ loadings - loadings.T @ (sums - system.cross @ loadings)
        return Within(self._problem(left, design.ranks.rank(factors)), system, positions, loadings)

    def _problem(self, left: Floats, rank: int) -> LeastSquares:
        """`left` holds the cross-products of the whitened columns and the response."""
        whole = self.design.training.least_squares
        total = max(self.sums.squares, 1e-300)
        squares, axes = np.linalg.eigh(left[:-1, :-1] / self.growth**2)
        lengths = np.sqrt(squares[squares > _ABSORBED])
        axes = axes[:, squares > _ABSORBED]
        x = (axes * lengths).T @ self.design.whitening.coordinates
        y = left[-1, :-1] @ axes / (lengths * self.growth * math.sqrt(total))
        rest = left[-1, -1] / total - float(y @ y)
        factor = np.zeros((len(x) + 1, x.shape[1] + 1), order="F")
        factor[:-1, :-1] = x * (np.linalg.norm(x, axis=0) > _ALIASED)
        factor[:, -1] = np.append(y, math.sqrt(rest) if rest > _PERFECT else 0.0)
        scales = np.append(whole.summary.scales[:-1] * self.growth, math.sqrt(total))
        weight = whole.summary.weight * self.growth**2
        summary = _Statistics(weight, whole.summary.means, scales, factor)
        is_scaled = self.estimates_dispersion
        return replace(whole, summary=summary, null_rank=rank, estimates_dispersion=is_scaled)


@dataclass(frozen=True, eq=False)
class AbsorbedFit:
    equations: Equations
    factors: Factors
    dense: LinearFit
    """The same terms in what the factors leave, where a factor's own column is zero."""

    @property
    def terms(self) -> Mask:
        return self.dense.terms

    @property
    def deviance(self) -> float:
        return self.dense.deviance

    @property
    def rank(self) -> int:
        return self.dense.rank

    @property
    def likelihood(self) -> LeastSquares:
        return self.equations.within(()).problem

    @property
    def within(self) -> Within:
        return self.equations.within(self.factors)

    @property
    def keys(self) -> dict[str, slice]:
        """For each factor, where its levels lie in the equations of `within`."""
        counts = [list(self.equations.design.counts.items())[at] for at in self.factors]
        ends = accumulate(count for _, count in counts)
        return {key: slice(end - n, end) for (key, n), end in zip(counts, ends, strict=True)}

    @property
    def basis(self) -> Mask:
        """The regressors that the model needs, among them one for each factor."""
        basis = self.dense.basis.copy()
        basis[self.equations.design.columns[list(self.factors)]] = True
        return basis

    @property
    def effort(self) -> float:
        cells = self.equations.sums.products.among.nnz * (self.equations.design.intercept + 10)
        return float(self.dense.effort + 3e-3 + 1e-8 * cells)

    @property
    def beta(self) -> Floats:
        """All the coefficients, as a `LevelPart` takes them."""
        equations, dense, within = self.equations, self.dense, self.within
        design = equations.design
        slopes = dense.likelihood.y @ dense.vectors[:, dense.basis]
        own = design.whitening.coordinates[:, dense.basis] @ slopes / equations.growth
        beta = design.flat(equations.level)
        beta[: len(own)] = own
        beta[within.positions] += within.loadings @ np.append(-own, 1)
        return beta

    def add1_drop1(self, terms: Ints, contest: Contest | None = None) -> Neighbours:
        deviance, rank = self.dense.add1_drop1(terms)
        for at in np.flatnonzero(np.isin(terms, self.equations.design.terms)):
            other = self.toggle(int(terms[at]))
            rank[at] = other.rank
            deviance[at] = self.deviance if other.rank == self.rank else other.deviance
        return Neighbours(deviance, rank)

    def add1_drop1_bounds(self, terms: Ints) -> NeighbourBounds:
        deviance, rank = self.add1_drop1(terms)
        return NeighbourBounds(deviance, deviance, rank)

    def rank_with(self, terms: Mask) -> int:
        return self.with_terms(terms).rank

    def is_idle(self, term: int) -> bool:
        return self.toggle(term).rank == self.rank

    def quadratic(self, terms: Mask) -> Self:
        return self

    def toggle(self, term: int) -> Self:
        return self.with_terms(self.terms ^ (np.arange(len(self.terms)) == term))

    def with_terms(self, terms: Mask) -> Self:
        factors, dense = self.equations.design.factors_of(terms), self.dense
        if factors != self.factors:
            dense = self.equations.within(factors).problem.empty()
        return replace(self, factors=factors, dense=dense.with_terms(terms))


def least_squares_fit(
    training: TrainingSample, estimates_dispersion: bool = True, terms: Mask | None = None
) -> AbsorbedFit:
    """Without `terms`, it gives the model with none."""
    return Equations.of(AbsorbedDesign(training), estimates_dispersion).fit(terms)
