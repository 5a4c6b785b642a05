"""Cross-validates the whole procedure: each fold learns and selects from its own rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from formsel.arrays import Floats, Ints, Mask, weighted_quantile
from formsel.assessment.reruns import Reruns
from formsel.chunks.passes import Held
from formsel.models.estimates import least_squares_estimates
from formsel.models.linear import LinearFit
from formsel.procedure.blocks import Numbering
from formsel.procedure.coded import linear_of
from formsel.procedure.run import Run, columns_of, run
from formsel.tables.splits import fold_numbers, time_edges


@dataclass(frozen=True, eq=False)
class Unseen:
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


@dataclass(frozen=True, eq=False)
class Folds:
    scheme: str
    numbers: Ints
    """Each drawn row's block."""
    splits: list[tuple[Mask, Mask]]
    """The blocks to fit on, and the blocks to predict."""
    numbering: Numbering | None = None
    """Where the blocks are periods."""

    def rows(self, blocks: Mask) -> Mask:
        return np.asarray(blocks[self.numbers])


class _Predicted(NamedTuple):
    y: Floats
    linear: Floats
    mean: Floats
    plain_linear: Floats
    plain_mean: Floats


def folds_of(reruns: Reruns, by_blocks: bool = False) -> Folds:
    study, options, table = reruns.study, reruns.study.options, reruns.study.rows.drawn
    if (name := study.roles.get("time")) is not None:
        edges = time_edges(table[name].numbers(), options.folds)
        periods = np.arange(len(edges) + 1)
        numbering = Numbering(
            lambda rows: np.searchsorted(edges, rows[name].numbers(), "right"),
            len(periods),
            (name,),
        )
        splits = [(periods < period, periods == period) for period in periods[1:]]
        return Folds("time", numbering.of(table), splits, numbering)
    strata = (
        reruns.run.drawn.sample.y
        if study.outcome.family.predicts_probability and not by_blocks
        else None
    )
    if by_blocks:
        numbers = reruns.blocks.numbering.of(table)
        folds = np.arange(reruns.blocks.numbering.blocks) % options.folds
    else:
        numbers = fold_numbers(len(table), options.folds, options.seed, strata, study.groups)
        folds = np.arange(numbers.max() + 1)
    scheme = "group" if study.group else "random" if strata is None else "stratified"
    return Folds(scheme, numbers, [(folds != f, folds == f) for f in np.unique(folds[numbers])])


def fit_fold(reruns: Reruns, train: Mask) -> Run:
    return run(reruns.study.on(Held([reruns.study.rows.drawn.take(train)]), int(train.sum())))


def _by_rows(reruns: Reruns, folds: Folds) -> Callable[[Mask, Mask], _Predicted]:
    def predict(train: Mask, test: Mask) -> _Predicted:
        fold = fit_fold(reruns, folds.rows(train))
        model, plain = fold.model, run(fold.study.with_only(())).model
        table = model.cleaning.apply(reruns.study.rows.drawn.take(test))
        linear, plain_linear = (each.linear(table, allow_unseen=True) for each in (model, plain))
        y, _ = fold.study.outcome.values(table, model.encoding.evaluator)
        return _Predicted(y, linear, model.mean(linear), plain_linear, plain.mean(plain_linear))

    return predict


def _by_blocks(reruns: Reruns, folds: Folds) -> Callable[[Mask, Mask], _Predicted]:
    """A fold keeps the whole table's fills and knots, which so few of the rows cannot move."""
    whole, drawn = reruns.run, reruns.run.drawn
    if folds.numbering is None:
        blocks = reruns.blocks
    else:
        blocks = whole.coded.blocks(whole.fitted, whole.columns, folds.numbering)
    plain, family = run(reruns.study.with_only(())).model, whole.model.family

    def predict(train: Mask, test: Mask) -> _Predicted:
        fit, sample = reruns.search_blocks(blocks, 1.0 * train).end, drawn.sample.take(test)
        assert isinstance(fit, LinearFit)
        columns = columns_of(fit.likelihood, whole.coded, fit.terms)
        estimates, _ = least_squares_estimates(fit.likelihood, columns)
        linear = linear_of(estimates, columns, sample)
        plain_linear = plain.linear(drawn.table.take(test))
        if family.is_least_squares and estimates.has_intercept:  # then the fold's own mean is known
            plain_linear += estimates.values[0] - plain.estimates.values[0]
        elif not len(columns):
            linear = plain_linear
        mean, plain_mean = whole.model.mean(linear), plain.mean(plain_linear)
        return _Predicted(sample.y, linear, mean, plain_linear, plain_mean)

    return predict


def cross_validate(reruns: Reruns) -> Unseen | None:
    """None if the rows are too few for most folds to run."""
    whole, study, drawn = reruns.run, reruns.study, reruns.run.drawn
    coder, sample = whole.coded.coder, drawn.sample
    has_learnt = coder.encoding.evaluator.memory or coder.cleaning.fills or coder.cleaning.pooled
    by_blocks = reruns.by_blocks and (study.rows.is_long or not has_learnt)
    folds = folds_of(reruns, by_blocks)
    predict, cases = (_by_blocks if by_blocks else _by_rows)(reruns, folds), sample.cases

    def judge(split: tuple[Mask, Mask]) -> Floats:
        train, test = map(folds.rows, split)
        found = predict(split[0], test)
        baseline = guess = found.plain_mean
        if not study.expansion.offsets:
            baseline = guess = np.full(test.sum(), np.average(drawn.actual, weights=cases * train))
            if (
                whole.model.family.is_least_squares
            ):  # skewed families predict a mean far from the median
                guess = np.full(
                    test.sum(), weighted_quantile(drawn.actual[train], cases[train], 0.5)
                )
        losses = (_loss(whole, found.y, each) for each in (found.linear, found.plain_linear))
        return np.array([np.flatnonzero(test), found.mean, baseline, guess, *losses])

    usable = [split for split in folds.splits if folds.rows(split[0]).sum() > 2]
    results = [each for each in reruns.each("Validating", judge, usable) if each is not None]
    if not results or 2 * len(results) <= len(folds.splits):
        return None
    positions, predicted, baseline, guess, loss, baseline_loss = np.hstack(results)
    rows = positions.astype(int)
    # Where an inverse or a root gives no prediction, the model has nothing to add to the baseline.
    valid = np.isfinite(predicted) & np.isfinite(loss)
    predicted, loss = np.where(valid, predicted, baseline), np.where(valid, loss, baseline_loss)
    precisions = 1.0 if sample.precisions is None else sample.precisions[rows]
    return Unseen(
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
