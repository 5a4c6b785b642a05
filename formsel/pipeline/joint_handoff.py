"""A Cox, ordinal or multinomial model as a statsmodels result, built around our estimates."""

from typing import Any

import numpy as np
import pandas as pd

from formsel.errors import OptionError
from formsel.families.joint import Classes
from formsel.pipeline.run import Run
from formsel.results.labels import INTERCEPT
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats


def joint_results(run: Run, batch: Batch, index: "pd.Index[Any]") -> Any:
    """None of these models of statsmodels takes weights, so whole ones repeat their rows."""
    model, family, repeats = run.model, run.model.family, batch.repeats
    if (repeats % 1).any():
        raise OptionError(
            f"statsmodels' {family.title.lower()} takes no weights. Rerun without them."
        )
    if not model.spec.regressors and model.estimates.equations == 1:
        raise OptionError("The model has no term, so statsmodels cannot hold it.")
    rows = np.repeat(np.arange(len(batch)), repeats.astype(int))
    batch = batch.take(rows)
    names = [each.name for each in model.spec.regressors]
    exog = pd.DataFrame(batch.design.matrix(run.columns), index[rows], names)
    printed = model.estimates.printed()
    params, root = printed @ model.estimates.values, printed @ model.estimates.root
    assert batch.detail is not None
    if not isinstance(family, Classes):
        return _cox(batch.detail, batch.offset, exog, params, root)
    classes = pd.Categorical.from_codes(batch.detail[:, 0].astype(int), pd.Index(family.classes))
    endog = pd.Series(classes, exog.index, name=model.scale.label)
    if family.equations > 1:
        return _multinomial(endog, exog, params, root)
    return _ordinal(endog.cat.as_ordered(), batch.offset, exog, params, root)


def _cox(detail: Floats, offset: Floats | None, exog: Any, params: Floats, root: Floats) -> Any:
    from statsmodels.duration.hazard_regression import PHReg, PHRegResults

    start, stop, status, strata = detail.T
    # There a row is at risk at its very start, and in R only after it.
    entry = np.nextafter(start, np.inf) if np.isfinite(start).any() else None
    model = PHReg(stop, exog, status, entry, strata if strata.any() else None, offset, "efron")
    model.groups = None
    return PHRegResults(model, params, root @ root.T)


def _ordinal(endog: Any, offset: Floats | None, exog: Any, params: Floats, root: Floats) -> Any:
    """In statsmodels, the thresholds after the first are the logs of their increments."""
    from statsmodels.base.model import LikelihoodModelResults
    from statsmodels.miscmodels import ordinal_model

    later = np.arange(exog.shape[1] + 1, len(params))
    change = np.eye(len(params))
    gaps = params[later] - params[later - 1]
    change[later, later], change[later, later - 1] = 1 / gaps, -1 / gaps
    model = ordinal_model.OrderedModel(endog, exog, offset, distr="logit", hasconst=False)
    params, root = np.append(params[: later[0]], np.log(gaps)), change @ root
    fit = _finished(LikelihoodModelResults(model, params, root @ root.T))
    results = ordinal_model.OrderedResults(model, fit)
    results.hasconst = 0
    return ordinal_model.OrderedResultsWrapper(results)


def _multinomial(endog: Any, exog: Any, params: Floats, root: Floats) -> Any:
    from statsmodels.base.model import LikelihoodModelResults
    from statsmodels.discrete import discrete_model

    exog.insert(0, INTERCEPT, 1.0, allow_duplicates=True)
    model = discrete_model.MNLogit(endog, exog, check_rank=False)
    fit = _finished(
        LikelihoodModelResults(model, params.reshape(-1, exog.shape[1]).T, root @ root.T)
    )
    return discrete_model.MultinomialResultsWrapper(discrete_model.MultinomialResults(model, fit))


def _finished(fit: Any) -> Any:
    fit.mle_retvals, fit.mle_settings = {"converged": True}, {"optimizer": "formsel"}
    return fit
