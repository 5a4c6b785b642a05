"""The kept variables, with their groups counted in all the rows."""

from dataclasses import replace

import numpy as np

from formsel.data.table import Table
from formsel.inference.contrasts.reference_grid import Observed, variable_of
from formsel.pipeline.run import Run
from formsel.results.variables import Shape


def kept_variables(run: Run) -> dict[str, Observed]:
    spec = run.model.spec
    factors = list(spec.factors.values())

    table, batch = run.subsample.table, run.subsample.batch
    variables = {
        name: variable_of(name, table[name], batch, factors, spec)
        for name in spec.subjects
        if run.near_copies.leader(name) == name
    }
    return _recounted(run, variables) if run.study.rows.is_long else variables


def _recounted(run: Run, variables: dict[str, Observed]) -> dict[str, Observed]:
    """Sentences quote the sizes of groups, so these are counted in all the rows, not the drawn."""
    preprocessor, spec = run.encoded.preprocessor, run.model.spec
    grouped = {
        name: each.shape is Shape.LEVELS
        for name, each in variables.items()
        if each.shape is Shape.LEVELS or each.filled_cases
    }

    def count(raw: Table) -> dict[str, tuple[float, dict[float, float]]]:
        table = spec.with_cycles(preprocessor.cleaning.apply(raw))
        batch = preprocessor(raw.only(preprocessor.needs))
        found = {}
        for name, has_levels in grouped.items():
            each = Observed.of(name, Shape.LEVELS, table[name], batch)
            values, codes = np.unique(each.observed if has_levels else [], return_inverse=True)
            sizes = np.bincount(codes, each.heads[each.weights > 0]) if len(values) else values
            found[name] = each.filled_cases, dict(zip(values.tolist(), sizes.tolist(), strict=True))
        return found

    chunks = run.study.rows.chunks.only([*run.model.kinds, *preprocessor.needs])
    for name, (filled, sizes) in chunks.gather(count).items() if grouped else ():
        each = replace(variables[name], filled_cases=filled)
        if sizes:
            values, _, drawn = each.levels()
            ratios = np.array([sizes[value] for value in values.tolist()]) / drawn
            at = np.searchsorted(values, each.column.values).clip(max=len(values) - 1)
            each = replace(each, weights=each.weights * ratios[at], heads=each.heads * ratios[at])
        variables[name] = each
    return variables
