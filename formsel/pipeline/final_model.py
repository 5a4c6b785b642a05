"""Fitting the terms that a search chose, and making a `Model` of that fit."""

from functools import partial

import numpy as np

from formsel.design.response import ResponseResiduals, ResponseScale
from formsel.design.spec import ModelSpec
from formsel.design.terms import is_strata
from formsel.formula.syntax import names_in
from formsel.methods.base import Search
from formsel.pipeline.absorption import estimated_columns, level_aliases
from formsel.pipeline.encoded import EncodedData, extents_of, linear_of
from formsel.pipeline.estimability import Aliases
from formsel.pipeline.model import Model, rounded_outwards
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.pipeline.subsample import SLICE_CELLS
from formsel.search.fit import Fit
from formsel.solvers.absorbed.final import absorbed_fit
from formsel.solvers.absorbed.glm import AbsorbedGlmFit, span_of
from formsel.solvers.absorbed.linear import AbsorbedFit
from formsel.solvers.aliasing import estimable
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates
from formsel.solvers.fitted import Fitted
from formsel.solvers.fitting import empty_fit, final_fit
from formsel.solvers.joint.fitting import joint_fit
from formsel.solvers.joint.problem import Joint, problem_of, regressors_of
from formsel.solvers.linear import LeastSquares
from formsel.solvers.penalised import penalised_fit
from formsel.support.arrays import Ints, Mask


def finished(
    encoded: EncodedData, found: Search | ShapeSearch, chosen: Mask, end: Fit | None = None
) -> Run:
    """Fits the chosen terms. `end` is their fit to these very rows, if the search has made it."""
    study, training = encoded.study, encoded.training
    spec, family = training.spec, study.outcome.family
    problem, span = problem_of(training, family), None
    if spec.absorbed:
        span = span_of(end := end or empty_fit(training, family).with_terms(chosen))
    if span and span.factors:
        columns = estimated_columns(span, study.required)
    else:
        columns = columns_of(regressors_of(training, family), encoded, chosen)
    kept = study.space.forced.copy()
    for term in np.unique(spec.owners[columns]):  # a wholly aliased one is set aside
        kept[[term, *study.space.margins[term]]] = True
    if isinstance(end, AbsorbedFit | AbsorbedGlmFit):
        fitted = absorbed_fit(end, columns, family)
    elif not kept[spec.penalised_terms].any():
        fitted = final_fit(end or empty_fit(training, family).with_terms(chosen), columns, family)
    elif isinstance(problem, Joint):
        fitted = joint_fit(problem, columns)
    else:
        pilot = (
            None
            if training.batches.is_held
            else study.rows.drawing.get().batch(encoded.preprocessor)
        )
        fitted = penalised_fit(training, columns, family, pilot)
    if fitted.levels:
        learnt = {
            key: {"effects": each.effects.tolist(), "variances": each.variances.tolist()}
            for key, each in fitted.levels.items()
        }
        encoded = EncodedData.of(study, encoded.preprocessor.knowing(learnt))
    if fitted.shifts is not None:
        keys = (each.key for each in study.expansion.offsets if is_strata(each.node))
        if shifts := {key: {"shifts": fitted.shifts.tolist()} for key in keys}:
            encoded = EncodedData.of(study, encoded.preprocessor.knowing(shifts))
    return Run(encoded, found, kept, columns, _model(encoded, kept, columns, fitted, span), fitted)


def columns_of(problem: LeastSquares, encoded: EncodedData, terms: Mask) -> Ints:
    """Gives the columns that a model of these terms estimates."""
    spec = encoded.preprocessor.spec
    columns = spec.regressors_of(np.flatnonzero(terms).tolist())
    sparse = np.intersect1d(columns, list(spec.sparse_columns.values())).astype(np.intp)
    dense = estimable(problem, np.setdiff1d(columns, sparse), encoded.study.required)
    return np.union1d(dense, sparse)


def _model(
    encoded: EncodedData, kept: Mask, columns: Ints, fitted: Fitted, span: AbsorbedFit | None
) -> Model:
    study, preprocessor, rows = encoded.study, encoded.preprocessor, encoded.study.rows
    final = preprocessor.spec.only(np.flatnonzero(kept).tolist(), columns)
    needed = names_in(*(each.node for each in (*final.factors.values(), *preprocessor.offsets)))
    variables = list(dict.fromkeys(name for term in final.terms for name in term.variables))
    scale = ResponseScale.as_it_is(study.response)
    if fitted.family.is_least_squares:
        scale = ResponseScale.of(study.response, rows.chunks, rows.pilot, final.evaluator)
    if scale.steps:
        misses = partial(_misses, fitted.estimates, columns)
        slices = encoded.training.reading(columns).split(lambda each: each.slices(SLICE_CELLS))
        scale = scale.smeared(slices.map(misses))
    cleaning = preprocessor.cleaning
    if study.options.missing in ("auto", "fill"):
        cleaning = cleaning.completed(rows.drawn, variables)
    extents = encoded.extents
    if extents is None:
        extents = rows.chunks.gather(partial(extents_of, variables))
    return Model(
        study.response,
        scale,
        fitted.family,
        study.outcome.event,
        final,
        preprocessor.offsets,
        {name: rows.pilot[name].kind for name in needed},
        study.missing_rule,
        cleaning.only(needed),
        fitted.estimates,
        {name: rounded_outwards(extents[name]) for name in variables if name in extents},
        _aliases(encoded, kept, columns, final, fitted.estimates, span),
        {name: codes for name, codes in study.no_answers.items() if name in needed},
        study.outcome.is_stated,
    )


def _aliases(
    encoded: EncodedData,
    kept: Mask,
    columns: Ints,
    final: ModelSpec,
    estimates: Estimates,
    span: AbsorbedFit | None,
) -> Aliases:
    spec, terms = encoded.preprocessor.spec, np.flatnonzero(kept).tolist()
    aliased = np.setdiff1d(spec.regressors_of(terms), columns)
    aliases = Aliases.none(len(columns))
    if span and span.factors:
        aliases = level_aliases(span.with_terms(kept), columns, aliased, final)
    elif len(aliased):
        regressors = spec.only(terms, aliased).regressors
        aliases = Aliases.of(encoded.training.least_squares, columns, aliased, regressors)
    if not aliases.regressors:
        return aliases
    design = final.design(encoded.preprocessor.cleaning.apply(encoded.study.rows.drawn))
    return aliases.with_neutral_slopes(design, estimates)


def _misses(estimates: Estimates, columns: Ints, batch: Batch) -> ResponseResiduals:
    fitted = linear_of(estimates, columns, batch)
    return ResponseResiduals(batch.y - fitted, fitted, batch.weights)
