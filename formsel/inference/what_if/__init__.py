"""Tabulates a model at every position of its variables' controls, for the report's "What if?"."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from formsel.data.table import Table
from formsel.errors import FormselError
from formsel.families.multinomial import Multinomial
from formsel.inference.evidence import Evidence
from formsel.inference.what_if.features import predictor_of
from formsel.inference.what_if.fills import fill_of
from formsel.inference.what_if.layout import Layout
from formsel.pipeline.model import Model
from formsel.pipeline.run import Run
from formsel.results.what_if import Control, Predictor, WhatIf
from formsel.support.cores import one_blas_thread


@one_blas_thread()
def what_if(evidence: Evidence, order: Sequence[str]) -> WhatIf | None:
    """Gives nothing if no variable can move, or if the model refuses every made-up row.

    `order` has the variables that matter most first. Any that it leaves out come last.
    """
    model, names = evidence.run.model, _columns(evidence.run, order)
    if model.aliases.by_level:  # the script cannot tell which of their combinations are estimable
        return None
    try:
        layout = Layout(evidence.run, names)
        axes, live = layout.axes, layout.live
        if not live:
            return None
        row = {name: axes[name].cleaned(model, np.array([axes[name].start])) for name in names}
        start = Table(row, np.arange(1))
        predictor = predictor_of(model, layout.probes, axes, live, start)
    except FormselError:  # a script's own function may raise anything at a value that is new to it
        return None
    return WhatIf(
        controls=[_control(name, layout, model) for name in live],
        held=[(axes[x].variable, float(axes[x].values[0])) for x in names if x not in live],
        predictor=predictor,
        combinations=layout.combinations,
        prediction=_at_start(model, predictor),
        beats_baseline=evidence.beats_baseline,
        rivals=_rivals(model, predictor),
    )


def _rivals(model: Model, predictor: Predictor) -> list[tuple[str, float]]:
    if not isinstance(model.family, Multinomial):
        return []
    others = (each for each in model.family.classes if each != model.event)
    chances = special.softmax(np.append(0, predictor.rivals[:, 0]))[1:]
    return list(zip(others, chances.tolist(), strict=True))


def _columns(run: Run, order: Sequence[str]) -> list[str]:
    """Puts a date in the place of its cycle, and near-copies behind the one that leads them."""
    factors = run.model.spec.factors.values()
    dates = {
        x: each.variables for each in factors for x in each.subjects if x not in each.variables
    }
    named = [x for name in order for x in dates.get(name) or run.near_copies.group(name)]
    return [name for name in dict.fromkeys([*named, *run.model.kinds]) if name in run.model.kinds]


def _control(name: str, layout: Layout, model: Model) -> Control:
    axis, groups = layout.axes[name], layout.groups[name]
    imputation = model.cleaning.imputations.get(name) if axis.has_gaps else None
    return Control(
        variable=axis.variable,
        values=axis.values,
        step=axis.step,
        start=axis.start,
        may_be_missing=axis.has_gaps,
        hides_gaps=axis.hides_gaps,
        omitted_levels=axis.omitted_levels,
        listed=len(axis.listed),
        pieces=axis.pieces,
        fill=None if imputation is None else fill_of(imputation, layout.axes, layout.live),
        date=None if axis.date is None else layout.live.index(axis.date),
        by_date=axis.by_date,
        is_rare=groups.is_rare,
        group_starts=groups.starts,
    )


def _at_start(model: Model, predictor: Predictor) -> tuple[float, float, float]:
    if any(each.at_start for each in predictor.relations):
        return np.nan, np.nan, np.nan
    errors = predictor.root[:, 0]
    if len(rivals := predictor.rivals):
        errors = predictor.root[:, :: rivals.shape[1]] @ special.softmax(rivals[:, 0])
    error = np.sqrt(errors @ errors + predictor.variance_at_start)
    value, *ends = model.mean(
        predictor.at_start + predictor.critical * error * np.array([0, -1, 1])
    )
    return float(value), float(np.min(ends)), float(np.max(ends))
