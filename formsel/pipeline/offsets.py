"""The parts of a formula that have no coefficient: `offset()` and `strata()`."""

from collections.abc import Sequence

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.table import Table
from formsel.design.evaluation import Evaluator
from formsel.design.strata import strata_codes
from formsel.design.terms import Factor, is_strata
from formsel.design.values import column
from formsel.formula.syntax import Call
from formsel.support.arrays import Floats, Ints


def total_offset(offsets: tuple[Factor, ...], table: Table, evaluator: Evaluator) -> Floats | None:
    parts = []
    for offset in offsets:
        value = evaluator.column(offset.node, table)
        if not isinstance(value, Column) or value.kind not in (Kind.NUMERIC, Kind.BOOLEAN):
            raise offset.node.place.error("An offset must be a single column of numbers.")
        parts.append(value.numbers())
    return np.sum(parts, axis=0) if parts else None


def strata_of(offsets: Sequence[Factor], table: Table, evaluator: Evaluator) -> Ints | None:
    """Gives each row's stratum, if any of these is a call of `strata()`."""
    for factor in (each for each in offsets if is_strata(each.node)):
        assert isinstance(factor.node, Call)
        evaluator.column(factor.node, table)
        columns = [column(evaluator.value(each, table)) for each in factor.node.arguments]
        return strata_codes(evaluator.memory[factor.key], columns)
    return None
