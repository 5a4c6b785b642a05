"""Measurements of the final model that the checks rest on."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from formsel.arrays import Floats, Mask, weighted_quantile
from formsel.assessment.influence import MOST_NAMED, Influence
from formsel.assessment.reruns import Reruns
from formsel.assessment.residuals import Residuals
from formsel.errors import FormselError
from formsel.formula.syntax import names_in
from formsel.procedure.excerpt import Excerpt
from formsel.procedure.model import Model
from formsel.procedure.outcome import Outcome
from formsel.procedure.run import Run, run
from formsel.spans import orthonormal
from formsel.tables.column import Kind
from formsel.tables.gaps import rows_with_gaps, without_gaps
from formsel.tables.table import Table

_SHAPE_GROUPS = 10


@dataclass(frozen=True)
class GappyRows:
    """Rows that have a response but lack something else, against the complete ones."""

    count: int
    mean: float
    others_mean: float
    differs: bool


def gappy_rows(whole: Run) -> GappyRows | None:
    study = whole.study
    if not study.gaps:
        return None
    names = [*whole.coded.coder.needs, *(gap.column for gap in study.gaps)]
    try:
        found = study.rows_read.only(names).gather(
            partial(_by_completeness, study.outcome, whole.model, float(whole.drawn.sample.y[0]))
        )
    except FormselError:
        return None
    (count, _, _, own), (others, _, _, others_own), (rows, total, squares, _) = *found, found.sum(0)
    if not count or not others:
        return None
    shift = abs(found[0, 1] / count - found[1, 1] / others)
    spread = math.sqrt(max(squares / rows - (total / rows) ** 2, 0))
    differs = shift > spread * max(0.1, 2.6 * math.sqrt(1 / count + 1 / others))
    return GappyRows(int(count), float(own / count), float(others_own / others), bool(differs))


def _by_completeness(outcome: Outcome, model: Model, origin: float, table: Table) -> Floats:
    """For rows with gaps and rows without: their count, and sums of y, y² and the actual value."""
    table = without_gaps(table, names_in(outcome.node))
    if not len(table):
        return np.zeros((2, 4))
    gappy = rows_with_gaps(table, table.columns)
    with np.errstate(all="ignore"):
        y = np.nan_to_num(outcome.values(table, model.encoding.evaluator)[0])
        terms = np.array([np.ones(len(y)), y - origin, (y - origin) ** 2, model.scale.restore(y)])
        return np.array([terms[:, rows].sum(axis=1) for rows in (gappy, ~gappy)])


@dataclass(frozen=True, eq=False)
class Extremes:
    rows: list[tuple[str, float]]
    """The name and the response of each, the most influential first."""
    without: Run | None
    """The whole selection again, without them."""


def extremes(reruns: Reruns, influence: Influence) -> Extremes | None:
    whole, rows = reruns.run, reruns.run.study.rows
    found = sorted(influence.sums.suspects, key=lambda each: -each.cooks)[:MOST_NAMED]
    if not found or whole.fitted.deviance < 1e-18 * whole.fitted.null_deviance:
        return None
    positions = [each.position for each in found]
    names = rows.chunks.only([]).gather(
        lambda table: {at: _shareable_name(table, at) for at in positions if at in table.positions}
    )
    rest = rows.chunks.map(lambda table: table.take(~np.isin(table.positions, positions)))
    left = [len(rows) - len(found)] * (len(rows) > len(found))
    reran = reruns.each("Refitting", lambda count: run(reruns.study.on(rest, count)), left)
    return Extremes(
        [(names[each.position], each.actual) for each in found], next(iter(reran), None)
    )


def _shareable_name(table: Table, position: int) -> str:
    """A frame may be indexed by e-mail addresses, which must not reach a report."""
    name = table.row_name(position)
    return f"number {position + 1:,}" if "@" in name else name


def inflation(whole: Run) -> dict[int, float]:
    """The variance inflation factor of each of the model's one-column main effects."""
    fit = whole.quadratic.empty().with_terms(whole.kept)
    problem, terms = fit.likelihood, whole.study.terms
    found, flagged = {}, {each.flag for each in whole.population.encoding.regressors}
    for term in np.flatnonzero(whole.kept).tolist():
        (name, *others), first = terms[term].variables, problem.starts[term]
        # A curve or an interaction is collinear with its own parts by design.
        is_alone = sum(name in each.variables for each in whole.model.encoding.terms) == 1
        is_single = problem.widths[term] - (name in flagged) == 1
        if is_alone and is_single and not others and fit.basis[first]:
            found[term] = float(fit.vectors[:, first] @ fit.vectors[:, first])
    return found


def sign_flips(whole: Run, is_clear: Mask) -> list[str]:
    """Variables whose link with the response, taken alone, clearly runs the other way."""
    problem, estimates = whole.marginal, whole.model.estimates
    correlations = problem.summary.factor[:, -1] @ problem.x[:, whole.columns]
    raw_z = correlations * np.sqrt(problem.rows / np.maximum(1 - correlations**2, 1e-12))
    plain = {whole.study.terms[term].variables[0] for term in inflation(whole)}
    is_clear = is_clear & ~whole.model.aliases.confounded
    flips = []
    for at in np.flatnonzero((estimates.slopes * raw_z < 0) & is_clear & (np.abs(raw_z) > 2)):
        regressor = whole.model.encoding.regressors[at]
        name = whole.model.encoding.terms[regressor.term].variables[0]
        if regressor.flag is None and name in plain and estimates.has_intercept:
            flips.append(name)
    return flips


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


def misshapes(whole: Run, residuals: Residuals) -> list[Misshape] | None:
    """The worst first. None if the model has no numeric variable to look at."""
    factors = whole.model.encoding.factors.values()
    names = [
        name
        for name in names_in(
            *(f.node for f in factors if not whole.model.encoding.codings[f.key].levels)
        )
        if whole.excerpt.table[name].kind in (Kind.NUMERIC, Kind.DATE)
    ]
    basis, errors = residuals.basis, residuals.standard
    if whole.study.rows.is_long and names:  # these are orthogonal over all rows, but not the drawn
        basis = basis @ orthonormal(basis * np.sqrt(residuals.repeats)[:, None])[1]
        errors = errors - basis @ ((residuals.repeats * errors) @ basis)
    found = [
        _misshape(whole.excerpt, residuals, basis, errors, name, 0.002 / len(names))
        for name in names
    ]
    return sorted(filter(None, found), key=lambda each: -each.gain) if names else None


def _misshape(
    excerpt: Excerpt, residuals: Residuals, basis: Floats, errors: Floats, name: str, level: float
) -> Misshape | None:
    """A score test for giving each group of values its own level."""
    repeats, values = residuals.repeats, excerpt.table[name].values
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
        float(np.average(each[worst], weights=excerpt.sample.cases[worst]))
        for each in (excerpt.actual, residuals.model.mean(excerpt.linear))
    )
    return Misshape(
        name,
        gain / total,
        float(values[worst].min()),
        float(values[worst].max()),
        actual,
        predicted,
    )


def uneven_error(residuals: Residuals) -> float | None:
    """The noise in the top third of predictions over that in the bottom third, if chance cannot
    explain the difference, and otherwise 1."""
    linear, repeats = residuals.linear, residuals.repeats
    low, high = weighted_quantile(linear, repeats, np.array([1, 2]) / 3)
    thirds = linear <= low, (linear >= high) & (linear > low)
    if min(repeats[third].sum() for third in thirds) < 10:
        return None
    sizes = np.sqrt(residuals.variances) + 1e-12
    bottom, top = (float(np.average(sizes[third], weights=repeats[third])) for third in thirds)
    error = sizes.std() * math.sqrt(sum(1 / repeats[third].sum() for third in thirds))
    return top / bottom if abs(top - bottom) > 3 * error else 1.0
