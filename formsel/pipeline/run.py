"""One run of the procedure: clean, encode, search, and fit the chosen model."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from formsel.data.doubts import MOST_DOUBTED_ROWS
from formsel.data.splitter import Numbering
from formsel.data.table import spaced
from formsel.design.response import ResponseResiduals, ResponseScale
from formsel.design.spec import ModelSpec
from formsel.design.terms import is_pair, is_strata
from formsel.errors import FitError
from formsel.formula.syntax import names_in
from formsel.methods.base import Search, SubsetMethod
from formsel.pipeline.absorption import aliased_beside, condensed, estimated_columns, level_aliases
from formsel.pipeline.blocks import Blocks
from formsel.pipeline.confounders import with_confounders
from formsel.pipeline.dependence import with_dependence
from formsel.pipeline.encoded import EncodedData, extents_of, linear_of, working_batch
from formsel.pipeline.estimability import Aliases
from formsel.pipeline.model import Model, rounded_outwards
from formsel.pipeline.near_copies import NearCopies
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.privacy import with_pseudonyms
from formsel.pipeline.samples import LongSample, RowSample
from formsel.pipeline.shaping.search import ShapeSearch, shaped
from formsel.pipeline.study import Study
from formsel.pipeline.subsample import SLICE_CELLS, Subsample, with_rare_rows
from formsel.search.fit import Fit
from formsel.search.ranking import Ranking
from formsel.search.scores import Score
from formsel.solvers.absorbed.final import absorbed_fit
from formsel.solvers.absorbed.glm import AbsorbedGlmFit, span_of
from formsel.solvers.absorbed.linear import AbsorbedFit, least_squares_fit
from formsel.solvers.aliasing import aliased_terms, estimable
from formsel.solvers.batch import Batch
from formsel.solvers.estimates import Estimates
from formsel.solvers.fitted import Fitted
from formsel.solvers.fitting import empty_fit, final_fit
from formsel.solvers.joint.fitting import joint_fit, joint_quadratic
from formsel.solvers.joint.problem import Joint, problem_of, regressors_of
from formsel.solvers.linear import LeastSquares, LinearFit
from formsel.solvers.penalised import penalised_fit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property


@dataclass(frozen=True, eq=False)
class Run:
    encoded: EncodedData
    search: Search | ShapeSearch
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
        if isinstance(self.search, Search) and (span := span_of(self.search.end)):
            return aliased_beside(span.with_terms(self.kept))
        spec, found = (
            self.training.spec,
            aliased_terms(regressors_of(self.training, self.model.family), self.kept),
        )
        unfitted = spec.owners[list(spec.sparse_columns.values())]  # their effects are all zero
        return {term: parts for term, parts in found.items() if term not in unfitted}

    @cached_property
    def shareable(self) -> Model:
        """The model as reports and saved files give it, naming no level that is one person."""
        return with_pseudonyms(self.model, self.subsample.table, self.subsample.batch.heads)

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
    def _working(self) -> TrainingSample:
        whole = self.training
        if self.model.family.is_least_squares:
            return whole
        batches = whole.batches.map(partial(working_batch, self.fitted, self.columns))
        return TrainingSample.of(batches, whole.spec, whole.totals)

    @cached_property
    def local(self) -> LinearFit | AbsorbedFit:
        """The chosen model in least-squares form, from which any term can be added or dropped."""
        if not self.training.spec.absorbed:
            return self.quadratic.empty().with_terms(self.kept)
        return least_squares_fit(self._working, self.model.family.estimates_dispersion, self.kept)

    @cached_property
    def quadratic(self) -> LeastSquares:
        """The least-squares problem that the model's estimates solve."""
        whole, family = self.training, self.model.family
        if whole.spec.absorbed:
            assert isinstance(self.local, AbsorbedFit)
            return condensed(self.local)
        if isinstance(self.fitted.likelihood, Joint):
            problem = joint_quadratic(self.fitted, self.columns)
        else:
            problem = self._working.least_squares
            problem = replace(problem, estimates_dispersion=family.estimates_dispersion)
        # These count as rows, as their columns do in a rank.
        extra = len(whole.spec.penalty_root) * self.model.estimates.equations
        return replace(problem, rows=problem.rows + extra) if extra else problem

    @cached_property
    def near_copies(self) -> NearCopies:
        """Of several kept ones, that whose own terms move the prediction most leads."""
        spec, study, table = self.model.spec, self.study, self.subsample.table
        table = table.take(spaced(np.arange(len(table)), MOST_DOUBTED_ROWS))
        each = spec.design(table).matrix() * self.model.estimates.slopes
        parts = {name: np.zeros(len(table)) for term in spec.terms for name in term.variables}
        for at, term in enumerate(spec.terms):
            for name in term.variables:
                parts[name] += each[:, spec.owners == at].sum(axis=1) / len(term.variables)
        kept = sorted(parts, key=lambda name: -float(f"{parts[name].var():.9g}"))
        # A variable that was forced, or that one call computes with another, is meant as it stands.
        calls = (x for x in spec.factors.values() if x.variables[1:] and not is_pair(x.node))
        for name in _variables(study, study.required).union(*(x.variables for x in calls)):
            parts.pop(name, None)
        return NearCopies.of(table, kept, [x for x in study.variables if x not in kept], parts)

    @cached_property
    def term_df(self) -> Floats:
        """The effective degrees of freedom of each of the model's terms."""
        terms = range(len(self.model.spec.terms))
        return np.array([self.fitted.df[self.model.positions_of(at)].sum() for at in terms])

    @cached_property
    def slopes(self) -> Ints:
        """The positions of the model's slopes among the columns of `quadratic`."""
        count = self.model.estimates.equations
        return (count * self.columns[:, None] + np.arange(count)).ravel()

    def shown_as(self, shown: int) -> "Run":
        """Gives the same run, with its figures about another of the outcome's classes."""
        model = self.model.shown_as(shown)
        outcome = replace(self.study.outcome, family=model.family, event=model.event)
        encoded = replace(
            self.encoded,
            study=replace(self.study, outcome=outcome),
            preprocessor=replace(self.encoded.preprocessor, outcome=outcome),
        )
        fitted = replace(self.fitted, estimates=model.estimates, family=model.family)
        other = replace(self, encoded=encoded, model=model, fitted=fitted)
        vars(other)["near_copies"] = self.near_copies
        return other

    @cached_property
    def marginal(self) -> Fit:
        """The model with no terms in least-squares form, in which each can be taken alone."""
        empty = empty_fit(self.training, self.study.outcome.family)
        return empty.quadratic(~empty.terms) or self.training.least_squares.empty()

    @cached_property
    def best_by_size(self) -> list[Ranking]:
        method, found = self.study.method, self.search
        if not isinstance(method, SubsetMethod) or not isinstance(found, Search):
            return []
        return method.best_by_size(found, self.study.space)

    @property
    def separating(self) -> list[str]:
        return [self.study.terms[term].label for term in self.fitted.separating]


def run(study: Study) -> Run:
    if isinstance(study.method, SubsetMethod):
        return run_encoded(EncodedData.of(study))
    study, chosen, found = shaped(with_confounders(study))
    preprocessor = Preprocessor.learn(study, donors=_variables(study, chosen))
    return _fitted(EncodedData.of(study, preprocessor), found, chosen)


def _variables(study: Study, chosen: Mask) -> set[str]:
    return {name for term in compress(study.terms, chosen) for name in term.variables}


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
    variables, filled = _variables(study, found.end.terms), encoded.preprocessor.cleaning
    if not variables.issuperset(filled.only(variables).needs):
        # A prediction must need no column that was dropped, so the gaps are filled again.
        encoded = EncodedData.of(encoded.study, Preprocessor.learn(study, donors=variables))
        return _fitted(encoded, found, found.end.terms)
    return _fitted(encoded, found, found.end.terms, found.end)


def _fitted(
    encoded: EncodedData, found: Search | ShapeSearch, chosen: Mask, end: Fit | None = None
) -> Run:
    """`end` is the fit of the chosen terms to these very rows, if the search has made it."""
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
    """Those that a model of these terms estimates."""
    spec = encoded.preprocessor.spec
    columns = spec.regressors_of(np.flatnonzero(terms).tolist())
    sparse = np.intersect1d(columns, list(spec.sparse_columns.values())).astype(np.intp)
    dense = estimable(problem, np.setdiff1d(columns, sparse), encoded.study.required)
    return np.union1d(dense, sparse)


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
