"""All that one run has learnt of its rows, with which any chunk of them becomes a sample."""

from dataclasses import dataclass
from typing import Self

from formsel.chunks.passes import Chunks
from formsel.design.encoding import Encoding
from formsel.design.evaluation import Evaluator
from formsel.design.learning import learn_encoding
from formsel.design.terms import Factor
from formsel.formula.syntax import names_in
from formsel.models.sample import Sample
from formsel.procedure.model import total_offset
from formsel.procedure.outcome import Outcome
from formsel.procedure.study import Study
from formsel.tables.column import Kind
from formsel.tables.gaps import Cleaning
from formsel.tables.table import Table


@dataclass(frozen=True, eq=False)
class Coder:
    cleaning: Cleaning
    encoding: Encoding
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
        encoding = learn_encoding(
            study.terms, expansion.intercept, chunks, pilot, flagged, evaluator
        )
        weights = study.roles.get("weights"), study.roles.get("frequencies")
        return cls(cleaning, encoding, study.outcome, expansion.offsets, weights)

    @property
    def needs(self) -> list[str]:
        """The columns that even a model with no terms reads."""
        nodes = self.outcome.node, *(offset.node for offset in self.offsets)
        return [*names_in(*nodes), *filter(None, self.weights)]

    def __call__(self, table: Table) -> Sample:
        table, evaluator = self.cleaning.apply(table), self.encoding.evaluator
        y, trials = self.outcome.values(table, evaluator)
        precisions, frequencies = (
            None if name is None else table[name].values for name in self.weights
        )
        offset = total_offset(self.offsets, table, evaluator)
        return Sample(self.encoding.design(table), y, precisions, frequencies, offset, trials)

    def samples(self, chunks: Chunks[Table]) -> Chunks[Sample]:
        return chunks.map(self, self.needs)
