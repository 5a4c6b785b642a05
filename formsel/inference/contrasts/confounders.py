"""Which other variable makes an actual gap differ from the adjusted one."""

from collections.abc import Mapping

import numpy as np

from formsel.formula.syntax import names_in
from formsel.inference.contrasts.actuals import rows_in
from formsel.inference.contrasts.reference_grid import Observed, variable_of
from formsel.inference.contrasts.standardisation import MarginalStandardiser
from formsel.pipeline.offsets import total_offset
from formsel.results.effects import Effect
from formsel.results.variables import Variable

_FEWEST_ROWS = 5
_ENOUGH = 0.3  # of the difference between the two gaps


def confounder(
    standardiser: MarginalStandardiser, effect: Effect, variables: Mapping[str, Observed]
) -> Variable | None:
    """Finds whose part of the predictions differs most between the two groups (Gelbach 2016)."""
    if effect.main is None or effect.main.quotable is None:
        return None
    run, name, table = standardiser.run, effect.variable.name, standardiser.table
    start, end = (rows_in(((name, each.band),), table) for each in effect.main.quotable)
    if min(start.sum(), end.sum()) < _FEWEST_ROWS:
        return None
    start_shares, end_shares = (standardiser.shares * rows for rows in (start, end))
    contrast = end_shares / end_shares.sum() - start_shares / start_shares.sum()
    apart = contrast @ standardiser.matrix
    spec, shifts = run.model.spec, dict[str, float]()
    by_term = np.bincount(spec.owners, apart * run.model.estimates.slopes, len(spec.terms))
    for term, shift in zip(spec.terms, by_term.tolist(), strict=True):
        owners = set(map(run.near_copies.leader, term.subjects))
        for other in () if name in owners else sorted(owners):
            shifts[other] = shifts.get(other, 0.0) + shift / len(owners)
    for offset in run.model.offsets:
        exposure = total_offset((offset,), table, spec.evaluator)
        for other in [each for each in names_in(offset.node) if each != name][:1]:
            shifts[other] = shifts.get(other, 0.0) + float(np.sum(contrast * exposure))
    if not shifts:
        return None
    unit, adjusted = standardiser.unit, effect.main.difference
    excess = unit.between(adjusted.after, unit.applied(adjusted.before, effect.main.raw(unit)))
    with np.errstate(all="ignore"):
        parts = np.nan_to_num(standardiser.shifted(np.array(list(shifts.values()))) / excess)
    if parts.max() < _ENOUGH:
        return None
    other, sample = list(shifts)[int(parts.argmax())], run.subsample
    found = variables.get(other) or variable_of(other, sample.table[other], sample.batch, [])
    return found.described
