"""Finds the numeric variables in some range of which the residuals stray from the model."""

import numpy as np
from scipy import special

from formsel.data.column import Kind
from formsel.data.dependence import Dependence
from formsel.inference.residuals import Residuals
from formsel.methods.base import SubsetMethod
from formsel.pipeline.run import Run
from formsel.pipeline.subsample import Subsample
from formsel.results.actuals import Band, Misfit
from formsel.results.labels import round_step
from formsel.support.arrays import Floats, Ints, weighted_quantile
from formsel.support.linalg import orthonormal
from formsel.support.rounding import significant

_SHAPE_GROUPS = 10
_NEARLY_AS_SURE = 0.7


def misfits_of_kept(run: Run, residuals: Residuals) -> list[Misfit] | None:
    """It is None if the model has no number whose shape could be wrong."""
    names, table = run.model.spec.numeric_variables, run.subsample.table
    numbers = [name for name in names if table[name].kind in (Kind.NUMERIC, Kind.DATE)]
    # What auto() has seen and passed over must be larger to matter.
    least = 0.01 if isinstance(run.study.method, SubsetMethod) else 0.05
    return misshapes(run, residuals, numbers, least) if numbers else None


def misshapes(whole: Run, residuals: Residuals, names: list[str], least: float) -> list[Misfit]:
    """Gives those that would explain at least this share of what is left, the worst first."""
    basis, errors = residuals.basis, residuals.standard
    if whole.study.rows.is_long and names and not whole.model.spec.is_condensed:
        # These are orthogonal over all the rows, but not over those drawn.
        basis = basis @ orthonormal(basis * np.sqrt(residuals.repeats)[:, None])[1]
        errors = errors - basis @ ((residuals.repeats * errors) @ basis)
    least *= max(1, 0.2 / (1.001 - whole.fitted.r2))  # what a close fit leaves matters less
    study = whole.study
    names = [name for name in names if name != (study.dependence or Dependence()).units]
    units = study.groups_in(whole.subsample.table)
    level = 0.002 / max(len(names), 1)
    found = [
        _misshape(whole.subsample, residuals, basis, errors, name, level, least, units)
        for name in names
    ]
    return sorted(filter(None, found), key=lambda each: -each.gain)


def _misshape(
    subsample: Subsample,
    residuals: Residuals,
    basis: Floats,
    errors: Floats,
    name: str,
    level: float,
    least: float,
    units: Ints | None,
) -> Misfit | None:
    """Makes a score test for giving each group of values its own level."""
    repeats, values = residuals.repeats, subsample.table[name].values
    count = int(min(_SHAPE_GROUPS, repeats.sum() // 10))
    distinct = np.unique(values)
    starts = distinct[1:]
    if len(distinct) > _SHAPE_GROUPS + 2 or len(distinct) > repeats.sum() / 5:
        starts = _round_starts(
            distinct, weighted_quantile(values, repeats, np.arange(1, count) / max(count, 1))
        )
    if len(starts) < 2:
        return None
    groups = np.searchsorted(starts, values, side="right")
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
    if units is not None:  # rows that err alike would else be taken for a pattern
        pulls = (scores / lengths)[groups] * pull * errors
        statistic /= max(np.square(np.bincount(units, pulls)).sum() / max(pulls @ pulls, 1e-300), 1)
    if not free.any() or special.chdtrc(free.sum(), statistic) > level or gain < least * total:
        return None
    cases = subsample.batch.cases
    apart = subsample.actual - np.average(subsample.actual, weights=cases)
    unusual = 1.0 * np.bincount(groups, cases * apart), 1.0 * np.bincount(groups, cases)
    first, stop = _worst_run((scores * lengths, lengths**2), unusual)
    worst, ends = (groups >= first) & (groups < stop), [-np.inf, *starts.tolist(), np.inf]
    band = Band(ends[first], ends[stop], False)
    if not np.ptp(values[worst]):
        band = Band(float(values[worst][0]), float(values[worst][0]))
    actual, predicted = (
        float(np.average(each[worst], weights=cases[worst]))
        for each in (subsample.actual, residuals.model.mean(subsample.linear))
    )
    return Misfit(name, gain / total, band, actual, predicted)


def _worst_run(misses: tuple[Floats, Floats], outcomes: tuple[Floats, Floats]) -> tuple[int, int]:
    """Gives the ends of a slice of groups. Each argument holds the groups' sums and their sizes.

    A line that misses one stretch misses the next the other way. So, of the stretches that it
    clearly misses, this takes the one whose outcome is furthest from the usual.
    """
    firsts, stops = np.triu_indices(len(misses[0]) + 1, 1)

    def z(*parts: Floats) -> Floats:
        sums, sizes = (x[stops] - x[firsts] for x in (np.append(0, np.cumsum(x)) for x in parts))
        return np.asarray(np.abs(sums) / np.sqrt(np.maximum(sizes, 1e-300)))

    missed = z(*misses)
    at = np.where(missed >= _NEARLY_AS_SURE * missed.max(), z(*outcomes), -1).argmax()
    return int(firsts[at]), int(stops[at])


def _round_starts(distinct: Floats, quantiles: Floats) -> Floats:
    """Gives a round value just above each quantile, such that no group is empty."""
    above = np.unique(np.searchsorted(distinct, quantiles, side="right"))
    starts = distinct[above[above < len(distinct)]]
    if len(starts) < 2:
        return starts
    gaps = np.diff(starts)
    units = np.array(
        [
            round_step(gap / 3)
            for gap in np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
        ]
    )
    rounded = [significant(each) for each in np.round(starts / units) * units]
    places, firsts = np.unique(np.searchsorted(distinct, rounded), return_index=True)
    return np.array(rounded)[firsts[(places > 0) & (places < len(distinct))]]
