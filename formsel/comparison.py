"""`compare`: all five methods on the same rows and folds."""

from dataclasses import replace
from typing import Any

import pandas as pd

from formsel.cores import one_blas_thread
from formsel.errors import FitError, FormulaError, listing
from formsel.formula.directive import METHODS
from formsel.formula.plan import parse
from formsel.layout import figure, grid, paragraph
from formsel.options import Options
from formsel.procedure.coded import Coded
from formsel.procedure.run import run_coded
from formsel.procedure.study import prepare, require_candidates
from formsel.search.space import Space
from formsel.selection import Selection
from formsel.tables.reading import read


class Comparison:
    def __init__(self, fits: dict[str, Selection], methods: pd.DataFrame, terms: pd.DataFrame):
        self.fits = fits
        """The selection of each method that could run."""
        self.methods = methods
        """A row per method: its directive, size, scores and accuracy on unseen rows."""
        self.terms = terms
        """A row per candidate and a column per method; `votes` counts the selecting methods."""

    @property
    def agreed(self) -> list[str]:
        """The terms that every method kept."""
        return list(self.terms.index[self.terms[list(self.fits)].all(axis=1)])

    def __repr__(self) -> str:
        return _as_text(self.methods, self.terms, self.agreed)


@one_blas_thread()
def compare(formula: str, data: Any, **options: Any) -> Comparison:
    """A directive's levels, score, `keep` and `max_terms` apply to each method that takes them."""
    settings = Options.of(options)
    plan = parse(formula)
    if plan.directive.is_default:
        plan = replace(plan, directive=plan.directive.for_method("bidirectional"))
    study = require_candidates(prepare(plan, read(data, settings), settings))
    coded, fits, rows = Coded.of(study), {}, []
    for method in METHODS:
        directive = study.plan.directive.for_method(method)
        space = (
            Space(study.space.margins, study.space.forced, len(study.space))
            if method == "all_in"
            else study.space
        )
        row: dict[str, Any] = {"method": method, "directive": str(directive), "note": ""}
        try:
            own = replace(study, plan=replace(plan, directive=directive), space=space)
            fit = Selection(run_coded(replace(coded, study=own)))
        except (FitError, FormulaError) as error:
            if method == "forward":  # what stops this one stops them all
                raise
            row["note"] = str(error)
        else:
            fits[method] = fit
            row.update(
                {name: fit.metrics[name] for name in ("terms", "aic", "bic")},
                fitted_r2=fit.metrics["r2"],
            )
            shown = (
                "auc",
                "brier",
                "baseline_brier",
                "r2",
                "typical_miss",
                "baseline_typical_miss",
            )
            row.update({name: fit.validation[name] for name in shown if name in fit.validation})
        rows.append(row)
    labels = pd.Index([term.label for term in study.terms], name="term")
    terms = pd.DataFrame({method: labels.isin(fit.kept) for method, fit in fits.items()}, labels)
    terms["votes"] = terms.drop(columns="all_in", errors="ignore").sum(axis=1)
    methods = pd.DataFrame(rows).set_index("method")
    methods["note"] = methods.pop("note")
    return Comparison(fits, methods, terms.sort_values("votes", ascending=False, kind="stable"))


def _as_text(methods: pd.DataFrame, terms: pd.DataFrame, agreed: list[str]) -> str:
    names = {"terms": "terms", "fitted_r2": "fitted R²", "r2": "unseen R²", "auc": "unseen AUC"}
    names.update(
        typical_miss="typical miss",
        baseline_typical_miss="baseline",
        brier="Brier",
        baseline_brier="baseline",
    )
    shown = [name for name in names if name in methods]
    rows = [
        (row["directive"], *("" if pd.isna(row[name]) else figure(row[name]) for name in shown))
        for row in methods.to_dict("records")
    ]
    lines = grid(("method", *map(names.__getitem__, shown)), rows, right=range(1, 9))
    lines += [paragraph(f"Not run: {note}") for note in methods["note"] if note]
    selecting = [name for name in terms.columns if name not in ("all_in", "votes")]
    chosen = terms[terms["votes"] > 0]
    marks = [
        (str(term), *("kept" if kept else "-" for kept in row[selecting]))
        for term, row in chosen.iterrows()
    ]
    lines += ["", *grid(("term", *selecting), marks, right=(), most=100), ""]
    lines.append(paragraph(f"Every method kept: {', '.join(agreed) or 'nothing'}"))
    if never := list(terms.index[terms["votes"] == 0]):
        lines.append(paragraph(f"No selecting method kept: {listing(never, 30)}"))
    return "\n".join(lines)
