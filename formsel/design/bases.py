"""Polynomial and spline bases that give the same columns as R's `poly`, `bs` and `ns`."""

from dataclasses import astuple
from typing import Any

import numpy as np
from formulaic.transforms import basis_spline
from formulaic.transforms import poly as polynomials

from formsel.chunks.passes import Chunks
from formsel.chunks.summaries import Average
from formsel.design import statistics
from formsel.design.values import (
    Basis,
    Context,
    Misuse,
    Value,
    column_numbers,
    number_list,
    switch,
    whole_number,
)
from formsel.support.arrays import Floats

MAX_DEGREE = 20
MAX_KNOTS = 200


def poly(context: Context, x: Value, degree: Value = 1.0, raw: Value = False) -> Basis:
    values, order = column_numbers(x, context), whole_number(degree, "degree", 1, MAX_DEGREE)
    if switch(raw, "raw"):
        return Basis(np.asarray(polynomials(values, order, raw=True)))
    memory = context.memory
    if not memory:
        memory.update(_recurrence(context.all_numbers(), order))

    standard = (values - memory["centre"]) / memory["scale"]
    columns = _monic(standard, memory["alpha"], memory["norms2"])
    return Basis(np.column_stack(columns[1:]) / np.sqrt(memory["norms2"][1:]))


def _monic(x: Floats, alpha: list[float], norms: list[float]) -> list[Floats]:
    """Gives the orthogonal polynomials by their three-term recurrence (Kennedy and Gentle 1980)."""
    found: list[Floats] = [np.zeros(len(x)), np.ones(len(x))]
    for at, shift in enumerate(alpha):
        # In the first step, the last term is zero whichever norm it is given.
        found.append((x - shift) * found[-1] - norms[at] / norms[at - 1] * found[-2])
    return found[1:]


def _recurrence(every: Chunks[Floats], order: int) -> dict[str, Any]:
    """Learns the coefficients that make each polynomial from the two before it, a pass for each."""
    if len(set(every.gather(lambda values: np.unique(values)[: order + 1].tolist()))) <= order:
        raise Misuse(f"Degree {order} needs more than {order} distinct values. Lower it.")
    # The basis does not depend on units, but high powers of large numbers overflow.
    centre = statistics.mean(every)
    scale = statistics.spread(every, centre, lost=0)
    alpha: list[float] = []
    norms: list[float] = []

    def next_sums(values: Floats) -> Average:
        x = (values - centre) / scale
        return Average.of(x, _monic(x, alpha, norms)[-1] ** 2)

    for _ in range(order + 1):
        sums = every.gather(next_sums)
        alpha.append(sums.value)
        norms.append(sums.weight)
    return {"centre": centre, "scale": scale, "alpha": alpha[:-1], "norms2": norms}


def bs(
    context: Context,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value = 3.0,
    Boundary_knots: Value | None = None,
) -> Basis:
    values, order = column_numbers(x, context), whole_number(degree, "degree", 1, MAX_DEGREE)
    inner, low, high = _knots(context, df, order, knots, Boundary_knots)
    basis = basis_spline(
        values, knots=inner, degree=order, lower_bound=low, upper_bound=high, extrapolation="extend"
    )
    return Basis(np.column_stack(list(basis.values())))


def ns(
    context: Context,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    Boundary_knots: Value | None = None,
) -> Basis:
    """Gives cubic B-splines, held to zero curvature at both ends and straight beyond them."""
    from scipy.interpolate import BSpline

    values = column_numbers(x, context)
    inner, low, high = _knots(context, df, 1, knots, Boundary_knots)
    splines = BSpline(np.array([low] * 4 + inner + [high] * 4), np.eye(len(inner) + 4)[:, 1:], 3)
    inside = np.clip(values, low, high)
    matrix = splines(inside) + splines(inside, 1) * (values - inside)[:, None]
    rotation, _ = np.linalg.qr(splines([low, high], 2).T, mode="complete")
    return Basis(matrix @ rotation[:, 2:])


def _knots(
    context: Context,
    df: Value | None,
    least_df: int,
    knots: Value | None,
    boundary: Value | None,
) -> tuple[list[float], float, float]:
    if not context.memory:
        every = context.all_numbers()
        if boundary is None:
            ends = list(astuple(statistics.extent(every)))
        elif len(ends := sorted(number_list(boundary, "Boundary.knots"))) == 2:
            every = every.map(lambda values: values[(values >= ends[0]) & (values <= ends[1])])
        is_empty = boundary is not None and not every.gather(len)
        if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf or is_empty:
            raise Misuse("A spline needs values that vary, between two finite boundary knots.")
        low, high = map(float, ends)
        if knots is not None:
            inner = sorted(number_list(knots, "knots"))
            if len(inner) > MAX_KNOTS or not all(low < knot < high for knot in inner):
                raise Misuse(f"Give at most {MAX_KNOTS} knots, all between {low:g} and {high:g}.")
        else:
            count = 0 if df is None else whole_number(df, "df", least_df, MAX_KNOTS) - least_df
            quantiles = statistics.quantiles(every, np.linspace(0, 1, count + 2)[1:-1].tolist())
            # Heavy ties put quantiles on the boundary, where a knot adds nothing.
            inner = [knot for knot in quantiles if low < knot < high]
        context.memory.update(knots=inner, low=low, high=high)
    return context.memory["knots"], context.memory["low"], context.memory["high"]
