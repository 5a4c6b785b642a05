"""`diff`: what changed between two saved models, and whether by more than chance."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from formsel.api.saved import SavedModel
from formsel.api.selection import Selection, as_saved
from formsel.data.column import Kind
from formsel.data.reading.frames import read_frame
from formsel.design.terms import Term, is_pair, is_shape
from formsel.errors import DataError, listing
from formsel.formula.syntax import spell
from formsel.inference.influence import NORMAL_95
from formsel.options.analysis import ReadOptions
from formsel.pipeline.model import Model
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL
from formsel.support.arrays import Floats, Mask
from formsel.support.layout import figure, grid, paragraph
from formsel.support.levels import MOST_DENSE_LEVELS
from formsel.support.paths import PathLike

_COLUMNS = ["term", "change", "measure", "old", "new", "z", "beyond_chance"]
_LEVEL = 0.05
_PAIRED_LEVELS = 8


class Changes:
    """The result of `diff`.

    Attributes
    ----------
    entered, left, moved : list of str
        The terms that are new, gone, or different by more than chance.
    table, metrics : pandas.DataFrame
        A row for each comparison, and the headline figures of both models.

    Examples
    --------
    >>> import formsel
    >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
    >>> fit = formsel.select(formula, "examples/homes.csv")
    >>> smaller = formsel.select("Sale_Price ~ Gr_Liv_Area", "examples/homes.csv")
    >>> formsel.diff(fit, smaller).left
    ['Year_Built']
    """

    def __init__(self, table: pd.DataFrame, metrics: pd.DataFrame) -> None:
        self.table = table
        """A row per term that entered or left, and per estimate of the terms in both models."""
        self.metrics = metrics

    @property
    def entered(self) -> list[str]:
        return self._terms("entered")

    @property
    def left(self) -> list[str]:
        return self._terms("left")

    @property
    def moved(self) -> list[str]:
        """The terms in both models whose estimates differ by more than chance."""
        return self._terms("moved")

    def _terms(self, change: str) -> list[str]:
        return list(dict.fromkeys(self.table["term"][self.table["change"] == change]))

    def __repr__(self) -> str:
        return _as_text(self.table, self.metrics)


def diff(old: PathLike | SavedModel | Selection, new: PathLike | SavedModel | Selection) -> Changes:
    """Shows what entered, left or moved between two models of one response.

    The tests take the two tables to be separate samples, and have Bonferroni's correction.

    Parameters
    ----------
    old, new : path, SavedModel or Selection
        The models to compare.

    Returns
    -------
    Changes
        Each difference, and whether it is more than chance.

    Examples
    --------
    >>> import formsel
    >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
    >>> fit = formsel.select(formula, "examples/homes.csv")
    >>> smaller = formsel.select("Sale_Price ~ Gr_Liv_Area", "examples/homes.csv")
    >>> formsel.diff(smaller, fit).entered
    ['Year_Built']
    """
    before, after = (as_saved(each) for each in (old, new))
    models = before.model, after.model
    # Where auto() chose a family, another table may well have led it to another one.
    is_chosen = any(each.states_family for each in models)
    kinds = [
        (spell(m.response).casefold(), "" if is_chosen else str(m.family), m.event) for m in models
    ]
    if kinds[0] != kinds[1]:
        one, two = (", ".join(filter(None, kind)) for kind in kinds)
        raise DataError(
            f"The models are of different things ({one}; {two}). Compare two of one response, "
            "family and event."
        )
    old_terms, new_terms = ({_identity(t): at for at, t in enumerate(m.spec.terms)} for m in models)
    rows = [
        _presence(model.spec.terms[at].label, change, before, after)
        for change, model, own, other in (
            ("entered", after.model, new_terms, old_terms),
            ("left", before.model, old_terms, new_terms),
        )
        for key, at in own.items()
        if key not in other
    ]
    for key, at in old_terms.items():
        if key in new_terms:
            rows.extend(_estimates(before, after, at, new_terms[key]))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    z = table["z"].to_numpy(float)
    # Entering or leaving singles a term out from all the candidates, so all of those count.
    tests = max(int(np.count_nonzero(~np.isnan(z))), len(after.candidates), 1)
    table["beyond_chance"] = _bonferroni(z, tests)
    table.loc[(table["change"] == "steady") & table["beyond_chance"], "change"] = "moved"
    metrics = pd.DataFrame({"old": _headline(before), "new": _headline(after)})
    return Changes(table, metrics)


def _identity(term: Term) -> frozenset[str]:
    """A variable or a pair is the same term in whichever shape `auto()` gave it."""
    node = term.factors[0].node
    if term.factors[1:] or not is_shape(node):
        return term.key
    sides = node.arguments[: 2 if is_pair(node) else 1]
    return frozenset(spell(side.arguments[0] if is_shape(side) else side) for side in sides)


def _bonferroni(z: Floats, tests: int) -> Mask:
    from statsmodels.stats.multitest import multipletests

    is_tested, rejected = ~np.isnan(z), np.zeros(len(z), dtype=bool)
    p = np.ones(tests)
    p[: is_tested.sum()] = 2 * special.ndtr(-np.abs(z[is_tested]))
    # Sorting changes nothing in this correction.
    rejected[is_tested] = multipletests(p, _LEVEL, "bonferroni", is_sorted=True)[0][
        : is_tested.sum()
    ]
    return rejected


def _headline(saved: SavedModel) -> dict[str, float]:
    unseen = {
        f"unseen {name}": saved.validation[name]
        for name in ("r2", "auc", "typical_miss")
        if name in saved.validation
    }
    return {**{name: saved.metrics[name] for name in ("rows", "terms", "r2")}, **unseen}


def _presence(label: str, change: str, before: SavedModel, after: SavedModel) -> dict[str, Any]:
    """Compares the term's strength: about its partial correlation, which has a known error."""
    strengths = []
    for saved in (before, after):
        found = saved.candidates[saved.candidates["term"] == label]
        if not len(found):
            return {"term": label, "change": change, "measure": "not a candidate in both"}
        excess = max(found["statistic"].iloc[0] - found["df"].iloc[0] + 1, 0)
        strengths.append(math.asinh(math.sqrt(excess / _rows(saved))))
    inflation = max(_design_effect(saved, label) for saved in (before, after))
    error = math.sqrt(inflation * sum(1 / _rows(saved) for saved in (before, after)))
    old, new = strengths
    return {
        "term": label,
        "change": change,
        "measure": "strength",
        "old": math.tanh(old),
        "new": math.tanh(new),
        "z": (new - old) / error,
    }


def _rows(saved: SavedModel) -> float:
    return float(saved.metrics.get("effective_rows", saved.metrics["rows"]))


def _design_effect(saved: SavedModel, label: str) -> float:
    found = saved.candidates[saved.candidates["term"] == label]
    return float(found["design_effect"].iloc[0]) if "design_effect" in found and len(found) else 1.0


def _estimates(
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
    is_penalised = old_at in before.model.spec.penalised_terms  # so they mean little one by one
    if not is_penalised and _coding(before.model, old_at) == _coding(after.model, new_at):
        tables = [saved.coefficients.iloc[saved.model.positions_of(at)] for saved, at in sides]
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
    spec = model.spec
    factors = spec.terms[at].factors
    return (
        [(each.parts, each.flag) for each in spec.regressors if each.term == at],
        [spec.factor_levels[factor.key].levels for factor in factors],
        spec.evaluator.only([factor.node for factor in factors]).memory,
    )


def _shared_values(
    before: SavedModel, after: SavedModel, old_at: int, new_at: int
) -> dict[str, list[Any]]:
    """Gives two or more values of each of a term's variables, or nothing if one has none."""
    term, points = before.model.spec.terms[old_at], {}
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
        learnt = spec.penalised[key]
        ranked = sorted(zip(learnt["variances"], learnt["levels"], strict=True))[:MOST_DENSE_LEVELS]
        return {level: variance * model.estimates.dispersion for variance, level in ranked}
    return {}


def _contrasts(model: Model, at: int, points: dict[str, list[Any]]) -> tuple[Floats, Floats]:
    """Sets each value against the first. For a pair, these are differences of differences."""
    positions, term = model.positions_of(at), model.spec.terms[at]
    spec = model.spec.only([at], positions - model.spec.intercept)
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


def _as_text(table: pd.DataFrame, metrics: pd.DataFrame) -> str:
    def shown(value: float) -> str:
        return "" if pd.isna(value) else figure(value)

    rows = [
        (
            row["change"],
            row["term"],
            "coefficient" if row["measure"] == row["term"] else row["measure"],
            *(shown(row[key]) for key in ("old", "new")),
            ""
            if pd.isna(row["z"])
            else "more than chance"
            if row["beyond_chance"]
            else "within chance",
        )
        for row in table.to_dict("records")
    ]
    counts = (
        f"{table['term'][table['change'] == change].nunique()} {change}"
        for change in ("entered", "left", "moved")
    )
    legend = [
        paragraph(
            "Strength is about the partial correlation. 'Within chance' means not shown to "
            "differ, at 5% over all these comparisons."
        )
    ]
    totals = [(str(name), shown(old), shown(new)) for name, old, new in metrics.itertuples()]
    lines = grid(
        ("change", "term", "measure", "old", "new", ""),
        sorted(rows, key=lambda row: row[0] == "steady"),
        (3, 4),
        most=len(rows),
    )
    return "\n".join(
        [
            f"Terms: {listing(counts)}.",
            "",
            *lines,
            *legend,
            "",
            *grid(("", "old", "new"), totals, (1, 2)),
        ]
    )
