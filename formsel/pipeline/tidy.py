"""A run's steps, coefficients and metrics as plain tables."""

import math
from typing import Any

import numpy as np
import pandas as pd

from formsel.families.cox import Cox
from formsel.families.joint import Classes
from formsel.pipeline.model import Model
from formsel.pipeline.penalties import penalty_metrics
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.search.ranking import Ranking
from formsel.search.scores import Score
from formsel.search.significance import Tests, likelihood_ratio
from formsel.search.tails import log_chi_squared_tail
from formsel.solvers.estimates import Estimates
from formsel.support.arrays import Floats, Mask


def steps(run: Run) -> pd.DataFrame:
    if isinstance(run.search, ShapeSearch):
        return _changes(run.search)
    found, path = run.search, run.search.path
    moves = found.moves if path is None else [move for _, move in path.steps]
    entering = np.array([move.enters for move in moves], dtype=bool)
    deviance = np.array([found.start.deviance, *(move.deviance for move in moves)])
    rank = np.array([found.start.rank, *(move.rank for move in moves)])
    size = np.count_nonzero(found.start.terms) + np.cumsum(np.where(entering, 1, -1))
    tests = likelihood_ratio(
        found.start.likelihood, (deviance[:-1], rank[:-1]), (deviance[1:], rank[1:])
    )
    scores = found.score.shown(found.score(deviance[1:], rank[1:], size))
    if path is not None:
        scores = np.array([penalty for penalty, _ in path.steps])
    for at, move in enumerate(moves):
        if move.error is not None:
            scores[at] = move.error
        if move.test is not None:
            tests.statistic[at], tests.log_p[at] = move.test
    labels = [run.study.terms[move.term].label for move in moves]
    return _steps_table(entering, labels, tests, scores, deviance[1:])


def _changes(search: ShapeSearch) -> pd.DataFrame:
    """The search works on scoring steps, and so has no exact deviance to show."""
    changes = search.found.changes
    entering = np.array([each.enters for each in changes], dtype=bool)
    figures = [(each.statistic, round(each.df, 1), each.log_factor) for each in changes]
    statistic, df, evidence = np.array(figures).reshape(-1, 3).T
    log_p = log_chi_squared_tail(statistic.clip(0), df.clip(1))
    tests = Tests(statistic=statistic, df=df, log_p=log_p)
    return _steps_table(entering, search.labels, tests, evidence, np.full(len(df), np.nan))


def _steps_table(
    entering: Mask, labels: list[str], tests: Tests, scores: Floats, deviance: Floats
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "action": pd.array(np.where(entering, "enter", "remove"), dtype="str"),
            "term": pd.array(labels, dtype="str"),
            "statistic": tests.statistic,
            "p_value": np.exp(tests.log_p),
            "score": scores,
            "df": tests.df,
            "log_p": tests.log_p,
            "deviance": deviance,
        }
    )


def coefficients(model: Model, intervals: tuple[Floats, Floats] | None = None) -> pd.DataFrame:
    estimates = model.estimates
    rows = estimates.printed()
    values, errors = rows @ estimates.values, estimates.std_errors(rows)
    table = tested(estimates, values, errors, model.coefficient_names, intervals)
    if isinstance(model.family, Cox):
        table["hazard_ratio"] = np.exp(values.clip(max=700))
    return table


def tested(
    estimates: Estimates,
    values: Floats,
    errors: Floats,
    names: list[str],
    intervals: tuple[Floats, Floats] | None = None,
) -> pd.DataFrame:
    margin = estimates.critical() * errors
    low, high = intervals or (values - margin, values + margin)
    table = {
        "estimate": values,
        "std_error": errors,
        "statistic": values / errors,
        "p_value": estimates.p_values(values / errors),
        "low": low,
        "high": high,
    }
    return pd.DataFrame(table, index=pd.Index(names, name="term"))


def metrics(run: Run) -> dict[str, Any]:
    likelihood, fitted = run.fitted.likelihood, run.fitted
    family, estimates = fitted.family, fitted.estimates
    rows = run.training.totals.repeats
    rank = fitted.rank
    size = len(run.model.entries)
    is_sampled = run.study.sampling_unit is not None
    unexplained = 1 - fitted.r2
    scored = np.array(fitted.scored_deviance)
    values = {
        "family": family.name,
        "link": family.link,
        "event": run.model.event,
        "rows": len(run.study.rows) if is_sampled else int(rows) if rows == int(rows) else rows,
        "effective_rows": rows if is_sampled else None,
        "events": None if family.is_row_sum else round(likelihood.rows),
        "classes": list(family.classes) if isinstance(family, Classes) else None,
        "rows_read": len(run.study.source),
        "rows_dropped": len(run.study.source) - len(run.study.rows),
        "candidates": len(run.study.entries),
        "terms": size,
        "parameters": rank,
        "residual_df": rows - rank,
        "deviance": fitted.deviance,
        "null_deviance": fitted.null_deviance,
        "log_likelihood": float(likelihood.minus_two_log(scored)) / -2,
        **{
            name: float(Score(name, likelihood, size)(scored, rank, size))
            for name in ("aic", "bic")
        },
        "r2": 1 - unexplained,
        "adj_r2": 1 - unexplained * (rows - likelihood.null_rank) / (rows - rank),
        "r2_kind": "centred" if estimates.has_intercept else "uncentred",
        "dispersion": estimates.dispersion,
        "sigma": math.sqrt(estimates.dispersion) if family.is_least_squares else None,
        **family.parameters,
        "separation": None if family.is_least_squares else run.separating,
        **penalty_metrics(run),
    }
    if (ranking := run.search.ranking) is not None:
        values.update(proven=ranking.proven, gap=ranking.optimality_gap)
    if not family.has_likelihood:  # R gives NA
        values.update(qaic=values["aic"], qbic=values["bic"])
        values.update(dict.fromkeys(("aic", "bic", "log_likelihood"), math.nan))
    return {name: value for name, value in values.items() if value is not None}


def top_models(run: Run) -> pd.DataFrame:
    return ranked_models(run, [run.search.ranking] if run.search.ranking else [])


def ranked_models(run: Run, rankings: list[Ranking]) -> pd.DataFrame:
    columns = ["size", "terms", "deviance", "score", "behind", "proven"]
    if isinstance(run.search, ShapeSearch):
        return pd.DataFrame([], columns=columns)
    score, best = run.search.score, run.search.score.of_fit(run.search.end)
    rows = [
        (
            int(entry.terms.sum()),
            [run.study.terms[term].label for term in np.flatnonzero(entry.terms)],
            entry.deviance,
            float(score.shown(np.array(entry.score))),
            entry.score - best,
            ranking.proven,
        )
        for ranking in rankings
        for entry in ranking.entries
    ]
    return pd.DataFrame(rows, columns=columns)
