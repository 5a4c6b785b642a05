"""Double selection (Belloni, Chernozhukov and Hansen 2014): the terms that predict a forced one.

A confounder that is too weak to be kept for the response still biases the forced estimate.
"""

import math
from dataclasses import replace

import numpy as np

from formsel.chunks.passes import Held
from formsel.formula.syntax import Name
from formsel.pipeline.focus import own_terms, require_groups
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.shaping.sample import SearchSample
from formsel.pipeline.study import Study
from formsel.search.fit import Fit
from formsel.search.space import Space
from formsel.solvers.absorbed.linear import Equations, least_squares_fit
from formsel.solvers.linear import LeastSquares
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Ints, Mask
from formsel.support.levels import MOST_DENSE_LEVELS

_MOST_FORCED_COLUMNS, _MOST_CONTROLS = 12, 50
_LINKED = 2.5**2  # chi-squared


def predictors_of(
    problem: LeastSquares, columns: Ints, free: Ints, absorbed: Equations | None = None
) -> Mask:
    """Marks the terms, among the free ones, that a forward search picks for any of the columns.

    If some terms are absorbed factors, the search needs the equations that hold their levels.
    """
    terms = np.zeros(problem.term_count, dtype=bool)
    for column in columns[problem.varies[columns]][:_MOST_FORCED_COLUMNS].tolist():
        own: Fit = absorbed.predicting(column).fit() if absorbed else _predicting(problem, column)
        bar = max(_LINKED, 2 * math.log(max(len(free), 1)))
        while len(outside := free[~own.terms[free]]) and own.terms.sum() < _MOST_CONTROLS:
            deviance, rank = own.add1_drop1(outside)
            prices = bar + 2 * (rank - own.rank - 1)  # each further column costs as in AIC
            gains = problem.rows * np.log(own.deviance / deviance) - prices
            # A term that fixes the forced one would leave nothing to estimate it from.
            gains[(rank == own.rank) | (rank >= problem.rows / 2) | (deviance < 1e-6)] = 0
            if gains.max() <= 0:
                break
            own = own.toggle(int(outside[gains.argmax()]))
        terms |= own.terms
    return terms


def _predicting(problem: LeastSquares, column: int) -> Fit:
    factor = np.asfortranarray(np.column_stack([problem.x, problem.x[:, column]]))
    scales, means = problem.summary.scales.copy(), problem.summary.means.copy()
    scales[-1], means[-1] = 1.0, 0.0
    summary = replace(problem.summary, factor=factor, scales=scales, means=means)
    return replace(problem, summary=summary).empty()


def with_confounders(study: Study, training: TrainingSample | None = None) -> Study:
    """Forces the terms that predict the focus into the model, unless `max_terms` limits its size.

    The response plays no part in this choice, so reruns share it. `training` holds the study's
    terms, if the method has encoded them.
    """
    method, focus = study.method, study.focus
    if focus is None or study.confounders is not None:
        return study
    require_groups(study.rows, focus, study.roles.get("frequencies"))
    if not method.selects or method.max_terms is not None:
        return replace(study, confounders=())
    training = training or _of_sample(study)
    terms, problem = training.spec.terms, training.least_squares
    columns = np.flatnonzero(np.isin(problem.owners, own_terms(terms, focus)))
    free = np.flatnonzero([focus not in term.variables for term in terms])
    absorbed = least_squares_fit(training).equations if training.spec.absorbed else None
    found = {
        terms[at].key for at in np.flatnonzero(predictors_of(problem, columns, free, absorbed))
    }
    before = study.space.forced
    keep = (at for at, term in enumerate(study.terms) if before[at] or term.key in found)
    space = Space.of(study.space.margins, keep, study.space.max_terms)
    added = tuple(study.terms[at].label for at in np.flatnonzero(space.forced & ~before))
    return replace(study, space=space, confounders=added)


def _of_sample(study: Study) -> TrainingSample:
    """Encodes the rows that `auto()` searches, less the factors that are too wide for dummies."""
    table = SearchSample.of(study).table
    wide = {
        name
        for name in study.variables
        if table[name].levels and np.count_nonzero(table[name].counts()) > MOST_DENSE_LEVELS
    }
    terms = [
        term
        for term in study.terms
        if not any(isinstance(each.node, Name) and each.node.name in wide for each in term.factors)
    ]
    preprocessor = Preprocessor.learn(study.on(Held([table]), len(table)), terms)
    return TrainingSample.of_batch(preprocessor(table))
