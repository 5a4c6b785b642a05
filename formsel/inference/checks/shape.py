"""Whether the residuals stray from the model in some range of a numeric variable."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from formsel.data.column import Kind
from formsel.formula.syntax import names_in
from formsel.inference.contrasts.reference_grid import variable_of
from formsel.inference.evidence import Evidence
from formsel.inference.residuals import Residuals
from formsel.pipeline.run import Run
from formsel.pipeline.subsample import Subsample
from formsel.results.messages import Columns, Message, Response, Value
from formsel.results.verdicts import NOT_RUN, Status, Verdict
from formsel.support.arrays import Floats, weighted_quantile
from formsel.support.linalg import orthonormal

RANK = 60
_SHAPE_GROUPS = 10


def check(evidence: Evidence) -> Verdict:
    run = evidence.run
    found = None if evidence.is_perfect else _misshapes(run, evidence.influence.residuals)
    if not found:
        return NOT_RUN if found is None else Verdict(Status.PASS)
    worst, name = found[0], found[0].variable
    variable = variable_of(name, run.subsample.table[name], run.subsample.batch.cases, ()).described
    key = "at" if worst.low == worst.high else "between"
    where = Message(
        f"checks.shape.{key}_named" if found[1:] else f"checks.shape.{key}",
        name=Columns([name]),
        low=Value(variable, worst.low),
        high=Value(variable, worst.high),
    )
    return Verdict(
        Status.CAUTION,
        names=Columns([each.variable for each in found]),
        where=where,
        actual=Response(worst.actual, 3),
        predicted=Response(worst.predicted, 3),
    )


@dataclass(frozen=True)
class Misshape:
    """The group of a variable's values that strays furthest from the model."""

    variable: str
    gain: float
    """The share of the remaining variation that the groups would explain."""
    low: float
    high: float
    actual: float
    predicted: float


def _misshapes(whole: Run, residuals: Residuals) -> list[Misshape] | None:
    """The worst first. None if the model has no numeric variable to look at."""
    factors = whole.model.spec.factors.values()
    names = [
        name
        for name in names_in(
            *(f.node for f in factors if not whole.model.spec.factor_levels[f.key].levels)
        )
        if whole.subsample.table[name].kind in (Kind.NUMERIC, Kind.DATE)
    ]
    basis, errors = residuals.basis, residuals.standard
    if whole.study.rows.is_long and names and not whole.model.spec.penalised:
        # These are orthogonal over all the rows, but not over those drawn.
        basis = basis @ orthonormal(basis * np.sqrt(residuals.repeats)[:, None])[1]
        errors = errors - basis @ ((residuals.repeats * errors) @ basis)
    found = [
        _misshape(whole.subsample, residuals, basis, errors, name, 0.002 / len(names))
        for name in names
    ]
    return sorted(filter(None, found), key=lambda each: -each.gain) if names else None


def _misshape(
    subsample: Subsample,
    residuals: Residuals,
    basis: Floats,
    errors: Floats,
    name: str,
    level: float,
) -> Misshape | None:
    """A score test for giving each group of values its own level."""
    repeats, values = residuals.repeats, subsample.table[name].values
    count = int(min(_SHAPE_GROUPS, repeats.sum() // 10))
    edges = np.unique(values)
    if len(edges) > _SHAPE_GROUPS + 2 or len(edges) > repeats.sum() / 5:
        edges = np.unique(
            weighted_quantile(values, repeats, np.arange(1, count + 1) / max(count, 1))
        )
    if len(edges) < 3:
        return None
    groups = np.searchsorted(edges[:-1], values)
    pull = repeats * residuals.root_weights
    overlaps = np.array([np.bincount(groups, pull * column) for column in basis.T])
    information = np.diag(np.bincount(groups, pull * residuals.root_weights))
    lengths = np.sqrt(information.diagonal())
    spectrum, axes = np.linalg.eigh(
        (information - overlaps.T @ overlaps) / np.outer(lengths, lengths)
    )
    scores, free = np.bincount(groups, pull * errors) / lengths, spectrum > 1e-6
    total = max(float(repeats @ errors**2), 1e-300)
    gain = float(np.sum((scores @ axes)[free] ** 2 / spectrum[free]))
    statistic = gain / max(total / repeats.sum(), 1)
    if not free.any() or special.chdtrc(free.sum(), statistic) > level or gain < 0.01 * total:
        return None
    worst = groups == np.abs(scores).argmax()
    actual, predicted = (
        float(np.average(each[worst], weights=subsample.batch.cases[worst]))
        for each in (subsample.actual, residuals.model.mean(subsample.linear))
    )
    return Misshape(
        name,
        gain / total,
        float(values[worst].min()),
        float(values[worst].max()),
        actual,
        predicted,
    )
