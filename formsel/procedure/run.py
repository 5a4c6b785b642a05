"""One run of the procedure: clean, encode, search, and fit the chosen model."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from formsel.arrays import Ints, Mask
from formsel.caching import cached_property
from formsel.design.encoding import Encoding
from formsel.design.response import Misses, ResponseScale
from formsel.errors import FitError
from formsel.formula.directive import DEFAULT_BUDGET
from formsel.formula.syntax import names_in
from formsel.models.aliasing import aliased_terms, estimable
from formsel.models.estimates import Estimates
from formsel.models.fitting import Fitted, empty_fit, final_fit
from formsel.models.held_out import HeldOutFit
from formsel.models.linear import LeastSquares, LinearFit
from formsel.models.population import Population
from formsel.models.sample import Sample
from formsel.procedure.coded import Coded, extents_of, linear_of, working_sample
from formsel.procedure.estimability import Aliases
from formsel.procedure.excerpt import SLICE_CELLS, Excerpt, with_rare_rows
from formsel.procedure.model import Model, rounded_outwards
from formsel.procedure.privacy import with_pseudonyms
from formsel.procedure.study import Study
from formsel.search.exact.branching import Ranking
from formsel.search.exact.sizes import best_of_each_size
from formsel.search.methods import Search, search
from formsel.tables.splits import by_fold, fold_numbers


@dataclass(frozen=True, eq=False)
class Run:
    coded: Coded
    search: Search
    kept: Mask
    columns: Ints
    """The positions of the model's regressors among the candidates'."""
    model: Model
    fitted: Fitted

    @property
    def study(self) -> Study:
        return self.coded.study

    @property
    def population(self) -> Population:
        return self.coded.population

    @cached_property
    def aliased(self) -> dict[int, list[int]]:
        return aliased_terms(self.population.least_squares, self.kept)

    @cached_property
    def shareable(self) -> Model:
        """The model as reports and saved files give it, naming no level that is one person."""
        return with_pseudonyms(self.model, self.excerpt.table, self.excerpt.sample.cases)

    @cached_property
    def drawn(self) -> Excerpt:
        return Excerpt.of(self.study.rows.drawing.get(), self.coded.coder, self.model, {})

    @cached_property
    def excerpt(self) -> Excerpt:
        """The same, with no rare kind of row missing."""
        rows, coder = self.study.rows, self.coded.coder
        if not rows.is_long:
            return self.drawn
        draw, sums = with_rare_rows(rows, coder, self.population, self.study.options.seed)
        return Excerpt.of(draw, coder, self.model, sums)

    @cached_property
    def quadratic(self) -> LeastSquares:
        """The least-squares problem that the model's estimates solve."""
        whole, family = self.population, self.model.family
        if family.is_least_squares:
            return whole.least_squares
        samples = whole.samples.map(partial(working_sample, self.fitted, self.columns))
        problem = Population.of(samples, whole.encoding, whole.totals).least_squares
        return replace(problem, estimates_dispersion=family.estimates_dispersion)

    @cached_property
    def marginal(self) -> LeastSquares:
        """The same for the model with no terms, in which each variable can be taken alone."""
        empty = empty_fit(self.population, self.study.outcome.family)
        local = empty.quadratic(~empty.terms)
        return local.likelihood if isinstance(local, LinearFit) else self.population.least_squares

    @cached_property
    def best_by_size(self) -> list[Ranking]:
        found, work = self.search, self.study.plan.directive.budget or DEFAULT_BUDGET
        if found.ranking is None:
            return []
        return best_of_each_size(found.start, found.end, self.study.space, found.score, work / 6)

    @property
    def separating(self) -> list[str]:
        return [self.study.terms[term].label for term in self.fitted.separating]


def run(study: Study) -> Run:
    return run_coded(Coded.of(study))


def run_coded(coded: Coded) -> Run:
    study, population = coded.study, coded.population
    empty = empty_fit(population, study.outcome.family)
    folds = _folds(coded) if study.plan.directive.score == "cv" else []
    found = search(empty, study.space, study.plan.directive, folds)
    columns = columns_of(population.least_squares, coded, found.end.terms)
    kept = study.space.forced.copy()
    for term in np.unique(population.encoding.owners[columns]):  # a wholly aliased one is set aside
        kept[[term, *study.space.margins[term]]] = True
    fitted = final_fit(found.end, columns, study.outcome.family)
    return Run(coded, found, kept, columns, _model(coded, kept, columns, fitted), fitted)


def columns_of(problem: LeastSquares, coded: Coded, terms: Mask) -> Ints:
    """Those that a model of these terms estimates."""
    columns = coded.coder.encoding.regressors_of(np.flatnonzero(terms).tolist())
    return estimable(problem, columns, coded.study.space.forced)


def folds_of_rows(study: Study, sample: Sample, groups: Ints | None) -> list[HeldOutFit]:
    family, options = study.outcome.family, study.options
    strata = sample.y if family.predicts_probability else None
    numbers = fold_numbers(len(sample), options.folds, options.seed, strata, groups)
    if numbers.max() == 0:
        raise FitError('score="cv" needs two or more rows or groups. Use another score.')
    return [HeldOutFit.of(sample, family, *split) for split in by_fold(numbers)]


def _folds(coded: Coded) -> list[HeldOutFit]:
    """A long table's are sums of blocks: for other families than the linear, at the full model."""
    study = coded.study
    if not study.rows.is_long:
        return folds_of_rows(study, coded.coder(study.rows.drawn), study.groups)
    every = np.ones(len(study.terms), dtype=bool)
    columns = columns_of(coded.population.least_squares, coded, every)
    family = study.outcome.family
    full = final_fit(empty_fit(coded.population, family).with_terms(every), columns, family)
    blocks = coded.blocks(full, columns)
    return blocks.folds(np.ones(blocks.numbering.blocks), study.options.folds)


def _model(coded: Coded, kept: Mask, columns: Ints, fitted: Fitted) -> Model:
    study, coder, rows = coded.study, coded.coder, coded.study.rows
    final = coder.encoding.only(np.flatnonzero(kept).tolist(), columns)
    needed = names_in(*(each.node for each in (*final.factors.values(), *coder.offsets)))
    variables = list(dict.fromkeys(name for term in final.terms for name in term.variables))
    scale = ResponseScale.as_it_is(study.response)
    if fitted.family.is_least_squares:
        scale = ResponseScale.of(study.response, rows.chunks, rows.pilot, final.evaluator)
    if scale.steps:
        misses = partial(_misses, fitted.estimates, columns)
        slices = coded.population.reading(columns).split(lambda each: each.slices(SLICE_CELLS))
        scale = scale.smeared(slices.map(misses))
    cleaning = coder.cleaning
    if study.options.missing in ("auto", "fill"):
        cleaning = cleaning.completed(rows.drawn, variables)
    extents = coded.extents
    if extents is None:
        extents = rows.chunks.gather(partial(extents_of, variables))
    return Model(
        study.response,
        scale,
        fitted.family,
        study.outcome.event,
        final,
        coder.offsets,
        {name: rows.pilot[name].kind for name in needed},
        study.gap_rule,
        cleaning.only(needed),
        fitted.estimates,
        {name: rounded_outwards(extents[name]) for name in variables if name in extents},
        _aliases(coded, kept, columns, final, fitted.estimates),
        {name: codes for name, codes in study.no_answers.items() if name in needed},
    )


def _aliases(
    coded: Coded, kept: Mask, columns: Ints, final: Encoding, estimates: Estimates
) -> Aliases:
    encoding, terms = coded.coder.encoding, np.flatnonzero(kept).tolist()
    aliased = np.setdiff1d(encoding.regressors_of(terms), columns)
    if not len(aliased):
        return Aliases.none(len(columns))
    regressors = encoding.only(terms, aliased).regressors
    aliases = Aliases.of(coded.population.least_squares, columns, aliased, regressors)
    design = final.design(coded.coder.cleaning.apply(coded.study.rows.drawn))
    return aliases.with_neutral_slopes(design, estimates)


def _misses(estimates: Estimates, columns: Ints, sample: Sample) -> Misses:
    fitted = linear_of(estimates, columns, sample)
    return Misses(sample.y - fitted, fitted, sample.weights)
