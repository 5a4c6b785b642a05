"""The kept variables, with their groups counted in all the rows."""

from dataclasses import replace

import numpy as np

from formsel.explanation.settings import (
    Shape,
    Variable,
    variable_of,
)
from formsel.procedure.run import Run
from formsel.tables.table import Table


def kept_variables(run: Run) -> dict[str, Variable]:
    encoding = run.model.encoding
    factors = list(encoding.factors.values())
    names = dict.fromkeys(name for term in encoding.terms for name in term.variables)
    table, cases = run.excerpt.table, run.excerpt.sample.cases
    variables = {name: variable_of(name, table[name], cases, factors) for name in names}
    return _recounted(run, variables) if run.study.rows.is_long else variables


def _recounted(run: Run, variables: dict[str, Variable]) -> dict[str, Variable]:
    """Sentences quote the sizes of groups, so these are counted in all the rows, not the drawn."""
    coder = run.coded.coder
    grouped = {
        name: each.shape is Shape.LEVELS
        for name, each in variables.items()
        if each.shape is Shape.LEVELS or each.filled_cases
    }

    def count(raw: Table) -> dict[str, tuple[float, dict[float, float]]]:
        table, cases = coder.cleaning.apply(raw), coder(raw.only(coder.needs)).cases
        found = {}
        for name, has_levels in grouped.items():
            each = Variable.of(name, Shape.LEVELS, table[name], cases)
            values, _, sizes = each.levels() if has_levels else (np.empty(0),) * 3
            found[name] = each.filled_cases, dict(zip(values.tolist(), sizes.tolist(), strict=True))
        return found

    chunks = run.study.rows.chunks.only([*grouped, *coder.needs])
    for name, (filled, sizes) in chunks.gather(count).items() if grouped else ():
        each = replace(variables[name], filled_cases=filled)
        if sizes:
            values, _, drawn = each.levels()
            ratios = np.array([sizes[value] for value in values.tolist()]) / drawn
            at = np.searchsorted(values, each.column.values).clip(max=len(values) - 1)
            each = replace(each, weights=each.weights * ratios[at])
        variables[name] = each
    return variables
