"""Each variable's Shapley share of the explained deviance (Lindeman, Merenda and Gold 1980)."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from formsel import progress
from formsel.design.evaluation import Evaluator
from formsel.design.spec import FactorLevels, Regressor
from formsel.pipeline.run import Run
from formsel.search.fit import Fit
from formsel.solvers.batch import Batch
from formsel.solvers.fitting import empty_fit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Mask

_WORK = 0.6
_ALWAYS_EXACT, _EXACT_OTHERWISE, _EXACT_IF_LINEAR = 6, 8, 14  # variables
_EXACT_ROW_FITS = 2**21
_FEWEST_ORDERS, _MOST_ORDERS = 10, 200
_SETTLED = 0.003  # the standard error of a share


@dataclass(frozen=True)
class ShapleyImportance:
    of: dict[str, float]
    """They sum to 1."""
    orders: int | None
    """How many orders of entry were sampled; None if the shares are exact."""


def shares(run: Run) -> ShapleyImportance:
    """An interaction counts once all its variables are in, so they split its credit."""
    terms = run.model.spec.terms
    leader = run.near_copies.leader
    names = list(dict.fromkeys(map(leader, run.model.spec.subjects)))
    if len(names) < 2:
        return ShapleyImportance(dict.fromkeys(names, 1.0), None)
    uses = np.array([[name in map(leader, term.subjects) for name in names] for term in terms])
    empty = _empty_fit(run)
    is_linear = run.model.family.is_least_squares
    most = _EXACT_IF_LINEAR if is_linear else math.log2(_EXACT_ROW_FITS / len(run.subsample.table))
    most -= 2 * run.model.family.is_joint + math.log2(run.model.estimates.equations)
    if len(names) <= max(_ALWAYS_EXACT, most if is_linear else min(most, _EXACT_OTHERWISE)):
        gains, orders = _exact(empty, uses), None
    else:
        fits = _WORK / empty.with_terms(~empty.terms).effort * (12 if is_linear else 1)
        affordable = 2 * int(np.clip(fits / len(names), _FEWEST_ORDERS, _MOST_ORDERS) // 2)
        drawn = _sampled(empty, uses, affordable, run.study.options.seed)
        gains, orders = drawn.sum(axis=0), len(drawn)
    gains = np.maximum(gains, 1e-300)
    return ShapleyImportance(dict(zip(names, (gains / gains.sum()).tolist(), strict=True)), orders)


def _empty_fit(run: Run) -> Fit:
    """Gives the fit with no terms, to which only the kept ones can be added."""
    if run.model.spec.penalised or (
        run.model.spec.absorbed and not run.model.family.is_least_squares
    ):
        return empty_fit(TrainingSample.of_batch(_collapsed(run)), run.model.family)
    whole, kept = run.training, np.flatnonzero(run.kept).tolist()
    columns = np.flatnonzero(run.kept[whole.spec.owners])
    spec = whole.spec.only(kept, columns)
    if run.model.family.is_least_squares and not spec.absorbed:
        summary = whole.least_squares.summary.only(columns)
        return replace(
            whole.least_squares, summary=summary, owners=spec.owners, term_count=len(kept)
        ).empty()
    batch = run.subsample.batch
    batch = replace(batch, design=replace(batch.design, spec=spec))
    return empty_fit(TrainingSample.of_batch(batch), run.study.outcome.family)


def _collapsed(run: Run) -> Batch:
    """Makes each term its part of each linear predictor, so that no shape is fitted anew."""
    spec, batch = run.model.spec, run.subsample.batch
    design, slopes = replace(batch.design, spec=spec), run.model.estimates.all_slopes
    own = (np.flatnonzero(spec.owners == term) for term in range(len(spec.terms)))
    parts = {str(at): design.matrix(columns) @ slopes[columns] for at, columns in enumerate(own)}
    places = product(enumerate(parts), range(slopes.shape[1]))
    plain = replace(
        spec,
        factor_levels=dict.fromkeys(parts, FactorLevels()),
        regressors=tuple(Regressor(key, at, ((key, column),)) for (at, key), column in places),
        evaluator=Evaluator(),
    )
    return replace(batch, design=replace(design, spec=plain, values=parts))


def _with(fit: Fit, uses: Mask, known: Mask) -> Fit:
    return fit.with_terms(np.asarray(~uses[:, ~known].any(axis=1)))


def _exact(fit: Fit, uses: Mask) -> Floats:
    count = uses.shape[1]
    subsets = np.arange(2**count)
    members = (subsets[:, None] >> np.arange(count) & 1).astype(bool)
    deviances = np.empty(len(subsets))
    for subset in subsets ^ subsets >> 1:  # Gray code: each differs from the last by one variable
        fit = _with(fit, uses, members[subset])
        deviances[subset] = fit.deviance
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    gains = np.empty(count)
    for variable in range(count):
        without = subsets[~members[:, variable]]
        gains[variable] = weights[members[without].sum(axis=1)] @ (
            deviances[without] - deviances[without | 1 << variable]
        )
    return gains


def _sampled(empty: Fit, uses: Mask, most: int, seed: int) -> Floats:
    """Gives a row of gains for each order, until the shares have settled.

    Each order is followed by its reverse, which cancels much of the sampling error.
    """
    rng, count = np.random.default_rng([seed, 4]), uses.shape[1]
    gains, order = np.zeros((most, count)), np.arange(count)
    with progress.task("Sharing credit") as report:
        for draw in range(most):
            if draw >= _FEWEST_ORDERS and not draw % 2 and _has_settled(gains[:draw]):
                return gains[:draw]
            order = order[::-1] if draw % 2 else rng.permutation(count)
            fit, known = empty, np.zeros(count, dtype=bool)
            for variable in order:
                known[variable] = True
                before, fit = fit.deviance, _with(fit, uses, known)
                gains[draw, variable] = before - fit.deviance
            report(draw / most)
    return gains


def _has_settled(gains: Floats) -> bool:
    pairs = gains[::2] + gains[1::2]
    errors = pairs.std(axis=0, ddof=1) / math.sqrt(len(pairs))
    return bool(errors.max() <= _SETTLED * pairs.mean(axis=0).sum())
