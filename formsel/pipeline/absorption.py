"""What a run needs of a model whose factors with many levels are absorbed."""

from dataclasses import replace

import numpy as np

from formsel.design.spec import ModelSpec, Regressor
from formsel.pipeline.estimability import Aliases
from formsel.solvers.absorbed.linear import AbsorbedFit
from formsel.solvers.aliasing import estimable
from formsel.solvers.linear import LeastSquares
from formsel.support.arrays import Ints, Mask
from formsel.support.level_ranks import null_vectors

_ROUNDING = 1e-7  # of a column's spread


def estimated_columns(span: AbsorbedFit, favoured: Mask) -> Ints:
    """Where a dense column and a factor's levels are aliased, the dense one is set aside."""
    design = span.equations.design
    columns = design.training.spec.regressors_of(np.flatnonzero(span.terms).tolist())
    dense = estimable(span.within.problem, columns, favoured)
    return np.union1d(dense, design.columns[list(span.factors)])


def aliased_beside(span: AbsorbedFit) -> dict[int, list[int]]:
    """Gives each left-out term that adds no direction, with the terms that make it up."""
    outside = np.flatnonzero(~span.terms)
    idle = outside[span.add1_drop1(outside).rank == span.rank]
    found: dict[int, list[int]] = {term: [] for term in idle.tolist()}
    for kept in np.flatnonzero(span.terms).tolist() if len(idle) else ():
        smaller = span.toggle(kept)
        for term in idle[smaller.add1_drop1(idle).rank > smaller.rank].tolist():
            found[term].append(kept)
    return found


def condensed(fit: AbsorbedFit) -> LeastSquares:
    """Gives the dense columns' problem, in which each kept factor is a direction of its own."""
    problem, count = fit.within.problem, len(fit.factors)
    own = np.zeros((count, problem.summary.factor.shape[1]))
    own[np.arange(count), fit.equations.design.columns[list(fit.factors)]] = 1
    factor = np.asfortranarray(np.vstack([problem.summary.factor, own]))
    summary = replace(problem.summary, factor=factor)
    return replace(problem, summary=summary, null_rank=problem.null_rank - count)


def level_aliases(span: AbsorbedFit, columns: Ints, aliased: Ints, final: ModelSpec) -> Aliases:
    """Gives the relations of the aliased columns, and one that stands for all among the levels.

    That one is a random mixture, so a row that breaks any of those breaks it too.
    """
    design = span.equations.design
    within = span.within
    terms = np.flatnonzero(span.terms).tolist()
    whole, spec = design.training.least_squares, design.training.spec
    found = Aliases.of(within.problem, columns, aliased, spec.only(terms, aliased).regressors)
    summary, coordinates = whole.summary, design.whitening.coordinates
    raw = coordinates * summary.scales[:-1]
    effects = within.loadings[:, :-1] @ (raw[:, aliased] - raw[:, columns] @ found.relations)
    spreads = summary.scales[aliased] / np.sqrt(summary.weight) * whole.varies[aliased]
    found, keys = replace(found, spreads=spreads), span.keys
    if within.problem.null_rank < len(effects) - len(keys) + 1:
        last = final.regressors[final.absorbed[list(keys)[-1]]]
        some = Regressor("", last.term, ((last.parts[0][0], 1),))
        effects = np.hstack([effects, null_vectors(within.system, 1)])
        found = Aliases(
            (*found.regressors, replace(some, name=final.name_of(some))),
            np.append(found.centres, 0.0),
            np.append(spreads, 1.0),
            np.pad(found.relations, ((0, 0), (0, 1))),
            np.append(found.slopes, 0.0),
        )
    by_level, centres = {}, found.centres
    for key, levels in keys.items():
        means = np.array(spec.factor_levels[key].shares) @ effects[levels]
        centres, own = centres + means, effects[levels] - means
        own *= np.abs(own).max(axis=0) > _ROUNDING * found.spreads
        if own.any():
            by_level[key] = own
    return replace(found, centres=centres, by_level=by_level)
