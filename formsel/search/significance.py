"""Tests of a model against its neighbours."""

from typing import Any, NamedTuple

import numpy as np

from formsel.search.fit import Fit, Likelihood
from formsel.search.tails import log_chi_squared_tail, log_f_tail
from formsel.support.arrays import Floats, Ints

Models = tuple[Any, Any]
"""Deviances and ranks: arrays, or for one model plain numbers, which are much quicker."""


class Tests(NamedTuple):
    statistic: Floats
    df: Ints | Floats
    log_p: Floats


def likelihood_ratio(likelihood: Likelihood, before: Models, after: Models) -> Tests:
    """Tests nested models, each a deviance and a rank. No difference in rank gives p = 1.

    The test is partial F where the dispersion is estimated, and otherwise chi-squared.
    """
    gained = after[1] - before[1]
    df = abs(gained)
    some_df = df + (df == 0)  # at least 1, and a plain number if `df` is one
    change = np.maximum((before[0] - after[0]) * (gained / some_df), 0.0)
    if not likelihood.estimates_dispersion:
        return Tests(change, df, log_chi_squared_tail(change, some_df))
    residual_df = np.maximum(likelihood.rows - before[1] - gained * (gained > 0), 1e-9)
    larger = np.maximum(np.minimum(after[0], before[0]), 1e-200 * change)
    statistic = change / some_df / (larger / residual_df)
    return Tests(statistic, df, log_f_tail(statistic, some_df, residual_df))


def one_step(fit: Fit, terms: Ints) -> Tests:
    """Score tests for terms outside the model and Wald tests for those in it.

    Under separation a Wald test calls the strongest term the weakest, so the likelihood decides.
    """
    needed = fit.terms.copy()
    needed[terms] = True
    local = fit.quadratic(needed) or fit
    return likelihood_ratio(fit.likelihood, (local.deviance, local.rank), local.add1_drop1(terms))


def wald_on_entry(fit: Fit, terms: Ints) -> Tests:
    each = [one_step(fit.toggle(int(term)), np.array([term])) for term in terms]
    return Tests(*map(np.concatenate, zip(*each, strict=True)))
