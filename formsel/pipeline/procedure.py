"""The procedure that reruns repeat: clean, encode, search, and fit the chosen model."""

from dataclasses import replace
from functools import partial

import numpy as np

from formsel.data.splitter import Numbering
from formsel.errors import FitError
from formsel.methods.base import Search, SubsetMethod
from formsel.pipeline.blocks import Blocks
from formsel.pipeline.confounders import with_confounders
from formsel.pipeline.dependence import with_dependence
from formsel.pipeline.encoded import EncodedData, linear_of
from formsel.pipeline.final_model import columns_of, finished
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.run import Run
from formsel.pipeline.samples import LongSample, RowSample
from formsel.pipeline.shaping.search import shaped
from formsel.pipeline.study import Study
from formsel.search.scores import Score
from formsel.solvers.fitting import empty_fit, final_fit


def run(study: Study) -> Run:
    if isinstance(study.method, SubsetMethod):
        return run_encoded(EncodedData.of(study))
    study, chosen, found = shaped(with_confounders(study))
    preprocessor = Preprocessor.learn(study, donors=study.variables_of(chosen))
    return finished(EncodedData.of(study, preprocessor), found, chosen)


def allowing_for_dependence(found: Run) -> Run:
    """A classic search takes no notice of it, so it is looked for only when ranges need it."""
    if found.study.dependence is not None:
        return found
    batch, fitted = found.drawn.batch, found.fitted
    residuals = None
    if fitted.deviance > 1e-12 * fitted.null_deviance:
        working = batch.working(
            fitted.family, linear := linear_of(fitted.estimates, found.columns, batch)
        )
        residuals = (working.y - linear) * np.sqrt(working.prior)
    study = with_dependence(found.study, found.study.rows.drawn, batch.y, residuals)
    sums = found.encoded.block_sums if study.group == found.study.group else None
    return replace(found, encoded=replace(found.encoded, study=study, block_sums=sums))


def run_encoded(encoded: EncodedData) -> Run:
    found = _searched(encoded)
    if not encoded.study.method.tunes:
        return found
    # Dependence shows only in a fit's residuals. Folds that ignored it would favour too many terms.
    aware = allowing_for_dependence(found)
    if aware.study.splitter == found.study.splitter:
        return aware
    return _searched(replace(encoded, study=aware.study, block_sums=None))


def _searched(encoded: EncodedData) -> Run:
    encoded = replace(encoded, study=with_confounders(encoded.study, encoded.training))
    study, training, method = encoded.study, encoded.training, encoded.study.method
    assert isinstance(method, SubsetMethod)
    if not training.spec.penalised:
        empty = empty_fit(training, study.outcome.family)
        found = method.run(empty, study.space, _sample(encoded))
    elif method.selects:
        raise FitError(
            f"{method.name}() cannot weigh a term that has a penalty. Use all_in() or auto()."
        )
    else:  # with penalties, the columns may well outnumber the rows
        full = training.least_squares.empty().with_terms(np.ones(len(study.terms), dtype=bool))
        found = Search(full, full, Score.of("aic", full))
    variables = study.variables_of(found.end.terms)
    filled = encoded.preprocessor.cleaning
    if not variables.issuperset(filled.only(variables).needs):
        # A prediction must need no column that was dropped, so the gaps are filled again.
        encoded = EncodedData.of(encoded.study, Preprocessor.learn(study, donors=variables))
        return finished(encoded, found, found.end.terms)
    return finished(encoded, found, found.end.terms, found.end)


def _sample(encoded: EncodedData) -> RowSample | LongSample:
    study, training = encoded.study, encoded.training
    if study.rows.is_long and not (study.outcome.family.is_joint or training.spec.absorbed):
        return LongSample(study, training, partial(_blocks_at_full_model, encoded))
    return RowSample(study, training, lambda: encoded.preprocessor(study.rows.drawn), slice(None))


def _blocks_at_full_model(encoded: EncodedData, numbering: Numbering | None = None) -> Blocks:
    every = np.ones(len(encoded.study.terms), dtype=bool)
    columns = columns_of(encoded.training.least_squares, encoded, every)
    family = encoded.study.outcome.family
    full = final_fit(empty_fit(encoded.training, family).with_terms(every), columns, family)
    return encoded.blocks(full, columns, numbering)
