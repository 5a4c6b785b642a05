"""The path of a penalised search, as plain tables. Each is empty after any other search."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from formsel.families.joint import JointFamily
from formsel.methods.lasso.path import Path, Solution
from formsel.pipeline.run import Run
from formsel.pipeline.samples import WholeSample
from formsel.results.labels import INTERCEPT
from formsel.results.results import Shrinkage
from formsel.solvers.estimates import Estimates
from formsel.solvers.fitted import Fitted
from formsel.support.arrays import Ints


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
    estimates = [_estimates(run, path, each) for each in path.solutions]
    names = [each.name for each in run.training.spec.regressors]
    family = run.model.family
    if isinstance(family, JointFamily):
        names = family.coefficient_names(names)
    elif run.training.spec.intercept:
        names.insert(0, INTERCEPT)
    printed = estimates[0].printed()
    return pd.DataFrame([printed @ each.values for each in estimates], _penalties(path), names)


def shrunken_fit(run: Run) -> tuple[Fitted, Ints]:
    """Gives the run's fit with the penalised estimates, and the columns that they belong to."""
    path = run.search.path
    assert path is not None and isinstance(path.sample, WholeSample)
    estimates = _estimates(run, path, path.chosen)
    fitted = replace(run.fitted, estimates=estimates, family=path.sample.rows.family)
    return fitted, np.arange(len(estimates.centres))


def _estimates(run: Run, path: Path, solution: Solution) -> Estimates:
    """Gives the penalised estimates of one solution, which have no covariance."""
    columns = path.sample.standardised
    count = len(path.sample.standardised.owners)
    (beta,) = solution.point.beta @ path.solver.penalty.basis
    values = np.append(beta[count:] + columns.level, beta[:count] / columns.scales)
    if isinstance(family := run.model.family, JointFamily):
        values = family.to_values(count // family.equations) @ values
    centres = columns.centres[:: columns.equations]
    root = np.empty((len(values), 0))
    return replace(run.model.estimates, centres=centres, values=values, root=root)


def shrinkage(run: Run) -> Shrinkage | None:
    if (path := run.search.path) is None:
        return None
    prices = path.solver.penalty
    beta = np.vstack([each.point.beta for each in path.solutions])
    is_one_column = (np.diff(prices.basis.indptr)[prices.starts] == 1) & (prices.widths == 1)
    sizes = np.where(is_one_column, beta[:, prices.starts], prices.lengths(beta))
    shown = sizes.any(axis=0) & (prices.terms >= 0)
    terms = [run.study.terms[term] for term in prices.terms[shown]]
    uses = Counter(term.subjects for term in run.study.terms)
    return Shrinkage(
        _penalties(path).to_numpy(),
        sizes[:, shown],
        [term.subjects for term in terms],
        [term.label if uses[term.subjects] > 1 else "" for term in terms],
        tuning_table(run),
    )


def _penalties(path: Path) -> "pd.Index[float]":
    return pd.Index([each.penalty for each in path.solutions], name="penalty")


def has_one_step_folds(run: Run) -> bool:
    """Tells whether the penalty was chosen on a quadratic that stood in for the folds' loss."""
    tuning = None if run.search.path is None else run.search.path.tuning
    return tuning is not None and tuning.is_quadratic and not run.model.family.is_least_squares


def tuning_table(run: Run) -> pd.DataFrame:
    names = ["penalty", "terms", "error", "std_error", "chosen"]
    if run.search.path is None or (tuning := run.search.path.tuning) is None:
        return pd.DataFrame(columns=names)
    is_chosen = np.arange(len(tuning.errors)) == tuning.chosen
    figures = tuning.penalties, tuning.sizes, tuning.errors, tuning.std_errors, is_chosen
    return pd.DataFrame(dict(zip(names, figures, strict=True)))
