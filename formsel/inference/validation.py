"""Cross-validates the whole procedure: each fold learns and selects from its own rows alone."""

from dataclasses import dataclass

import numpy as np

from formsel.pipeline.run import Run
from formsel.resampling.base import Resampler
from formsel.support.arrays import Floats, Ints, Mask, weighted_quantile


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """For each of the rows drawn that was predicted while held out."""

    rows: Ints
    actual: Floats
    predicted: Floats
    baseline: Floats
    """The prediction with no variable: the other rows' mean, allowing for any offset."""
    median_guess: Floats
    """The plain guess that a median miss should be set against."""
    loss: Floats
    """On the model's own scale: the squared error, or the deviance."""
    baseline_loss: Floats
    weights: Floats
    folds: int
    scheme: str


def cross_validate(resampler: Resampler) -> OutOfFold | None:
    """None if the rows are too few for most folds to run."""
    whole, study, drawn = resampler.run, resampler.study, resampler.run.drawn
    (folds, predict), batch = resampler.validation(), drawn.batch
    cases = batch.cases

    def judge(split: tuple[Mask, Mask]) -> Floats:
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
        return np.array([np.flatnonzero(test), found.mean, baseline, guess, *losses])

    usable = [split for split in folds.splits if folds.rows(split[0]).sum() > 2]
    results = [each for each in resampler.each("Validating", judge, usable) if each is not None]
    if not results or 2 * len(results) <= len(folds.splits):
        return None
    positions, predicted, baseline, guess, loss, baseline_loss = np.hstack(results)
    rows = positions.astype(int)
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
        len(results),
        folds.scheme,
    )


def _loss(whole: Run, y: Floats, linear: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return 2 * whole.model.family.loss(y)(linear).loss
