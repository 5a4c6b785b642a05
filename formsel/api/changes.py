"""`diff`: what changed between two saved models, and whether by more than chance."""

import numpy as np
import pandas as pd
from scipy import special

from formsel.api.saved import SavedModel
from formsel.api.selection import Selection, as_saved
from formsel.api.term_changes import estimate_changes, presence_change
from formsel.design.terms import Term, is_pair, is_shape
from formsel.errors import DataError, listing
from formsel.formula.syntax import spell
from formsel.support.arrays import Floats, Mask
from formsel.support.layout import figure, grid, paragraph
from formsel.support.paths import PathLike

_COLUMNS = ["term", "change", "measure", "old", "new", "z", "beyond_chance"]
_LEVEL = 0.05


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
        presence_change(model.spec.terms[at].label, change, before, after)
        for change, model, own, other in (
            ("entered", after.model, new_terms, old_terms),
            ("left", before.model, old_terms, new_terms),
        )
        for key, at in own.items()
        if key not in other
    ]
    for key, at in old_terms.items():
        if key in new_terms:
            rows.extend(estimate_changes(before, after, at, new_terms[key]))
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
