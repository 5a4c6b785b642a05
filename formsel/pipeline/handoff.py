"""The chosen model as a statsmodels result.

statsmodels' own fit of raw columns can zero a slope beside a large column, and diverges under
separation. So each result is built around our estimates, and everything else derives from those.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from formsel.data.table import joined
from formsel.errors import OptionError
from formsel.pipeline.encoded import linear_of
from formsel.pipeline.joint_handoff import joint_results
from formsel.pipeline.run import Run
from formsel.solvers.batch import Batch
from formsel.support.arrays import Floats, Ints


def to_statsmodels(run: Run) -> Any:
    estimates = run.model.estimates
    if not len(estimates.values):
        raise OptionError("The model has no term and no intercept, so statsmodels cannot hold it.")
    preprocessor = run.encoded.preprocessor
    needed = [*run.model.kinds, *preprocessor.needs]
    parts = run.study.rows.chunks.only(needed).gather(lambda table: [table.only(needed).detached()])
    table = joined(parts)
    batch = preprocessor(table)
    if run.model.family.is_joint:
        return joint_results(run, batch, run.study.source.index[table.positions])
    rows: Ints = np.arange(len(batch))
    if batch.sampling is not None and run.model.family.is_least_squares:  # WLS takes no fractions
        batch = replace(
            batch, precisions=batch.prior * batch.sampling, frequencies=batch.independent.round()
        )
    if batch.frequencies is not None and run.model.family.is_least_squares:
        if (batch.frequencies % 1).any():
            raise OptionError("statsmodels needs whole frequencies here. Round them and rerun.")
        rows = np.repeat(rows, batch.frequencies.astype(int))
    index = run.study.source.index[table.positions[rows]]
    matrix = batch.design.matrix(regressors=run.columns)[rows]
    columns = np.column_stack([np.ones((len(rows), int(estimates.has_intercept))), matrix])
    exog = pd.DataFrame(columns, index, run.model.coefficient_names)
    endog = pd.Series(
        batch.y[rows] / run.model.family.statsmodels_unit, index, name=run.model.response.place.text
    )
    params = estimates.printed() @ estimates.values
    unit_root = estimates.root / np.sqrt(estimates.dispersion)
    root = estimates.printed() @ unit_root
    if run.model.family.is_least_squares:
        return _linear(
            run, batch, rows, endog, exog, params, root, estimates.rows(matrix) @ unit_root
        )
    return _generalised(run, batch, endog, exog, params, root)


def _linear(
    run: Run,
    batch: Batch,
    rows: Ints,
    endog: Any,
    exog: Any,
    params: Floats,
    root: Floats,
    basis: Floats,
) -> Any:
    from statsmodels.regression import linear_model

    has_intercept = run.model.estimates.has_intercept
    if batch.offset is not None:
        endog = endog - batch.offset[rows]
    if batch.precisions is None:
        model = linear_model.OLS(endog, exog, hasconst=has_intercept)
        kind = linear_model.OLSResults
    else:
        model = linear_model.WLS(endog, exog, batch.precisions[rows], hasconst=has_intercept)
        kind = linear_model.RegressionResults
    model.pinv_wexog, model.normalized_cov_params = root @ model.whiten(basis).T, root @ root.T
    model.wexog_singular_values = np.linalg.svd(model.wexog, compute_uv=False)
    model.rank = len(params)
    model.df_model, model.df_resid = run.fitted.rank - has_intercept, len(rows) - run.fitted.rank
    results = kind(model, params, normalized_cov_params=model.normalized_cov_params, use_t=True)
    return linear_model.RegressionResultsWrapper(results)


def _generalised(
    run: Run, batch: Batch, endog: Any, exog: Any, params: Floats, root: Floats
) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod import generalized_linear_model as glm

    family, estimates = run.model.family, run.model.estimates
    link = getattr(families.links, family.link_function.statsmodels_name)()
    theirs = family.to_statsmodels(families, link)
    if batch.trials is not None:
        endog = pd.DataFrame({"events": endog * batch.trials, "others": (1 - endog) * batch.trials})
    model = glm.GLM(
        endog,
        exog,
        theirs,
        batch.offset,
        freq_weights=batch.frequencies,
        var_weights=batch.precisions,
    )
    model.df_model = run.fitted.rank - 1
    model.df_resid = run.training.totals.repeats - run.fitted.rank
    model.mu = family.mean(linear_of(estimates, run.columns, batch)) / family.statsmodels_unit
    model.scale = estimates.dispersion
    model.scaletype = (
        None if family.estimates_dispersion and family.has_likelihood else estimates.dispersion
    )
    results = glm.GLMResults(
        model, params, root @ root.T, model.scale, use_t=family.estimates_dispersion
    )
    method = "Firth" if run.separating else "IRLS"
    results.method = "PIRLS" if run.model.spec.penalised else method
    results.converged = True
    results.fit_history, results.mle_settings = {"iteration": 0}, {"optimizer": "formsel"}
    return glm.GLMResultsWrapper(results)
