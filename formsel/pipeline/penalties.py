"""The path of a penalised search, as plain tables. Each is empty after any other search."""

from typing import Any

import numpy as np
import pandas as pd

from formsel.methods.lasso.path import Path, Solution
from formsel.pipeline.model import INTERCEPT
from formsel.pipeline.run import Run
from formsel.pipeline.samples import WholeSample


def path_table(run: Run) -> pd.DataFrame:
    if (path := run.search.path) is None:
        return pd.DataFrame(columns=["penalty", "terms", "deviance", "log_likelihood"])
    return _figures(path, path.solutions)


def penalty_metrics(run: Run) -> dict[str, Any]:
    if (path := run.search.path) is None:
        return {}
    (row,) = _figures(path, [path.chosen]).to_dict("records")
    return {
        "penalty": row["penalty"],
        "penalised_deviance": row["deviance"],
        "penalised_log_likelihood": row["log_likelihood"],
    }


def _figures(path: Path, solutions: list[Solution]) -> pd.DataFrame:
    sample, points = path.sample, [each.point for each in solutions]
    assert isinstance(sample, WholeSample)
    deviance = 2 * sample.standardised.weight * np.concatenate([each.loss for each in points])
    return pd.DataFrame(
        {
            "penalty": [each.penalty for each in solutions],
            "terms": [int(path.solver.penalty.kept(each.beta).sum()) for each in points],
            "deviance": deviance,
            "log_likelihood": sample.rows.log_likelihood(deviance),
        }
    )


def penalised_estimates(run: Run) -> pd.DataFrame:
    """Gives a row for each penalty, and a column for each of the candidates' coefficients."""
    if (path := run.search.path) is None:
        return pd.DataFrame(index=pd.Index([], dtype=float, name="penalty"))
    columns, count = path.sample.standardised, len(path.sample.standardised.owners)
    beta = np.vstack([each.point.beta for each in path.solutions]) @ path.solver.penalty.basis
    slopes = beta[:, :count] / columns.scales
    intercepts = beta[:, count:] + columns.level - (slopes @ columns.centres)[:, None]
    names = [INTERCEPT] * columns.constants + [each.name for each in run.training.spec.regressors]
    return pd.DataFrame(np.hstack([intercepts, slopes]), _penalties(path), names)


def term_sizes(run: Run) -> pd.DataFrame:
    """Gives the spread that each term adds to the linear predictor, for those that ever enter.

    A term of one column has its sign, and so is its standardised coefficient.
    """
    if (path := run.search.path) is None:
        return pd.DataFrame()
    prices = path.solver.penalty
    beta = np.vstack([each.point.beta for each in path.solutions])
    signs = np.sign(beta[:, prices.starts] * prices.basis.max(axis=1).toarray().ravel()[prices.starts])
    is_plain = np.diff(prices.basis.indptr)[prices.starts] == 1
    sizes = prices.lengths(beta) * np.where(is_plain & (prices.widths == 1), signs, 1)
    shown = sizes.any(axis=0) & (prices.terms >= 0)
    labels = [run.study.terms[term].label for term in prices.terms[shown]]
    return pd.DataFrame(sizes[:, shown], _penalties(path), labels)


def _penalties(path: Path) -> "pd.Index[float]":
    return pd.Index([each.penalty for each in path.solutions], name="penalty")


def tuning_table(run: Run) -> pd.DataFrame:
    names = ["penalty", "terms", "error", "std_error", "chosen"]
    if run.search.path is None or (tuning := run.search.path.tuning) is None:
        return pd.DataFrame(columns=names)
    is_chosen = np.arange(len(tuning.errors)) == tuning.chosen
    figures = tuning.penalties, tuning.sizes, tuning.errors, tuning.std_errors, is_chosen
    return pd.DataFrame(dict(zip(names, figures, strict=True)))
