"""The explanation of one run, in one author's words, each part computed on first use."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from formsel.assessment.evidence import Evidence
from formsel.caching import cached_property
from formsel.errors import FormselError
from formsel.explanation.effects import Effect, effects
from formsel.explanation.findings import Finding, finding
from formsel.explanation.numbers import NumberFormat
from formsel.explanation.omissions import Omission, omissions
from formsel.explanation.probe import Probe, unit_of
from formsel.explanation.reasons import reason
from formsel.explanation.verdicts import Check, checks
from formsel.explanation.vocabulary import Vocabulary, plural
from formsel.formula.syntax import names_in
from formsel.options import ColumnStyle, ReportOptions
from formsel.procedure.run import Run, run
from formsel.tables.table import Names

_EFFECT_COLUMNS = "variable comparison estimate low high share stability sentence unit start end"


@dataclass(frozen=True, eq=False)
class Account:
    evidence: Evidence
    style: ReportOptions

    @property
    def run(self) -> Run:
        return self.evidence.run

    @cached_property
    def probe(self) -> Probe:
        return Probe(self.run, self.run.excerpt, self.evidence.ranges)

    @cached_property
    def words(self) -> Vocabulary:
        source, style, model = self.run.study.source, self.style, self.run.model
        names = Names([*source.names, model.scale.label])
        columns = {name: ColumnStyle(label) for name, label in source.labels.items()}
        for given, column in style.columns.items():
            name = names.require(given, "columns=")
            columns[name] = replace(column, label=column.label or source.labels.get(name, ""))
        numeric = (
            name for name, each in self.run.study.rows.pilot.columns.items() if not each.levels
        )
        for name in filter(source.has_percent_signs, numeric):
            column = columns.get(name, ColumnStyle())
            if column.unit in ("", "%") and column.times == 1:  # 5% was read as 0.05
                columns[name] = replace(column, unit="%", times=100)
        response = model.scale.label
        if self.run.drawn.sample.trials is not None:
            response = names_in(model.response)[0]
        rows, numbers = style.rows or plural(style.row), NumberFormat(style.locale)
        return Vocabulary(response, unit_of(model), model.event, style.row, rows, columns, numbers)

    @cached_property
    def checks(self) -> list[Check]:
        return checks(self.evidence, self.words)

    @cached_property
    def effects(self) -> list[Effect]:
        """The largest share first."""
        shares, found = self.evidence.shares.of, effects(self.probe, self.words.columns)
        return sorted(found, key=lambda effect: -round(shares[effect.variable.name], 12))

    @cached_property
    def findings(self) -> list[Finding]:
        flips, adjusted = self.evidence.sign_flips, bool(self.effects[1:] or self.run.model.offsets)
        return [
            finding(each, self.words, adjusted, each.variable.name in flips)
            for each in self.effects
        ]

    @cached_property
    def omissions(self) -> list[Omission]:
        return omissions(self.probe, self.words.columns)

    def alone(self, name: str) -> Probe | None:
        """The model of one kept variable without the others, if that is a different model."""
        terms = [term for term in self.run.model.encoding.terms if term.variables == (name,)]
        if not terms or len(self.effects) < 2:
            return None
        try:
            single = run(self.run.study.with_only(terms))
        except FormselError:
            return None
        return (
            Probe(single, self.run.excerpt, lambda values, gradients, terms: (values, values))
            if single.kept.any()
            else None
        )

    def effects_table(self) -> pd.DataFrame:
        rows = []
        for effect, found in zip(self.effects, self.findings, strict=True):
            name = effect.variable.name
            stability = self.evidence.stability_of(name)
            row = {"variable": name, "unit": self.probe.unit.value, **vars(found)}
            row.update(
                share=self.evidence.shares.of[name],
                stability=np.nan if stability is None else stability,
            )
            if (main := effect.main) is not None:
                row.update(vars(main.gap))
                ends = [main.start, main.end]
                if not (effect.levels and any(effect.level(at).is_private for at in ends)):
                    row["start"], row["end"] = effect.variable.as_given(np.array(ends))
            rows.append(row)
        return pd.DataFrame(rows, columns=_EFFECT_COLUMNS.split())

    def dropped_table(self) -> pd.DataFrame:
        rows = [
            (each.label, each.reason.value, reason(each, self.words)) for each in self.omissions
        ]
        return pd.DataFrame(rows, columns=["term", "reason", "sentence"])
