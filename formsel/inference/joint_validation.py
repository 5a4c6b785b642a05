"""Judges a joint model on unseen rows by its whole likelihood, and by the side that is shown."""

from dataclasses import replace

import numpy as np

from formsel.data.splitter import Split
from formsel.data.table import Table
from formsel.errors import DataError
from formsel.families.base import Responses
from formsel.families.cox import PER_EVENT
from formsel.families.joint import Classes, class_codes
from formsel.inference.out_of_fold import FoldResult, OutOfFold, over_folds
from formsel.pipeline.prediction import chances
from formsel.pipeline.procedure import run
from formsel.pipeline.run import Run
from formsel.resampling.base import Resampler
from formsel.solvers.batch import Batch
from formsel.solvers.joint.estimates import JointEstimates
from formsel.support.arrays import Floats, Ints


def cross_validate(resampler: Resampler) -> OutOfFold | None:
    whole, (folds, _) = resampler.run, resampler.validation()

    def judge(split: Split) -> FoldResult:
        train, test = map(folds.rows, split)
        fold = resampler.fit_fold(train)
        table = fold.model.cleaning.apply(resampler.study.rows.drawn.take(test))
        figures = np.vstack([np.flatnonzero(test), _judged(fold, table)])
        return FoldResult(figures, resampler.as_resample(fold))

    if (pooled := over_folds(resampler, folds, judge)) is None:
        return None
    batch = whole.drawn.batch.take_outcomes(pooled.rows)
    batch = replace(batch, frequencies=batch.repeats / np.mean(1 / whole.drawn.chances))
    found = _out_of_fold(whole, pooled.rows, batch, pooled.figures, pooled.folds, folds.scheme)
    return replace(found, resampled=pooled.resampled)


def on_later_rows(whole: Run, table: Table) -> OutOfFold:
    batch = _outcomes(whole, table)
    if not np.ptp(batch.y):
        raise DataError(
            "The response does not vary in the table of validate_on=. Give it more rows."
        )
    return _out_of_fold(whole, np.arange(len(table)), batch, _judged(whole, table), 1, "later")


def _outcomes(fitted: Run, table: Table) -> Batch:
    preprocessor = fitted.encoded.preprocessor
    return replace(preprocessor, spec=preprocessor.spec.only([], np.arange(0)))(table)


def _judged(fitted: Run, table: Table) -> Floats:
    """Gives a row for each of the figures that `_out_of_fold` takes."""
    plain, batch = run(fitted.study.with_only(())), _outcomes(fitted, table)
    responses, figures = batch.responses, []
    for model in (fitted.model, plain.model):
        evaluated, family = model.evaluate(table, allow_unseen=True), model.family
        assert isinstance(model.estimates, JointEstimates)
        losses = model.estimates.local(evaluated.matrix, batch.offset, responses).row_losses()
        hits = np.zeros(len(table))
        if isinstance(family, Classes):
            hits = chances(model).of(table, evaluated).argmax(axis=1) == class_codes(responses)
        figures.append([model.mean(evaluated.linear), losses, hits])
    # Where a row was not followed to the horizon, the model must not vouch for itself.
    return np.array([plain.model.actual(batch, evaluated.linear), *figures[0], *figures[1]])


def _out_of_fold(
    whole: Run, rows: Ints, batch: Batch, figures: Floats, folds: int, scheme: str
) -> OutOfFold:
    actual, predicted, loss, hits, baseline, plain_loss, plain_hits = figures
    responses, family = batch.responses, whole.model.family
    loss = np.where(np.isfinite(loss), loss, plain_loss)
    held = OutOfFold(
        rows, actual, predicted, baseline, baseline, loss, plain_loss, batch.cases, folds, scheme
    )
    if family.is_row_sum:
        return replace(held, hits=np.array([hits, plain_hits]))
    # A partial likelihood grows with the rows at risk, so a gain is set against each event's noise.
    noise = PER_EVENT * _events(responses)
    return replace(
        held, loss=loss - plain_loss + noise, baseline_loss=noise, censored=(family, responses)
    )


def _events(responses: Responses) -> Floats:
    assert responses.detail is not None
    return responses.detail[:, 2]
