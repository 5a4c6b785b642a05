"""One run of the procedure: clean, encode, search, and fit the chosen model."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from formsel.design.response import ResponseResiduals, ResponseScale
from formsel.design.spec import ModelSpec
from formsel.errors import FitError
from formsel.formula.syntax import names_in
from formsel.methods.base import Search
from formsel.pipeline.encoded import EncodedData, extents_of, linear_of, working_batch
from formsel.pipeline.estimability import Aliases
from formsel.pipeline.model import Model, rounded_outwards
from formsel.pipeline.privacy import with_pseudonyms
from formsel.pipeline.study import Study
from formsel.pipeline.subsample import SLICE_CELLS, Subsample, with_rare_rows
from formsel.search.ranking import Ranking
from formsel.solvers.aliasing import aliased_terms, estimable
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates
from formsel.solvers.fitting import Fitted, empty_fit, final_fit
from formsel.solvers.held_out import HeldOutFit
from formsel.solvers.linear import LeastSquares, LinearFit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Ints, Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class Run:
    encoded: EncodedData
    search: Search
    kept: Mask
    columns: Ints
    """The positions of the model's regressors among the candidates'."""
    model: Model
    fitted: Fitted

    @property
    def study(self) -> Study:
        return self.encoded.study

    @property
    def training(self) -> TrainingSample:
        return self.encoded.training

    @cached_property
    def aliased(self) -> dict[int, list[int]]:
        return aliased_terms(self.training.least_squares, self.kept)

    @cached_property
    def shareable(self) -> Model:
        """The model as reports and saved files give it, naming no level that is one person."""
        return with_pseudonyms(self.model, self.subsample.table, self.subsample.batch.cases)

    @cached_property
    def drawn(self) -> Subsample:
        return Subsample.of(
            self.study.rows.drawing.get(), self.encoded.preprocessor, self.model, {}
        )

    @cached_property
    def subsample(self) -> Subsample:
        """The same, with no rare kind of row missing."""
        rows, preprocessor = self.study.rows, self.encoded.preprocessor
        if not rows.is_long:
            return self.drawn
        draw, sums = with_rare_rows(rows, preprocessor, self.training, self.study.options.seed)
        return Subsample.of(draw, preprocessor, self.model, sums)

    @cached_property
    def quadratic(self) -> LeastSquares:
        """The least-squares problem that the model's estimates solve."""
        whole, family = self.training, self.model.family
        if family.is_least_squares:
            return whole.least_squares
        batches = whole.batches.map(partial(working_batch, self.fitted, self.columns))
        problem = TrainingSample.of(batches, whole.spec, whole.totals).least_squares
        return replace(problem, estimates_dispersion=family.estimates_dispersion)

    @cached_property
    def marginal(self) -> LeastSquares:
        """The same for the model with no terms, in which each variable can be taken alone."""
        empty = empty_fit(self.training, self.study.outcome.family)
        local = empty.quadratic(~empty.terms)
        return local.likelihood if isinstance(local, LinearFit) else self.training.least_squares

    @cached_property
    def best_by_size(self) -> list[Ranking]:
        return self.study.method.best_by_size(self.search, self.study.space)

    @property
    def separating(self) -> list[str]:
        return [self.study.terms[term].label for term in self.fitted.separating]


def run(study: Study) -> Run:
    return run_encoded(EncodedData.of(study))


def run_encoded(encoded: EncodedData) -> Run:
    study, training = encoded.study, encoded.training
    empty = empty_fit(training, study.outcome.family)
    found = study.method.run(empty, study.space, partial(_folds, encoded))
    columns = columns_of(training.least_squares, encoded, found.end.terms)
    kept = study.space.forced.copy()
    for term in np.unique(training.spec.owners[columns]):  # a wholly aliased one is set aside
        kept[[term, *study.space.margins[term]]] = True
    fitted = final_fit(found.end, columns, study.outcome.family)
    return Run(encoded, found, kept, columns, _model(encoded, kept, columns, fitted), fitted)


def columns_of(problem: LeastSquares, encoded: EncodedData, terms: Mask) -> Ints:
    """Those that a model of these terms estimates."""
    columns = encoded.preprocessor.spec.regressors_of(np.flatnonzero(terms).tolist())
    return estimable(problem, columns, encoded.study.space.forced)


def folds_of_rows(study: Study, batch: Batch, groups: Ints | None) -> list[HeldOutFit]:
    folds = study.splitter.of_rows(batch.y, groups)
    if len(folds.splits) < 2:
        raise FitError('score="cv" needs two or more rows or groups. Use another score.')
    family = study.outcome.family
    return [HeldOutFit.of(batch, family, *map(folds.rows, split)) for split in folds.splits]


def _folds(encoded: EncodedData) -> list[HeldOutFit]:
    """A long table's are sums of blocks: for other families than the linear, at the full model."""
    study = encoded.study
    if not study.rows.is_long:
        return folds_of_rows(study, encoded.preprocessor(study.rows.drawn), study.groups)
    every = np.ones(len(study.terms), dtype=bool)
    columns = columns_of(encoded.training.least_squares, encoded, every)
    family = study.outcome.family
    full = final_fit(empty_fit(encoded.training, family).with_terms(every), columns, family)
    blocks = encoded.blocks(full, columns)
    return blocks.folds(np.ones(blocks.numbering.blocks), study.splitter)


def _model(encoded: EncodedData, kept: Mask, columns: Ints, fitted: Fitted) -> Model:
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
        _aliases(encoded, kept, columns, final, fitted.estimates),
        {name: codes for name, codes in study.no_answers.items() if name in needed},
    )


def _aliases(
    encoded: EncodedData, kept: Mask, columns: Ints, final: ModelSpec, estimates: Estimates
) -> Aliases:
    spec, terms = encoded.preprocessor.spec, np.flatnonzero(kept).tolist()
    aliased = np.setdiff1d(spec.regressors_of(terms), columns)
    if not len(aliased):
        return Aliases.none(len(columns))
    regressors = spec.only(terms, aliased).regressors
    aliases = Aliases.of(encoded.training.least_squares, columns, aliased, regressors)
    design = final.design(encoded.preprocessor.cleaning.apply(encoded.study.rows.drawn))
    return aliases.with_neutral_slopes(design, estimates)


def _misses(estimates: Estimates, columns: Ints, batch: Batch) -> ResponseResiduals:
    fitted = linear_of(estimates, columns, batch)
    return ResponseResiduals(batch.y - fitted, fitted, batch.weights)
