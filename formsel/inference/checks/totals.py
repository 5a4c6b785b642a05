"""Whether predicted totals match actual ones on unseen rows, overall and in each large group."""

from collections.abc import Iterator

import numpy as np

from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.evidence import Evidence
from formsel.inference.out_of_fold import OutOfFold
from formsel.pipeline.run import Run
from formsel.results.messages import Columns, Message, Number, Value
from formsel.results.variables import FEWEST_QUOTED
from formsel.results.verdicts import NOT_RUN, Verdict, caution_if
from formsel.support.arrays import Mask

RANK = 72
_LARGE = 0.1  # of the rows
_FAR, _CLEAR_Z = 0.1, 3.5


def check(evidence: Evidence) -> Verdict:
    run, held = evidence.run, evidence.out_of_fold
    if held is None or not run.kept.any() or held.actual.min() < 0 or held.censored:
        return NOT_RUN
    groups = None if held.scheme == "later" else run.study.groups
    units = np.arange(len(held.rows)) if groups is None else groups[held.rows]
    worst = (0.0, Message("checks.totals.overall"), 1.0)
    for where, inside in _groups(run, held):
        errors = np.bincount(units[inside], (held.weights * (held.predicted - held.actual))[inside])
        errors, total = errors[errors != 0], float((held.weights * held.actual)[inside].sum())
        off = float(errors.sum()) / max(total, 1e-300)
        is_clear = (
            len(errors) > 1 and abs(errors.sum()) > _CLEAR_Z * errors.std() * len(errors) ** 0.5
        )
        # A large miss in a small total changes nothing.
        is_material = abs(errors.sum()) > _FAR / 5 * (held.weights @ held.actual)
        if total and is_clear and is_material and abs(off) > max(_FAR, worst[0]):
            worst = abs(off), where, off
    size, where, off = worst
    case = "" if not size else "high" if off > 0 else "low"
    return caution_if(size, case, where=where, percent=Number(100 * size, 2))


def _groups(run: Run, held: OutOfFold) -> Iterator[tuple[Message, Mask]]:
    yield Message("checks.totals.overall"), np.ones(len(held.rows), dtype=bool)
    for name in () if held.scheme == "later" else run.model.spec.subjects:
        if (column := run.drawn.table[name]).kind.has_levels:
            codes = column.values[held.rows]
            for code in np.flatnonzero(
                np.bincount(codes) >= max(_LARGE * len(codes), FEWEST_QUOTED)
            ):
                level = Value(variable_of(name, column, run.drawn.batch, ()).described, int(code))
                yield (
                    Message("checks.totals.group", name=Columns([name]), level=level),
                    codes == code,
                )
