"""All that one run has learnt of its rows, with which any chunk of them becomes a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from formsel.chunks.passes import Chunks
from formsel.data.column import Kind
from formsel.data.missing import Cleaning
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.learning import learn_spec
from formsel.design.spec import ModelSpec
from formsel.design.terms import Factor, Term, is_pair
from formsel.formula.syntax import names_in
from formsel.pipeline.model import total_offset
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.study import Study
from formsel.solvers.batch import Batch


@dataclass(frozen=True, eq=False)
class Preprocessor:
    cleaning: Cleaning
    spec: ModelSpec
    outcome: Outcome
    offsets: tuple[Factor, ...]
    weights: tuple[str | None, str | None]
    """The columns of precisions and of frequencies."""

    @classmethod
    def learn(cls, study: Study, terms: Sequence[Term] | None = None) -> Self:
        """Cleans all the study's columns, and codes these terms or else all of its own."""
        terms = study.terms if terms is None else terms
        rows, options, expansion = study.rows, study.options, study.expansion
        kinds = {name: rows.pilot[name].kind for name in study.variables}
        filled = [
            gap.column for gap in study.gaps if gap.action == "filled" and gap.column in kinds
        ]
        cleaning = Cleaning.learn(rows.chunks, kinds, filled, options.min_level)
        chunks, pilot = rows.chunks.map(cleaning.apply), cleaning.apply(rows.pilot)
        evaluator = Evaluator(options.functions)
        for node in (study.response, *(offset.node for offset in expansion.offsets)):
            evaluator.learning_from(chunks).column(node, pilot)
        for factor in (each for term in terms for each in term.factors if is_pair(each.node)):
            # Any centres will do, so the draw's spare a pass for each pair.
            drawn = cleaning.apply(rows.drawn.only(factor.variables))
            evaluator.factor(factor.node, drawn)
        flagged = {name for name in cleaning.fills if kinds[name] is not Kind.CATEGORICAL}
        spec = learn_spec(terms, expansion.intercept, chunks, pilot, flagged, evaluator)
        weights = study.roles.get("weights"), study.roles.get("frequencies")
        return cls(cleaning, spec, study.outcome, expansion.offsets, weights)

    def knowing(self, learnt: Mapping[str, Mapping[str, Any]]) -> Self:
        """Gives the same, with more in the memory of these factors."""
        evaluator = self.spec.evaluator
        memory = {key: {**each, **learnt.get(key, {})} for key, each in evaluator.memory.items()}
        return replace(self, spec=replace(self.spec, evaluator=replace(evaluator, memory=memory)))

    @property
    def needs(self) -> list[str]:
        """The columns that even a model with no terms reads."""
        nodes = self.outcome.node, *(offset.node for offset in self.offsets)
        return [*names_in(*nodes), *filter(None, self.weights)]

    def __call__(self, table: Table) -> Batch:
        table, evaluator = self.cleaning.apply(table), self.spec.evaluator
        y, trials = self.outcome.values(table, evaluator)
        precisions, frequencies = (
            None if name is None else table[name].values for name in self.weights
        )
        offset = total_offset(self.offsets, table, evaluator)
        return Batch(self.spec.design(table), y, precisions, frequencies, offset, trials)

    def batches(self, chunks: Chunks[Table]) -> Chunks[Batch]:
        return chunks.map(self, self.needs)
