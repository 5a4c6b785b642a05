"""`diff`: what changed between two saved models, and whether by more than chance."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from formsel.api.change_printout import changes_text
from formsel.api.change_results import LEVEL, change_results
from formsel.api.change_tables import level_of, variables_table
from formsel.api.refitting import as_saved
from formsel.api.saved import SavedModel
from formsel.api.saved_options import report_options
from formsel.api.selection import Selection
from formsel.api.term_changes import estimate_changes, presence_change
from formsel.api.wording import words_of
from formsel.design.terms import Term, is_pair, is_shape
from formsel.errors import DataError, listing
from formsel.formula.syntax import spell
from formsel.pipeline.model import Model
from formsel.report.changes import compose_changes
from formsel.report.writers import REPORT_SUFFIXES, writer_for
from formsel.results.labels import label_of
from formsel.support.arrays import Floats, Mask
from formsel.support.outputs import Input, checked_path, write_atomically
from formsel.support.paths import PathLike, user_path

_COLUMNS = ["term", "change", "measure", "old", "new", "z", "beyond_chance"]


class Changes:
    """The result of `diff`.

    Attributes
    ----------
    level : dict
        The outcome's `old` and `new` mean, and the `change` with its `low`, `high` and `p_value`.
        `mix` and `rate` add up to the change.
    by_variable : pandas.DataFrame
        Each variable's part of mix and of rate, and its gap then and now.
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

    def __init__(
        self, old: SavedModel, new: SavedModel, table: pd.DataFrame, inputs: Sequence[Input]
    ) -> None:
        self.table = table
        """It has a row for each term that entered or left, and for each estimate in both models."""
        self.metrics = pd.DataFrame({"old": _headline(old), "new": _headline(new)})
        self.results = change_results(old, new, table)
        """The internal form, from which the report is written."""
        self.level = level_of(self.results)
        self.by_variable = variables_table(self.results)
        self._record, self._inputs = new.record, inputs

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

    def report(self, path: PathLike, **options: Any) -> Path:
        """Writes what changed, in the labels and branding of the new model.

        Parameters
        ----------
        path : path
            Its ending chooses the format, as for `Selection.report`.
        **options
            The options of docs/reports.md, which override those of the new model.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area", "examples/homes.csv")
        >>> formsel.diff(fit, fit).report("changes.md", row="home").name
        'changes.md'
        """
        style = report_options(self._record, options)
        naming = self.results.naming
        target = checked_path(path, REPORT_SUFFIXES, [*self._inputs, *style.files])
        writer = writer_for(target)
        writer.require()
        words = words_of(naming, (each.name for each in self.results.variables), style)
        document = compose_changes(self.results, words, style)
        if writer.needs == "tables":
            tables = {
                "level": pd.DataFrame(self.level.items(), columns=["name", "value"]),
                "by variable": self.by_variable.reset_index(),
                "terms": self.table,
                "metrics": self.metrics.reset_index(names="name"),
            }
            document = replace(document, tables=tables)
        write_atomically(target, writer.write(document, style))
        return target

    def __repr__(self) -> str:
        return changes_text(self.results, self.by_variable, self.table, self.metrics)


def diff(old: PathLike | SavedModel | Selection, new: PathLike | SavedModel | Selection) -> Changes:
    """Shows how the outcome's level changed between two models, and what lies behind that.

    The tests take the two tables to be separate samples. Those of the terms have Bonferroni's
    correction.

    Parameters
    ----------
    old, new : path, SavedModel or Selection
        The models to compare.

    Returns
    -------
    Changes
        The level, its split into mix and rate, and the terms that entered, left or moved.

    Examples
    --------
    >>> import formsel
    >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
    >>> fit = formsel.select(formula, "examples/homes.csv")
    >>> smaller = formsel.select("Sale_Price ~ Gr_Liv_Area", "examples/homes.csv")
    >>> formsel.diff(smaller, fit).entered
    ['Year_Built']
    """
    if isinstance(old, Selection) and not isinstance(new, Selection):
        after = as_saved(new)
        before = as_saved(old._about(after.model))
    else:
        before = as_saved(old)
        after = as_saved(new._about(before.model) if isinstance(new, Selection) else new)
    _require_comparable([before.model, after.model])
    return Changes(before, after, _terms_table(before, after), [*_files(old), *_files(new)])


def _require_comparable(models: Sequence[Model]) -> None:
    # Where auto() chose a family, another table may well have led it to another one.
    is_chosen = any(each.states_family for each in models)
    kinds = [
        (spell(m.response).casefold(), "" if is_chosen else str(m.family), m.event) for m in models
    ]
    if len(horizons := {m.family.parameters.get("horizon") for m in models} - {None}) > 1:
        raise DataError(
            f"The models give survival at different times ({listing(map(label_of, horizons))}). "
            "Select both with the same horizon=."
        )
    if kinds[0] != kinds[1]:
        one, two = (", ".join(filter(None, kind)) for kind in kinds)
        raise DataError(
            f"The models are of different things ({one}; {two}). Compare two of one response, "
            "family and event."
        )


def _terms_table(before: SavedModel, after: SavedModel) -> pd.DataFrame:
    old_terms, new_terms = (
        {_identity(term): at for at, term in enumerate(saved.model.spec.terms)}
        for saved in (before, after)
    )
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
    return table


def _files(model: PathLike | SavedModel | Selection) -> Sequence[Input]:
    if isinstance(model, Selection):
        return model._run.study.source.files
    return [] if isinstance(model, SavedModel) else [user_path(model).absolute()]


def _identity(term: Term) -> frozenset[str]:
    """A variable or a pair is the same term in whichever shape `auto()` gave it."""
    node = term.factors[0].node
    if term.factors[1:] or not is_shape(node):
        return term.key
    sides = node.arguments[: 2 if is_pair(node) else 1]
    return frozenset(spell(side.arguments[0] if is_shape(side) else side) for side in sides)


def _bonferroni(z: Floats, tests: int) -> Mask:
    from statsmodels.stats.multitest import multipletests

    is_tested = ~np.isnan(z)
    rejected = np.zeros(len(z), dtype=bool)
    p = np.ones(tests)
    p[: is_tested.sum()] = 2 * special.ndtr(-np.abs(z[is_tested]))
    # Sorting changes nothing in this correction.
    is_rejected = multipletests(p, LEVEL, "bonferroni", is_sorted=True)[0]
    rejected[is_tested] = is_rejected[: is_tested.sum()]
    return rejected


def _headline(saved: SavedModel) -> dict[str, float]:
    unseen = {
        f"unseen {name}": saved.validation[name]
        for name in ("r2", "auc", "concordance", "typical_miss")
        if name in saved.validation
    }
    return {**{name: saved.metrics[name] for name in ("rows", "terms", "r2")}, **unseen}
