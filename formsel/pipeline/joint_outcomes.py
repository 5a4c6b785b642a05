"""The outcomes whose likelihood needs more than one number for each row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from formsel.data.column import Column
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.terms import Factor
from formsel.errors import DataError, listing
from formsel.families.cox import Cox
from formsel.families.joint import Classes, JointFamily
from formsel.families.risk_sets import IS_EVENT, START, STOP, STRATUM
from formsel.formula.syntax import label_in
from formsel.pipeline.offsets import strata_of
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.spells import Spell
from formsel.support.arrays import Floats


@dataclass(frozen=True)
class JointOutcome(Outcome, ABC):
    family: JointFamily

    @abstractmethod
    def detail(self, table: Table, evaluator: Evaluator, offsets: tuple[Factor, ...]) -> Floats:
        """Gives the whole response, as the family's likelihood reads it."""

    def values(self, table: Table, evaluator: Evaluator) -> tuple[Floats, None]:
        return self.family.side(self.detail(table, evaluator, ())), None


@dataclass(frozen=True)
class ClassOutcome(JointOutcome):
    family: Classes

    def detail(self, table: Table, evaluator: Evaluator, offsets: tuple[Factor, ...]) -> Floats:
        value = evaluator.column(self.node, table)
        assert isinstance(value, Column)
        value, classes = value.as_categorical(), self.family.classes
        places = {label.casefold(): float(at) for at, label in enumerate(classes)}
        codes = np.array([places.get(each.casefold(), -1) for each in value.levels])[value.values]
        if (codes < 0).any():
            raise DataError(
                f"The response {label_in(self.node)} is none of {listing(map(repr, classes))} in "
                f"{table.name_rows(codes < 0)}. Correct or remove those rows."
            )
        return np.asarray(codes[:, None])


@dataclass(frozen=True)
class SurvivalOutcome(JointOutcome):
    family: Cox
    spell: Spell = field(kw_only=True)

    def detail(self, table: Table, evaluator: Evaluator, offsets: tuple[Factor, ...]) -> Floats:
        found = np.zeros((len(table), 4))
        found[:, START], found[:, STOP] = self.spell.times(table, evaluator)
        found[:, IS_EVENT] = 1
        if self.spell.status is not None:
            status = Outcome(self.spell.status, self.family, self.event)
            found[:, IS_EVENT] = status.values(table, evaluator)[0]
        if (strata := strata_of(offsets, table, evaluator)) is not None:
            found[:, STRATUM] = strata
        return found
