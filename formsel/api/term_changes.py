"""How one term differs between two models, with a z for each comparison."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from formsel.api.saved import SavedModel
from formsel.data.column import Kind
from formsel.data.reading.frames import read_frame
from formsel.design.terms import is_pair
from formsel.inference.influence import NORMAL_95
from formsel.options.analysis import ReadOptions
from formsel.pipeline.model import Model
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL
from formsel.support.arrays import Floats
from formsel.support.levels import MOST_DENSE_LEVELS

_PAIRED_LEVELS = 8  # of each side of a pair, whose comparisons multiply


def presence_change(
    label: str, change: str, before: SavedModel, after: SavedModel
) -> dict[str, Any]:
    """Compares the term's strength: about its partial correlation, which has a known error.

    A near-copy that has taken a column's place lends it its strength.
    """
    strengths = []
    swaps = _swaps(before, after)
    swapped = {swaps.get(name, name) for name in label.split(":")}
    for saved in (before, after):
        terms = saved.candidates["term"]
        found = saved.candidates[[x == label or set(x.split(":")) == swapped for x in terms]]
        if not len(found):
            return {"term": label, "change": change, "measure": "not a candidate in both"}
        excess = max((found["statistic"] - found["df"]).max() + 1, 0)
        strengths.append(math.asinh(math.sqrt(excess / effective_rows(saved))))
    inflation = max(_design_effect(saved, label) for saved in (before, after))
    error = math.sqrt(inflation * sum(1 / effective_rows(saved) for saved in (before, after)))
    old, new = strengths
    return {
        "term": label,
        "change": change,
        "measure": "strength",
        "old": math.tanh(old),
        "new": math.tanh(new),
        "z": (new - old) / error,
    }


def _swaps(before: SavedModel, after: SavedModel) -> dict[str, str]:
    """Pairs each column that only one model has with a near-copy that only the other has."""
    found: dict[str, str] = {}
    for own, other in ((before, after), (after, before)):
        ours, theirs = set(own.model.spec.subjects), set(other.model.spec.subjects)
        together = own.effects.get("together", ())  # files of earlier releases lack it
        for name, copies in zip(own.effects["variable"], together, strict=False):
            replacements = [each for each in copies or () if each in theirs - ours]
            if replacements and name not in theirs:
                found |= {name: replacements[0], replacements[0]: name}
    return found


def effective_rows(saved: SavedModel) -> float:
    return float(saved.metrics.get("effective_rows", saved.metrics["rows"]))


def _design_effect(saved: SavedModel, label: str) -> float:
    found = saved.candidates[saved.candidates["term"] == label]
    return float(found["design_effect"].iloc[0]) if "design_effect" in found and len(found) else 1.0


def estimate_changes(
    before: SavedModel, after: SavedModel, old_at: int, new_at: int
) -> Iterator[dict[str, Any]]:
    row = {"term": before.model.spec.terms[old_at].label, "change": "steady"}
    found: list[tuple[Floats, Floats]]
    sides = ((before, old_at), (after, new_at))
    if before.model.family.link != after.model.family.link:
        yield {**row, "measure": "on another scale, so not compared"}
        return
    if _ties(before.model, old_at) != _ties(after.model, new_at):
        yield {**row, "measure": "other combinations occur, so not compared"}
        return
    is_penalised = old_at in before.model.spec.penalised_terms  # its coefficients mean little alone
    is_penalised |= any(
        x.model.spec.terms[at].key <= x.model.spec.absorbed.keys() for x, at in sides
    )
    if not is_penalised and _coding(before.model, old_at) == _coding(after.model, new_at):
        tables = [saved.coefficients[saved.model.printed_terms == at] for saved, at in sides]
        names = list(tables[0].index)
        found = [
            (each["estimate"].to_numpy(), (each["high"] - each["low"]).to_numpy() / (2 * NORMAL_95))
            for each in tables
        ]
    else:  # other knots or another reference level: the coefficients mean different things
        points = _shared_values(before, after, old_at, new_at)
        if not points or _ties(before.model, old_at):
            yield {**row, "measure": "coded differently, so not compared"}
            return
        if any(_is_outside(after.model, name, values) for name, values in points.items()):
            yield {**row, "measure": "its values have shifted, so not compared"}
            return
        each = (
            [f"{value} against {values[0]}" for value in values[1:]] for values in points.values()
        )
        names = list(map(", by ".join, product(*each)))
        found = []
        for saved, at in sides:
            values, errors = _contrasts(saved.model, at, points)
            inflation = _design_effect(saved, saved.model.spec.terms[at].label)
            found.append((values, errors * math.sqrt(inflation)))
    (old, old_error), (new, new_error) = found
    z = (new - old) / np.maximum(np.hypot(old_error, new_error), 1e-300)
    for index, measure in enumerate(names):
        yield {**row, "measure": measure, "old": old[index], "new": new[index], "z": z[index]}


def _ties(model: Model, at: int) -> set[tuple[str, frozenset[str]]]:
    """Gives the aliased columns that the term's coefficients also stand for, with their makers."""
    spec, aliases = model.spec, model.aliases
    names = np.array([each.name for each in spec.regressors], dtype=object)
    return {
        (aliased.name, frozenset(names[relation != 0]))
        for aliased, relation in zip(aliases.regressors, aliases.relations.T, strict=True)
        if relation[spec.owners == at].any()
    }


def _coding(model: Model, at: int) -> object:
    """Gives all that must be equal for two models' coefficients of a term to mean the same."""
    spec = model.spec
    factors = spec.terms[at].factors
    return (
        getattr(model.family, "classes", ()) if model.estimates.equations > 1 else (),
        [(each.parts, each.flag) for each in spec.regressors if each.term == at],
        [spec.factor_levels[factor.key].levels for factor in factors],
        spec.evaluator.only([factor.node for factor in factors]).memory,
    )


def _shared_values(
    before: SavedModel, after: SavedModel, old_at: int, new_at: int
) -> dict[str, list[Any]]:
    """Gives two or more values of each of a term's variables, or nothing if one has none."""
    term = before.model.spec.terms[old_at]
    points = {}
    if any(before.model.kinds[name] != after.model.kinds[name] for name in term.variables):
        return {}
    if term.subjects[1:] and not is_pair(term.factors[0].node):
        return {}
    for name in term.subjects:
        old, new = (_levels(saved.model, name) for saved in (before, after))
        if old and "cut(" not in term.label:
            shared = [x for x in old if x in new and x not in (MISSING_LEVEL, POOLED_LEVEL)]
            points[name] = shared[: _PAIRED_LEVELS if term.subjects[1:] else None]
        else:
            row = before.effects.set_index("variable").reindex([name]).iloc[0].to_dict()
            points[name] = [row[end] for end in ("start", "end") if not pd.isna(row[end])]
    return points if all(values[1:] for values in points.values()) else {}


def _is_outside(model: Model, name: str, values: list[Any]) -> bool:
    low, high = model.extents.get(name, (-math.inf, math.inf))
    return not isinstance(values[0], str) and (max(values) < low or min(values) > high)


def _levels(model: Model, name: str) -> dict[str, float]:
    """Gives a factor's levels and their own variances. Of many, it gives those known best."""
    spec = model.spec
    for key in (key for key, factor in spec.factors.items() if factor.subjects == (name,)):
        if key not in spec.sparse_columns:
            return dict.fromkeys(spec.factor_levels[key].levels, 0.0)
        learnt = spec.penalised.get(key) or vars(spec.factor_levels[key])
        ranked = sorted(zip(learnt["variances"], learnt["levels"], strict=True))[:MOST_DENSE_LEVELS]
        return {level: variance * model.estimates.dispersion for variance, level in ranked}
    return {}


def _contrasts(model: Model, at: int, points: dict[str, list[Any]]) -> tuple[Floats, Floats]:
    """Sets each value against the first. For a pair, these are differences of differences."""
    columns = np.flatnonzero(model.spec.owners == at)
    term = model.spec.terms[at]
    spec = model.spec.only([at], columns)
    positions = columns + model.spec.intercept
    source = read_frame(
        pd.DataFrame(product(*points.values()), columns=list(points)), ReadOptions()
    )
    given = {name: source.column(name, model.kinds.get(name, Kind.CATEGORICAL)) for name in points}
    unread = dict.fromkeys(term.variables, given[term.subjects[0]])  # a cycle ignores its date
    table = source.table(given).with_columns(unread | given)
    matrix = spec.design(model.cleaning.apply(table), allow_unseen=True).matrix()
    matrix = matrix.reshape(*map(len, points.values()), -1)
    for axis in range(len(points)):
        matrix = np.delete(matrix, 0, axis) - matrix.take([0], axis)
    rows = np.zeros((math.prod(matrix.shape[:-1]), len(model.estimates.values)))
    rows[:, positions] = matrix.reshape(len(rows), -1)
    variances = model.estimates.std_errors(rows) ** 2
    if term.key <= spec.sparse_columns.keys():
        own = np.array(list(map(_levels(model, term.subjects[0]).get, points[term.subjects[0]])))
        variances += own[0] + own[1:]
    return rows @ model.estimates.values, np.sqrt(variances)
