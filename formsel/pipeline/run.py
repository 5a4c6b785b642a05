"""The outcome of one run of the procedure, and what is worked out from it on demand."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from formsel.data.doubts import MOST_DOUBTED_ROWS
from formsel.data.table import spaced
from formsel.design.terms import is_pair
from formsel.methods.base import Search, SubsetMethod
from formsel.pipeline.absorption import aliased_beside, condensed
from formsel.pipeline.encoded import EncodedData, working_batch
from formsel.pipeline.model import Model
from formsel.pipeline.near_copies import NearCopies
from formsel.pipeline.privacy import with_pseudonyms
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.pipeline.study import Study
from formsel.pipeline.subsample import Subsample, with_rare_rows
from formsel.search.fit import Fit
from formsel.search.ranking import Ranking
from formsel.solvers.absorbed.glm import span_of
from formsel.solvers.absorbed.linear import AbsorbedFit, least_squares_fit
from formsel.solvers.aliasing import aliased_terms
from formsel.solvers.fitted import Fitted
from formsel.solvers.fitting import empty_fit
from formsel.solvers.joint.fitting import joint_quadratic
from formsel.solvers.joint.problem import Joint, regressors_of
from formsel.solvers.linear import LeastSquares, LinearFit
from formsel.solvers.training import TrainingSample
from formsel.support.arrays import Floats, Ints, Mask
from formsel.support.caching import cached_property
from formsel.support.rounding import significant


@dataclass(frozen=True, eq=False)
class Run:
    encoded: EncodedData
    search: Search | ShapeSearch
    kept: Mask
    columns: Ints
    """The positions of the model's regressors among the candidates'."""
    model: Model
    fitted: Fitted
    first_shown: "Run | None" = None
    """The run that this one shows for another class. Both tell the same near-copies together."""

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
        spec = self.training.spec
        found = aliased_terms(regressors_of(self.training, self.model.family), self.kept)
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
        """The drawn rows, with more added so that no rare kind of row is missing."""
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
        """The groups of near-copies, each led by the one that moves the prediction most."""
        if self.first_shown is not None:
            return self.first_shown.near_copies
        spec, study, table = self.model.spec, self.study, self.subsample.table
        table = table.take(spaced(np.arange(len(table)), MOST_DOUBTED_ROWS))
        each = spec.design(table).matrix() * self.model.estimates.slopes
        parts = {name: np.zeros(len(table)) for term in spec.terms for name in term.variables}
        for at, term in enumerate(spec.terms):
            for name in term.variables:
                parts[name] += each[:, spec.owners == at].sum(axis=1) / len(term.variables)
        kept = sorted(parts, key=lambda name: -significant(parts[name].var(), 9))
        # A variable that was forced, or that one call computes with another, is meant as it stands.
        calls = (x for x in spec.factors.values() if x.variables[1:] and not is_pair(x.node))
        for name in study.variables_of(study.required).union(*(x.variables for x in calls)):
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
        return replace(self, encoded=encoded, model=model, fitted=fitted, first_shown=self)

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
