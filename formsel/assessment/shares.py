"""Each variable's Shapley share of the explained deviance."""

import math
from dataclasses import dataclass, replace

import numpy as np

from formsel import progress
from formsel.arrays import Floats, Mask
from formsel.models.fitting import empty_fit
from formsel.models.population import Population
from formsel.procedure.run import Run
from formsel.search.fit import Fit

_WORK = 2.0
_ALWAYS_EXACT = 6
_FEWEST_ORDERS, _MOST_ORDERS = 10, 200


@dataclass(frozen=True)
class Shares:
    of: dict[str, float]
    """They sum to 1."""
    orders: int | None
    """How many orders of entry were sampled; None if the shares are exact."""


def shares(run: Run) -> Shares:
    """An interaction counts once all its variables are in, so they split its credit."""
    terms = run.model.encoding.terms
    names = list(dict.fromkeys(name for term in terms for name in term.variables))
    if len(names) < 2:
        return Shares(dict.fromkeys(names, 1.0), None)
    uses = np.array([[name in term.variables for name in names] for term in terms])
    empty = _empty_fit(run)
    fits = (
        _WORK
        / empty.with_terms(~empty.terms).effort
        * (4 if run.model.family.is_least_squares else 1)
    )
    if len(names) <= max(_ALWAYS_EXACT, math.log2(fits)):
        gains, orders = _exact(empty, uses), None
    else:
        orders = 2 * int(np.clip(fits / len(names), _FEWEST_ORDERS, _MOST_ORDERS) // 2)
        gains = _sampled(empty, uses, orders, run.study.options.seed)
    gains = np.maximum(gains, 1e-300)
    return Shares(dict(zip(names, (gains / gains.sum()).tolist(), strict=True)), orders)


def _empty_fit(run: Run) -> Fit:
    """With the kept terms as the only candidates."""
    whole, kept = run.population, np.flatnonzero(run.kept).tolist()
    columns = np.flatnonzero(run.kept[whole.encoding.owners])
    encoding = whole.encoding.only(kept, columns)
    if run.model.family.is_least_squares:
        summary = whole.least_squares.summary.only(columns)
        return replace(
            whole.least_squares, summary=summary, owners=encoding.owners, term_count=len(kept)
        ).empty()
    sample = run.excerpt.sample
    sample = replace(sample, design=replace(sample.design, encoding=encoding))
    return empty_fit(Population.of_sample(sample), run.study.outcome.family)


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


def _sampled(empty: Fit, uses: Mask, orders: int, seed: int) -> Floats:
    """Each order is followed by its reverse, which cancels much of the sampling error."""
    rng, count = np.random.default_rng([seed, 4]), uses.shape[1]
    gains, order = np.zeros(count), np.arange(count)
    with progress.task("Sharing credit") as report:
        for draw in range(orders):
            order = order[::-1] if draw % 2 else rng.permutation(count)
            fit, known = empty, np.zeros(count, dtype=bool)
            for variable in order:
                known[variable] = True
                before, fit = fit.deviance, _with(fit, uses, known)
                gains[variable] += before - fit.deviance
            report(draw / orders)
    return gains
