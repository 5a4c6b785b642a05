"""Follows the values that no slider's position gives: a filled gap, and a date to the hour."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.imputation import Imputation, donor_matrix
from formsel.data.table import Table
from formsel.design.terms import is_pair
from formsel.formula.syntax import Call, Constant, Unary, spell, walk
from formsel.inference.what_if.axes import Axis
from formsel.inference.what_if.interpolation import pieces_of
from formsel.inference.what_if.probes import Probe
from formsel.results.what_if import Donor, Fill
from formsel.support.arrays import Floats

_MOST_NODES, _MOST_JOINT_NODES = 500, 150
_PARTNERS = 3  # a pair is a product, so a few values of one side show all the other's breaks


def pieces_for(
    name: str, low: float, high: float, axes: Mapping[str, Axis], probes: Sequence[Probe]
) -> tuple[Floats, ...]:
    """Gives nodes that serve every factor of a variable, at any position of its other variables."""
    own, kind = [each for each in probes if name in each.factor.subjects], axes[name].kind

    def partner(probe: Probe, axis: Axis) -> Column:
        entries = axis.entries(probe.model)
        if is_pair(probe.factor.node) and axis.step is not None:
            return entries.take(np.linspace(0, len(entries) - 1, _PARTNERS).astype(np.intp))
        return entries

    others = [
        {x: partner(each, axes[x]) for x in each.factor.subjects if x != name} for each in own
    ]

    def columns(values: Floats) -> Floats:
        parts: list[Floats] = [np.empty((len(values), 0))]
        for probe, rest in zip(own, others, strict=True):
            found = probe.at({**rest, name: Column(kind, values)})
            side = probe.factor.subjects.index(name)
            parts.append(np.moveaxis(found, side, 0).reshape(len(values), -1))
        return np.hstack(parts)

    is_joint = any(each.is_joint for each in own)
    hints = [x for probe in own for x in _hints(probe)]
    return pieces_of(columns, low, high, hints, _MOST_JOINT_NODES if is_joint else _MOST_NODES)


def _hints(probe: Probe) -> Iterator[float]:
    """Gives the numbers that a factor states or has learnt, since its breaks are mostly there."""
    for node in walk(probe.factor.node):
        match node:
            case Constant(value=float(number)):
                yield number
            case Unary(operator="-", operand=Constant(value=float(number))):
                yield -number
            case Call():
                learnt = probe.model.spec.evaluator.memory.get(spell(node), {})
                yield from (x for key in ("knots", "cuts", "edges") for x in learnt.get(key, ()))


def filled_range(imputation: Imputation) -> tuple[float, float]:
    low, high = np.exp(imputation.bounds) if imputation.is_logged else imputation.bounds
    return float(low), float(high)


def fill_of(imputation: Imputation, axes: Mapping[str, Axis], live: Sequence[str]) -> Fill:
    """Reads the regression's slopes off its own predictions, one donor at a time."""
    names = [name for name, _ in imputation.donors]
    optional = [name for name in live if name in names and axes[name].has_gaps]
    known = [name for name in names if name in axes]  # a donor that proved aliased is a gap
    start = Table({x: axes[x].raw(np.array([axes[x].start])) for x in known}, np.arange(1))
    is_live = np.isin(names, live)
    origin, scales = donor_matrix(start, imputation.donors)[0], np.array(imputation.scales[:-1])
    moves = np.vstack([np.zeros(len(names)), np.diag(scales)[is_live]])
    rows = np.tile(origin + moves, (2 ** len(optional), 1, 1))
    for digit, name in enumerate(optional):
        has_gap = (np.arange(len(rows)) >> digit) % 2 == 1
        rows[has_gap] = np.where(np.equal(names, name), np.nan, rows[has_gap])
    flat = rows.reshape(-1, len(names))
    columns = {str(at): Column(Kind.NUMERIC, each) for at, each in enumerate(flat.T)}
    table = Table(columns, np.arange(len(flat)))
    numbered = [(name, None) for name in table.columns]
    plain = replace(imputation, donors=numbered, bounds=(-np.inf, np.inf), is_logged=False)
    weights = plain.values(table).reshape(len(rows), -1)
    weights[:, 1:] = (weights[:, 1:] - weights[:, :1]) / scales[is_live]
    donors = [
        Donor(live.index(name), None if axes[name].step else _values(axes[name], level))
        for name, level in imputation.donors
        if name in live
    ]
    return Fill(donors, [live.index(name) for name in optional], weights, imputation.is_logged)


def _values(axis: Axis, level: str | None) -> Floats:
    positions = np.arange(len(axis.values))
    table = Table({axis.name: axis.raw(positions)}, positions)
    return donor_matrix(table, [(axis.name, level)])[:, 0]
