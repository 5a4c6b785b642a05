"""Cross-validates the whole procedure: each fold learns and selects from its own rows alone."""

from dataclasses import replace
from typing import Any

import numpy as np

from formsel.data.dependence import ROW_ORDER, Dependence
from formsel.data.reading import read
from formsel.data.splitter import Split
from formsel.errors import DataError
from formsel.inference import joint_validation, naive
from formsel.inference.out_of_fold import FoldResult, OutOfFold, over_folds
from formsel.pipeline.later import later_rows
from formsel.pipeline.procedure import run
from formsel.pipeline.run import Run
from formsel.pipeline.study import TIME
from formsel.resampling.base import Resampler
from formsel.support.arrays import Floats, weighted_quantile


def cross_validate(resampler: Resampler) -> OutOfFold | None:
    """Predicts each fold's rows. It gives None if the rows are too few for most folds to run."""
    if resampler.run.model.family.is_joint:
        return joint_validation.cross_validate(resampler)
    whole, study, drawn = resampler.run, resampler.study, resampler.run.drawn
    (folds, predict), batch = resampler.validation(), drawn.batch
    cases, link, clock = batch.cases, whole.model.family.link_function, None
    if folds.scheme == "time" and not study.expansion.offsets:
        along = study.roles.get("time") or (study.dependence or Dependence()).time
        clock = study.rows.drawn[along if along and along != ROW_ORDER else TIME]
        if study.serial is not None:
            clock = replace(clock, values=study.rows.drawn[TIME].values)

    def judge(split: Split) -> FoldResult:
        train, test = map(folds.rows, split)
        found = predict(split[0], test)
        baseline = guess = found.plain_mean
        if not study.expansion.offsets:
            baseline = guess = np.full(test.sum(), np.average(drawn.actual, weights=cases * train))
            # Skewed families predict a mean, which is far from the median.
            if whole.model.family.is_least_squares:
                guess = np.full(
                    test.sum(), weighted_quantile(drawn.actual[train], cases[train], 0.5)
                )
        losses = (_loss(whole, found.y, each) for each in (found.linear, found.plain_linear))
        figures = [np.flatnonzero(test), found.mean, baseline, guess, *losses]
        if clock is not None:
            figures += list(naive.forecasts(clock, drawn.actual, cases, train, test))
            with np.errstate(all="ignore"):
                means = naive.forecasts(clock, batch.y, cases, train, test)
                figures += [_loss(whole, found.y, link.linear(each)) for each in means]
        return FoldResult(np.array(figures), found.resampled)

    if (pooled := over_folds(resampler, folds, judge)) is None:
        return None
    predicted, baseline, guess, loss, baseline_loss, *others = pooled.figures
    rows, name = pooled.rows, "average"
    for title, forecast, own_loss in zip(naive.NAMES, others[:2], others[2:], strict=False):
        if cases[rows] @ own_loss < cases[rows] @ baseline_loss:
            name, baseline, guess, baseline_loss = title, forecast, forecast, own_loss
    # Where an inverse or a root gives no prediction, the model has nothing to add to the baseline.
    valid = np.isfinite(predicted) & np.isfinite(loss)
    predicted, loss = np.where(valid, predicted, baseline), np.where(valid, loss, baseline_loss)
    precisions = 1.0 if batch.precisions is None else batch.precisions[rows]
    return OutOfFold(
        rows,
        drawn.actual[rows],
        np.clip(predicted, -1e140, 1e140),
        baseline,
        guess,
        np.minimum(loss, 1e140) * precisions,
        baseline_loss * precisions,
        cases[rows] / np.mean(1 / drawn.chances),  # they count the rows predicted, and no more
        pooled.folds,
        folds.scheme,
        name,
        resampled=pooled.resampled,
    )


def on_later_table(whole: Run, data: Any) -> OutOfFold:
    """Predicts another table's rows by the model as it stands."""
    study, model = whole.study, whole.model
    table = later_rows(whole, read(data, study.options))
    if model.family.is_joint:
        return joint_validation.on_later_rows(whole, table)
    plain = run(study.with_only(())).model
    linear, plain_linear = (each.linear(table, allow_unseen=True) for each in (model, plain))
    batch = replace(whole.encoded.preprocessor, spec=plain.spec)(table)
    if not np.ptp(batch.y):
        raise DataError(
            "The response does not vary in the table of validate_on=. Give it more rows."
        )
    baseline, actual = plain.mean(plain_linear), model.scale.restore(batch.y)
    guess = baseline
    if not study.expansion.offsets:  # its own average, so that a model that has drifted loses
        baseline = guess = np.full(len(table), np.average(actual, weights=batch.cases))
        level = np.full(len(table), np.average(batch.y, weights=batch.cases))
        plain_linear = model.family.link_function.linear(level)
        if model.family.is_least_squares:
            guess = np.full(len(table), weighted_quantile(actual, batch.cases, 0.5))
    precisions = 1.0 if batch.precisions is None else batch.precisions
    loss, plain_loss = (_loss(whole, batch.y, each) * precisions for each in (linear, plain_linear))
    predicted = model.mean(linear)
    valid = np.isfinite(predicted) & np.isfinite(loss)
    return OutOfFold(
        np.arange(len(table)),
        actual,
        np.where(valid, predicted, baseline),
        baseline,
        guess,
        np.where(valid, loss, plain_loss),
        plain_loss,
        batch.cases,
        1,
        "later",
    )


def _loss(whole: Run, y: Floats, linear: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return 2 * whole.model.family.loss(y)(linear).loss
