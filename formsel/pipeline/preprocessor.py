"""All that one run has learnt of its rows, with which any chunk of them becomes a sample."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from formsel.chunks.passes import Chunks
from formsel.data.cleaning import Cleaning
from formsel.data.column import Kind
from formsel.data.imputation import imputations
from formsel.data.table import Table
from formsel.design.categories import FACTOR_MAKERS
from formsel.design.evaluation import Evaluator
from formsel.design.learning import learn_spec
from formsel.design.spec import ModelSpec
from formsel.design.terms import Factor, Term, is_log, is_pair
from formsel.formula.syntax import Call, names_in, walk
from formsel.pipeline.joint_outcomes import JointOutcome, SurvivalOutcome
from formsel.pipeline.offsets import total_offset
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.study import Study
from formsel.solvers.batch import Batch


@dataclass(frozen=True, eq=False)
class Preprocessor:
    cleaning: Cleaning
    spec: ModelSpec
    outcome: Outcome
    offsets: tuple[Factor, ...]
    weights: tuple[str | None, str | None, str | None]
    """The columns of precisions, of frequencies and of sampling weights."""
    sampling_unit: float | None

    @classmethod
    def learn(
        cls,
        study: Study,
        terms: Sequence[Term] | None = None,
        donors: Collection[str] | None = None,
    ) -> Self:
        """Cleans all the study's columns, and codes these terms or else all of its own.

        Gaps are filled from the `donors`, or else from any candidate.
        """
        terms = study.terms if terms is None else terms
        rows, options, expansion = study.rows, study.options, study.expansion
        kinds = {name: rows.pilot[name].kind for name in study.variables}
        filled = [
            gap.column for gap in study.gaps if gap.action == "filled" and gap.column in kinds
        ]
        cleaning = Cleaning.learn(rows.chunks, kinds, filled, options.min_level)
        if amounts := _amounts(cleaning.fills, study):
            others = study.variables if donors is None else donors
            found = imputations(rows.drawn, amounts, others, _logged(study.terms))
            cleaning = replace(cleaning, imputations=found)
        chunks = rows.chunks.map(cleaning.apply, cleaning.needs)
        pilot = cleaning.apply(rows.pilot)
        evaluator = Evaluator(options.functions)
        outcome = study.outcome
        parts = outcome.spell.nodes if isinstance(outcome, SurvivalOutcome) else [study.response]
        for node in (*parts, *(offset.node for offset in expansion.offsets)):
            evaluator.learning_from(chunks).column(node, pilot)
        for factor in (each for term in terms for each in term.factors if is_pair(each.node)):
            # Any centres will do, so the draw's spare a pass for each pair.
            drawn = cleaning.apply(rows.drawn.only([*factor.variables, *cleaning.needs]))
            evaluator.factor(factor.node, drawn)
        flagged = {name for name in cleaning.fills if kinds[name] is not Kind.CATEGORICAL}
        spec = learn_spec(
            terms,
            expansion.intercept,
            chunks,
            pilot,
            flagged,
            evaluator,
            study.absorbable,
            study.most_dummies,
        )
        role = study.roles.get
        weights = role("weights"), role("frequencies"), role("sampling_weights")
        if outcome.family.is_joint:
            _refuse_sparse(spec, outcome)
        return cls(cleaning, spec, outcome, expansion.offsets, weights, study.sampling_unit)

    def knowing(self, learnt: Mapping[str, Mapping[str, Any]]) -> Self:
        """Gives the same, with more in the memory of these factors, or in their coding."""
        evaluator, codings = self.spec.evaluator, dict(self.spec.factor_levels)
        memory = {
            key: {**each, **learnt.get(key, {})}
            for key, each in evaluator.memory.items()
            if key not in self.spec.absorbed
        }
        for key in self.spec.absorbed.keys() & learnt.keys():
            effects, variances = (tuple(learnt[key][name]) for name in ("effects", "variances"))
            codings[key] = replace(codings[key], effects=effects, variances=variances)
        evaluator = replace(evaluator, memory={**evaluator.memory, **memory})
        return replace(self, spec=replace(self.spec, factor_levels=codings, evaluator=evaluator))

    @property
    def needs(self) -> list[str]:
        """The columns that even a model with no terms reads."""
        nodes = self.outcome.node, *(offset.node for offset in self.offsets)
        return [*names_in(*nodes), *filter(None, self.weights)]

    def __call__(self, table: Table) -> Batch:
        table, evaluator = self.cleaning.apply(table), self.spec.evaluator
        if isinstance(self.outcome, JointOutcome):
            detail = self.outcome.detail(table, evaluator, self.offsets)
            y, trials = self.outcome.family.side(detail), None
        else:
            (y, trials), detail = self.outcome.values(table, evaluator), None
        precisions, frequencies, sampling = (
            None if name is None else table[name].values for name in self.weights
        )
        offset = total_offset(self.offsets, table, evaluator)
        if sampling is not None and self.sampling_unit is not None:
            sampling = sampling * self.sampling_unit
            frequencies = sampling if frequencies is None else frequencies * sampling
        design = self.spec.design(table)
        return Batch(design, y, precisions, frequencies, offset, trials, sampling, detail)

    def batches(self, chunks: Chunks[Table]) -> Chunks[Batch]:
        return chunks.map(self, [*self.needs, *self.cleaning.needs])


def _refuse_sparse(spec: ModelSpec, outcome: Outcome) -> None:
    if keys := list(spec.sparse_columns):
        raise spec.factors[keys[0]].node.place.error(
            f'Under family="{outcome.family.name}", shrunk() tells only so many levels apart. Say '
            "how many, as in shrunk(x, levels=50)."
        )


def _amounts(names: Collection[str], study: Study) -> list[str]:
    """A number that a call turns into levels cannot take a value between its own."""
    calls = (each for term in study.terms for factor in term.factors for each in walk(factor.node))
    makers = (*FACTOR_MAKERS, "relevel", "shrunk", "as.character")
    coded = names_in(
        *(each for each in calls if isinstance(each, Call) and each.function in makers)
    )
    return [x for x in names if study.rows.pilot[x].kind is Kind.NUMERIC and x not in coded]


def _logged(terms: Sequence[Term]) -> set[str]:
    """Gives the columns that enter as their logs, and so must be filled on that scale."""
    return {
        name
        for term in terms
        for each in term.factors
        if is_log(each.node)
        for name in each.variables
    }
