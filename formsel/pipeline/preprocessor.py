"""All that one run has learnt of its rows, with which any chunk of them becomes a sample."""

from dataclasses import dataclass
from typing import Self

from formsel.chunks.passes import Chunks
from formsel.data.column import Kind
from formsel.data.missing import Cleaning
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.learning import learn_spec
from formsel.design.spec import ModelSpec
from formsel.design.terms import Factor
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
    def learn(cls, study: Study) -> Self:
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
        flagged = {name for name in cleaning.fills if kinds[name] is not Kind.CATEGORICAL}
        spec = learn_spec(study.terms, expansion.intercept, chunks, pilot, flagged, evaluator)
        weights = study.roles.get("weights"), study.roles.get("frequencies")
        return cls(cleaning, spec, study.outcome, expansion.offsets, weights)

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
