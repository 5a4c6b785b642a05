"""The functions that make or rearrange categories."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from formsel.data.column import Column, Kind
from formsel.data.pseudonyms import coded_as, recognised
from formsel.design import statistics
from formsel.design.values import (
    Context,
    Misuse,
    Value,
    column,
    column_numbers,
    label_list,
    number_list,
    switch,
    whole_number,
)
from formsel.errors import suggestion

MAX_BINS = 1_000
FACTOR_MAKERS = ("factor", "as.factor", "C", "ordered", "as.ordered")


def factor(
    context: Context,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    ordered: Value = False,
) -> Column:
    """Makes categories of a column.

    An ordered factor is coded as any other, which changes no fitted value.
    """
    switch(ordered, "ordered")
    result = replace(column(x).as_categorical(), kind=Kind.CATEGORICAL, is_factor=True)
    if levels is not None:
        result = result.with_levels(list(dict.fromkeys(label_list(levels, "levels"))))
        context.refuse(result.gaps(), "the value there is not among levels=. Add it.")
    if labels is None:
        return result
    if levels is None:
        # Labels go by position, so later rows must be coded by the first rows' levels.
        if not context.memory:
            context.memory["levels"] = list(context.all_levels().used)
        result = coded_as(result, context.memory["levels"])
        context.refuse(result.gaps(), "the value there has no label. Give levels= too.")
    return _relabelled(result, labels)


def relevel(context: Context, x: Value, ref: Value) -> Column:
    result = factor(context, x)
    (reference,) = label_list(ref, "ref")[:1] or [""]
    if not context.memory:
        levels = context.all_levels().labels
        # As in R, a number is a position. One that cannot be is taken for a label.
        if isinstance(ref, float) and (reference not in levels or ref in range(1, len(levels) + 1)):
            reference = levels[whole_number(ref, "ref", 1, len(levels)) - 1]
        if reference not in levels:
            hint = suggestion(reference, levels, "levels")
            raise Misuse(f"'{reference}' is not a level. {hint}")
        context.memory["reference"] = reference
    result = recognised(result, [context.memory["reference"]])
    return result.with_levels(list(dict.fromkeys([context.memory["reference"], *result.levels])))


def cut(
    context: Context,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = False,
    right: Value = True,
) -> Column:
    values, right = column_numbers(x, context), switch(right, "right")
    closed = switch(include_lowest, "include.lowest")
    if isinstance(breaks, tuple):
        edges = sorted(number_list(breaks, "breaks"))
        if len(set(edges)) < max(len(edges), 2):
            raise Misuse("breaks needs two or more different numbers, or a number of bins.")
        on_open_end = (values == edges[0 if right else -1]) & (not closed)
        context.refuse(
            (values < edges[0]) | (values > edges[-1]) | on_open_end,
            "the value there is outside the breaks. Widen them, for instance to -Inf and Inf.",
        )
    else:
        if not context.memory:
            ends = statistics.extent(context.all_numbers())
            context.memory["edges"] = _equal_bins(ends.low, ends.high, breaks)
        edges = context.memory["edges"]
    codes = np.searchsorted(edges[1:-1], values, side="left" if right else "right")
    if labels is False:
        return Column(Kind.NUMERIC, codes + 1.0)
    result = Column(Kind.CATEGORICAL, codes, _bin_labels(edges, right, closed), is_factor=True)
    return result if labels is None else _relabelled(result, labels)


def _equal_bins(low: float, high: float, bins: Value) -> list[float]:
    if low == high:
        raise Misuse("A constant cannot be cut into bins.")
    edges = np.linspace(low, high, whole_number(bins, "breaks", 2, MAX_BINS) + 1)
    edges[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000  # as R does, to hold both ends
    return [float(edge) for edge in edges]


def _bin_labels(edges: list[float], right: bool, closed: bool) -> tuple[str, ...]:
    for digits in range(3, 18):
        marks = [f"{float(f'{edge:.{digits}g}'):.17g}" for edge in edges]
        if len(set(marks)) == len(marks):
            break
    marks = [repr(float(mark)).removesuffix(".0").replace("inf", "Inf") for mark in marks]
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(marks)]
    if closed:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return tuple(labels)


def _relabelled(source: Column, labels: Value) -> Column:
    names = label_list(labels, "labels")
    if len(names) != len(source.levels):
        raise Misuse(f"There are {len(source.levels)} levels but {len(names)} labels.")
    return source.respelt(dict(zip(source.levels, names, strict=True)))
