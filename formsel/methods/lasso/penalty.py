"""The standardised group lasso penalty (Yuan and Lin 2006; Simon and Tibshirani 2012).

Each term's columns are freed of its margins' and made orthonormal. The penalty is then on the size
of what the term adds to the fit, which no unit, origin or reference level can change. A term of
one column with no margins is penalised exactly as in glmnet.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from formsel.search.losses import Basis, Standardised
from formsel.search.space import Space
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.linalg import new_directions

Block = tuple[Ints, Floats]
"""The columns that make a term's variables, and a row of weights on them for each variable."""

_CONSTANT = -1
_LEAST_SPREAD = 1e-6


@dataclass(frozen=True, eq=False)
class GroupPenalty:
    """The variables of its basis come in groups, one for each term and each constant."""

    space: Space
    alpha: float
    basis: Basis
    widths: Ints
    terms: Ints
    lasso: Floats
    """Per unit of penalty, each group's price on its length. It is 0 for what must be kept."""
    ridge: Floats
    """Per unit of penalty, each group's price on half its squared length."""

    @classmethod
    def of(cls, columns: Standardised, space: Space, alpha: float) -> Self:
        starts = np.searchsorted(columns.owners, np.arange(len(space) + 1))
        blocks = [_whitened(columns, starts, at, parts) for at, parts in enumerate(space.margins)]
        if alpha == 1:
            blocks = _without_copies(blocks, columns, space.forced)
        count = len(columns.owners)
        blocks += [(np.array([count + at]), np.ones((1, 1))) for at in range(columns.constants)]
        widths = np.array([len(block) for _, block in blocks], dtype=np.intp)
        terms = np.append(np.arange(len(space)), [_CONSTANT] * columns.constants).astype(np.intp)
        widths, terms = widths[widths > 0], terms[widths > 0]
        places = [used for used, block in blocks for _ in block]
        ends = np.cumsum([0, *map(len, places)])
        cells = np.concatenate([np.empty(0), *(block.ravel() for _, block in blocks)])
        basis = sparse.csr_array(
            (cells, np.concatenate([np.arange(0), *places]), ends),
            shape=(len(places), count + columns.constants),
        )
        is_free = ~np.append(space.forced, True)[terms]
        # As glmnet scales its penalty factors, they add up to the number of columns.
        factors = is_free * widths[terms != _CONSTANT].sum() / max(widths[is_free].sum(), 1)
        ridge = (1 - alpha) * factors / columns.unit
        lasso = alpha * factors * np.sqrt(widths / columns.equations)
        return cls(space, alpha, basis, widths, terms, lasso, ridge)

    @cached_property
    def groups(self) -> Ints:
        """Each variable's group."""
        return np.repeat(np.arange(len(self.widths)), self.widths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.widths) - self.widths

    def lengths(self, vectors: Floats) -> Floats:
        """Gives each group's length in each row."""
        if len(self.widths) == vectors.shape[1]:
            return np.abs(vectors)
        return np.sqrt(np.add.reduceat(vectors * vectors, self.starts, axis=1))

    def __call__(self, beta: Floats) -> Floats:
        lengths = self.lengths(beta)
        return np.asarray(lengths @ self.lasso + lengths**2 @ self.ridge / 2)

    def violations(self, beta: Floats, gradient: Floats, penalty: float) -> Floats:
        """Tells how far each group is from its optimality condition."""
        lengths, price = self.lengths(beta), penalty * self.lasso
        pull = price / np.where(lengths > 0, lengths, np.inf) + penalty * self.ridge
        excess = self.lengths(gradient - pull[:, self.groups] * beta)
        return np.where(lengths > 0, excess, excess - price)

    def kept(self, beta: Floats) -> Mask:
        """Marks the terms of each row: those with coefficients, their margins and the forced."""
        kept = np.zeros((len(beta), len(self.space) + 1), dtype=bool)
        kept[:, self.terms] = self.lengths(beta) > 0
        wholes, parts = self.space.edges
        if len(wholes):
            rows, edges = kept[:, wholes].nonzero()
            kept[rows, parts[edges]] = True
        return np.asarray(kept[:, :-1] | self.space.forced)

    def by_term(self, values: Floats) -> Floats:
        """Takes a value for each group. A term that has no group gets 0."""
        return np.bincount(self.terms + 1, values, len(self.space) + 1)[1:].astype(float)

    def variables(self, kept: Mask) -> Mask:
        """Marks the variables of these terms, and the constants."""
        owners = self.terms[self.groups]
        return np.asarray(kept[:, owners] | (owners == _CONSTANT))

    def trimmed(self, beta: Floats) -> Floats:
        """Drops each row's weakest groups, until its terms are no more than `max_terms`."""
        beta = beta.copy()
        while (over := self.kept(beta).sum(axis=1) > self.space.max_terms).any():
            lengths = self.lengths(beta)
            weakest = np.where((lengths > 0) & (self.lasso > 0), lengths, np.inf).argmin(axis=1)
            beta[over[:, None] & (self.groups == weakest[:, None])] = 0
        return beta


def _without_copies(blocks: list[Block], columns: Standardised, forced: Mask) -> list[Block]:
    """The lasso cannot tell terms of one span apart, so the first of them stands for all."""
    probes = columns.root.T @ np.random.default_rng(0).standard_normal((len(columns.root), 3))
    seen, found = set(), []
    for (used, block), is_forced in zip(blocks, forced, strict=True):
        signature = np.square(block @ probes[used]).sum(axis=0).round(8).tobytes()
        found.append((used, block if is_forced or signature not in seen else block[:0]))
        seen.add(signature)
    return found


def _whitened(columns: Standardised, starts: Ints, term: int, margins: Sequence[int]) -> Block:
    own = np.arange(starts[term], starts[term + 1])
    if len(own) == 1 and not margins:
        spread, varies = columns.spreads[own[0]], columns.root[:, own[0]].any()
        return own, np.full((int(varies), 1), 1 / spread if spread > _LEAST_SPREAD else 1.0)
    used = np.append(np.flatnonzero(np.isin(columns.owners, margins)), own)
    independent, _, inverse = new_directions(columns.root[:, used], columns.tolerance[used])
    used = used[independent]
    return used, inverse.T[columns.owners[used] == term]
