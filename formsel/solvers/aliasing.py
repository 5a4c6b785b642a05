"""Finds the columns and terms that are exact combinations of others."""

import numpy as np

from formsel.solvers.linear import LeastSquares
from formsel.support.arrays import Ints, Mask
from formsel.support.linalg import independent

_INVOLVED = 1e-6  # of a unit-length column


def estimable(problem: LeastSquares, columns: Ints, favoured: Mask) -> Ints:
    """Drops each column that earlier ones explain. `favoured` terms count as earliest."""
    ordered = columns[np.argsort(~favoured[problem.owners[columns]], kind="stable")]
    kept, _ = independent(problem.x[:, ordered], problem.summary.tolerance[ordered])
    return np.sort(ordered[kept])


def aliased_terms(problem: LeastSquares, kept: Mask) -> dict[int, list[int]]:
    """Gives each left-out term that adds no direction, with the terms that make it up."""
    order = np.argsort(~kept[problem.owners], kind="stable")
    x = problem.x[:, order]
    tolerance = problem.summary.tolerance[order]
    owners = problem.owners[order]
    basis, coordinates = independent(x, tolerance)
    # Once the basis spans every row, any further column is a combination of it by necessity.
    saturated = len(basis) + problem.null_rank >= problem.rows
    recipes = np.linalg.solve(coordinates[:, basis], coordinates) if len(basis) else coordinates
    aliased = {}
    for term in np.setdiff1d(np.flatnonzero(~kept), owners[basis]).tolist():
        involved = (np.abs(recipes[:, owners == term]) > _INVOLVED).any(axis=1)
        if not saturated or np.count_nonzero(involved) < len(basis):
            aliased[term] = np.unique(owners[basis[involved]]).tolist()
    return aliased
