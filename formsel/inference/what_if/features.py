"""Writes a model's columns as products of small tables, and its estimates in terms of those."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from formsel.data.table import Table
from formsel.design.spec import Regressor
from formsel.families.multinomial import Multinomial
from formsel.inference.what_if.axes import Axis
from formsel.inference.what_if.probes import Probe
from formsel.pipeline.model import Model
from formsel.results.what_if import Predictor, Relation, Tabulated
from formsel.solvers.joint.estimates import JointEstimates
from formsel.support.arrays import Floats

Product = tuple[float, tuple[int, ...]]
"""A multiplier, and the tables that it multiplies."""

_ROUNDING = 1e-12
_OBEYED = 1e-6


class _Tables:
    """Keeps one of all the tables that are multiples of each other.

    So the columns of levels that are not on offer merge or vanish, and their estimates with them.
    """

    def __init__(self, live: Sequence[str]) -> None:
        self.live, self.kept = live, list[Tabulated]()
        self._places: dict[tuple[tuple[int, ...], bytes], int] = {}

    def product(self, names: Sequence[str], values: Floats) -> Product:
        """Splits a table into one for each variable, if it is their product, as a pair's is."""
        moving = [name for name in names if name in self.live]
        values = values.reshape(
            [n for x, n in zip(names, values.shape, strict=True) if x in moving]
        )
        controls = tuple(map(self.live.index, moving))
        peak = np.unravel_index(np.nan_to_num(np.abs(values)).argmax(), values.shape)
        if (values == values[peak]).all():
            return float(values[peak]), ()
        scale = float(np.nan_to_num(values[peak])) or 1.0
        values = values / scale
        sides = [np.moveaxis(values, at, -1)[peak[:at] + peak[at + 1 :]] for at in range(len(peak))]
        if np.allclose(reduce(np.multiply.outer, sides), values, _ROUNDING, 1e-15, equal_nan=True):
            pairs = zip(controls, sides, strict=True)
            return scale, tuple(self._place((at,), x) for at, x in pairs if not (x == 1).all())
        return scale, (self._place(controls, values),)

    def _place(self, controls: tuple[int, ...], values: Floats) -> int:
        key = controls, (values.round(14) + 0.0).tobytes()
        if key not in self._places:
            self._places[key] = len(self.kept)
            self.kept.append(Tabulated(controls, values))
        return self._places[key]


def predictor_of(
    model: Model, probes: Sequence[Probe], axes: Mapping[str, Axis], live: list[str], start: Table
) -> Predictor:
    """`start` is the row of starting settings, cleaned."""
    estimates, aliases, tables = model.estimates, model.aliases, _Tables(live)
    regressors = [*model.spec.regressors, *aliases.regressors]
    # The regressors are followed by the sum of the offsets, and that of the levels' variances.
    loadings: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros(len(regressors) + 2))
    for column, (scale, parts) in _products(model, probes, axes, tables, regressors):
        if scale and parts:
            loadings[tuple(sorted(parts))][column] += scale
    changes = np.reshape(list(loadings.values()), (len(loadings), len(regressors) + 2))
    own, aliased, offsets, variances = np.split(changes, [len(estimates.slopes), -2, -1], axis=1)

    design = model.spec.design(start, allow_unseen=True)
    matrix = design.matrix()
    rows = np.vstack([estimates.rows(matrix), np.zeros((len(own), len(estimates.values)))])
    rows[1:, estimates.positions(np.arange(len(estimates.slopes)))[: own.shape[1]]] = own
    rivals: Floats = np.empty((0, len(rows)))
    if isinstance(estimates, JointEstimates) and isinstance(model.family, Multinomial):
        mixing, shown = model.family.mixing, model.family.shown
        each = np.vstack(
            [np.append(1, matrix[0] - estimates.centres), np.pad(own, ((0, 0), (1, 0)))]
        )
        rows = np.kron(np.delete(mixing - mixing[shown], shown, axis=0), each)
        rivals = (rows @ estimates.values).reshape(-1, len(each))
    root = np.asarray(np.linalg.qr((rows @ estimates.root).T, mode="r"))

    centred = matrix - estimates.centres
    departures = aliases.departures(design, centred)[0]
    weights = aliased - own @ aliases.relations
    weights[np.abs(weights) < 1e3 * _ROUNDING * (np.abs(own) @ np.abs(aliases.relations))] = 0
    tolerances = _OBEYED * (aliases.spreads + np.abs(centred[0]) @ np.abs(aliases.relations))
    relations = map(Relation, departures, weights.T, tolerances, aliases.slopes)
    return Predictor(
        tables=tables.kept,
        features=list(loadings),
        at_start=float(model.linear(start, allow_unseen=True)[0] - departures @ aliases.slopes),
        slopes=own @ estimates.slopes + offsets[:, 0],
        root=root * np.where(np.diag(root) < 0, -1, 1)[:, None],
        variance_at_start=estimates.dispersion * float(model.spec.level_variances(start)[0]),
        variances=estimates.dispersion * variances[:, 0],
        critical=estimates.critical(),
        relations=[each for each in relations if each.at_start or each.weights.any()],
        tied=[at for at, name in enumerate(live) if model.tied_to(name)],
        steps=_steps(model),
        rivals=rivals,
    )


def _products(
    model: Model,
    probes: Sequence[Probe],
    axes: Mapping[str, Axis],
    tables: _Tables,
    regressors: Sequence[Regressor],
) -> Iterator[tuple[int, Product]]:
    """Gives the parts of each column that a control can move, with that column's position."""
    live, spec = set(tables.live), model.spec
    moving = {at for at, term in enumerate(spec.terms) if not live.isdisjoint(term.subjects)}
    needed = {key for at in moving for key in spec.terms[at].key}
    columns: dict[str, list[Product]] = {}
    for probe in probes:
        factor = probe.factor
        if factor.key in needed or (probe.is_offset and not live.isdisjoint(factor.subjects)):
            entries = {name: axes[name].entries(model) for name in factor.subjects}
            found = probe.at(entries, allow_unseen=live.isdisjoint(factor.subjects))
            each = np.moveaxis(found, -1, 0)
            *columns[factor.key], variance = (tables.product(factor.subjects, x) for x in each)
            yield -1, variance
            if probe.is_offset:
                yield -2, columns[factor.key][0]
    for at, regressor in enumerate(regressors):
        if regressor.flag in live:
            entry = axes[regressor.flag].entries(model)
            if entry.filled is not None:
                yield at, tables.product([regressor.flag], entry.filled.astype(float))
        elif regressor.term in moving and regressor.flag is None:
            scales, parts = zip(
                *(columns[key][index] for key, index in regressor.parts), strict=True
            )
            yield at, (float(np.prod(scales)), sum(parts, ()))


def _steps(model: Model) -> list[tuple[str, float]]:
    family, scale = model.family, model.scale
    steps = [(f"link_{family.link}", 0.0)]
    steps += [(x, family.parameters[x]) for x in ("floor", "ceiling") if x in family.parameters]
    smearing = scale.smearing
    for kind, by in scale.steps:
        steps.append((kind, by))
        if smearing is not None and kind not in ("add", "multiply"):
            steps.append(("multiply" if scale.is_logarithmic else "add", smearing))
            smearing = None
    return steps
