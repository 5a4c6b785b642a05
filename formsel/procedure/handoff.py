"""The chosen model as a statsmodels result.

statsmodels' own fit of raw columns can zero a slope beside a large column, and diverges under
separation. So each result is built around our estimates, and everything else derives from those.
"""

from typing import Any

import numpy as np
import pandas as pd

from formsel.arrays import Floats, Ints
from formsel.errors import OptionError
from formsel.models.sample import Sample
from formsel.procedure.coded import linear_of
from formsel.procedure.run import Run
from formsel.tables.table import joined


def to_statsmodels(run: Run) -> Any:
    estimates = run.model.estimates
    if not len(estimates.values):
        raise OptionError("The model has no term and no intercept, so statsmodels cannot hold it.")
    coder = run.coded.coder
    needed = [*run.model.kinds, *coder.needs]
    parts = run.study.rows.chunks.only(needed).gather(lambda table: [table.only(needed).detached()])
    table = joined(parts)
    sample = coder(table)
    rows: Ints = np.arange(len(sample))
    if sample.frequencies is not None and run.model.family.is_least_squares:
        if (sample.frequencies % 1).any():
            raise OptionError("statsmodels needs whole frequencies here. Round them and rerun.")
        rows = np.repeat(rows, sample.frequencies.astype(int))
    index = run.study.source.index[table.positions[rows]]
    matrix = sample.design.matrix(regressors=run.columns)[rows]
    columns = np.column_stack([np.ones((len(rows), int(estimates.has_intercept))), matrix])
    exog = pd.DataFrame(columns, index, run.model.coefficient_names)
    endog = pd.Series(sample.y[rows], index, name=run.model.response.place.text)
    params = estimates.printed() @ estimates.values
    unit_root = estimates.root / np.sqrt(estimates.dispersion)
    root = estimates.printed() @ unit_root
    if run.model.family.is_least_squares:
        return _linear(
            run, sample, rows, endog, exog, params, root, estimates.rows(matrix) @ unit_root
        )
    return _generalised(run, sample, endog, exog, params, root)


def _linear(
    run: Run,
    sample: Sample,
    rows: Ints,
    endog: Any,
    exog: Any,
    params: Floats,
    root: Floats,
    basis: Floats,
) -> Any:
    from statsmodels.regression import linear_model

    has_intercept = run.model.estimates.has_intercept
    if sample.offset is not None:
        endog = endog - sample.offset[rows]
    if sample.precisions is None:
        model, kind = linear_model.OLS(endog, exog, hasconst=has_intercept), linear_model.OLSResults
    else:
        model = linear_model.WLS(endog, exog, sample.precisions[rows], hasconst=has_intercept)
        kind = linear_model.RegressionResults
    model.pinv_wexog, model.normalized_cov_params = root @ model.whiten(basis).T, root @ root.T
    model.wexog_singular_values = np.linalg.svd(model.wexog, compute_uv=False)
    model.rank = len(params)
    model.df_model, model.df_resid = len(params) - has_intercept, len(rows) - len(params)
    results = kind(model, params, normalized_cov_params=model.normalized_cov_params, use_t=True)
    return linear_model.RegressionResultsWrapper(results)


def _generalised(
    run: Run, sample: Sample, endog: Any, exog: Any, params: Floats, root: Floats
) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod import generalized_linear_model as glm

    family, estimates = run.model.family, run.model.estimates
    link = getattr(families.links, family.link_function.statsmodels_name)()
    theirs = family.to_statsmodels(families, link)
    if sample.trials is not None:
        endog = pd.DataFrame(
            {"events": endog * sample.trials, "others": (1 - endog) * sample.trials}
        )
    model = glm.GLM(
        endog,
        exog,
        theirs,
        sample.offset,
        freq_weights=sample.frequencies,
        var_weights=sample.precisions,
    )
    model.df_model, model.df_resid = len(params) - 1, run.population.totals.repeats - len(params)
    model.mu, model.scale = (
        family.mean(linear_of(estimates, run.columns, sample)),
        estimates.dispersion,
    )
    model.scaletype = (
        None if family.estimates_dispersion and family.has_likelihood else estimates.dispersion
    )
    results = glm.GLMResults(
        model, params, root @ root.T, model.scale, use_t=family.estimates_dispersion
    )
    results.method, results.converged = "Firth" if run.separating else "IRLS", True
    results.fit_history, results.mle_settings = {"iteration": 0}, {"optimizer": "formsel"}
    return glm.GLMResultsWrapper(results)
