"""`compare`: every method on the same rows and folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from formsel.api.selection import Selection
from formsel.data.reading import read
from formsel.errors import DataError, FitError, FormulaError, listing
from formsel.formula.plan import parse
from formsel.methods import METHODS
from formsel.methods.all_in import AllIn
from formsel.methods.base import SubsetMethod
from formsel.methods.bidirectional import Bidirectional
from formsel.options.analysis import Options
from formsel.pipeline.encoded import EncodedData
from formsel.pipeline.preparation import prepare, require_candidates
from formsel.pipeline.preprocessor import Preprocessor
from formsel.pipeline.procedure import run, run_encoded
from formsel.support.cores import one_blas_thread
from formsel.support.layout import figure, grid, paragraph

_MEASURES = {
    "concordance": "unseen concordance",
    "auc": "unseen AUC",
    "brier": "Brier",
    "baseline_brier": "baseline",
    "r2": "unseen R²",
    "typical_miss": "typical miss",
    "baseline_typical_miss": "baseline",
}


class Comparison:
    """The result of `compare`.

    Attributes
    ----------
    fits : dict of Selection
        The result of each method that could run.
    methods, terms : pandas.DataFrame
        A row for each method, and a row for each candidate.
    agreed : list of str
        The terms that every method kept.

    Examples
    --------
    >>> import formsel
    >>> found = formsel.compare("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> found.agreed
    ['Gr_Liv_Area', 'Year_Built']
    """

    def __init__(
        self,
        fits: dict[str, Selection],
        methods: pd.DataFrame,
        terms: pd.DataFrame,
        notes: Sequence[str] = (),
    ) -> None:
        self._notes = notes
        self.fits = fits
        self.methods = methods
        """A row per method: its directive, size, scores and accuracy on unseen rows."""
        self.terms = terms
        """A row per candidate and a column per method; `votes` counts the selecting methods."""

    @property
    def agreed(self) -> list[str]:
        """The terms that every method kept."""
        return list(self.terms.index[self.terms[list(self.fits)].all(axis=1)])

    def __repr__(self) -> str:
        text = _as_text(self.methods, self.terms, self.agreed)
        return "\n".join([*map(paragraph, self._notes), text])


@one_blas_thread()
def compare(formula: str, data: Any, **options: Any) -> Comparison:
    """Runs every method on the same rows and folds.

    A directive's levels, score, `keep` and `max_terms` apply to each method that takes them.

    Parameters
    ----------
    formula : str
        The response, the candidates and any method, as in ``"y ~ . | backward(stay=0.05)"``.
    data : path, list of paths or data frame
        The table. It is never changed.
    **options
        The options of `select`.

    Returns
    -------
    Comparison
        Each method's model and its accuracy on unseen rows.

    Examples
    --------
    >>> import formsel
    >>> found = formsel.compare("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> list(found.fits)
    ['all_in', 'backward', 'forward', 'bidirectional', 'all_possible', 'lasso', 'auto']
    """
    settings = Options.of(options)
    plan = parse(formula)
    if not plan.has_directive:
        plan = replace(plan, method=Bidirectional.of())
    study = require_candidates(prepare(plan, read(data, settings), settings))
    encoded = EncodedData.of(study, Preprocessor.learn(study.by(AllIn())))
    is_absorbed = bool(encoded.preprocessor.spec.absorbed)
    study = encoded.study
    fits = {}
    rows = []
    for kind in METHODS:
        method = kind.like(study.method)
        row: dict[str, Any] = {"method": kind.name, "directive": str(method), "note": ""}
        try:
            own = study.by(method)
            # Methods that need the same columns reuse one encoding of the rows.
            is_shared = method.absorbs or (isinstance(method, SubsetMethod) and not is_absorbed)
            fit = Selection(run_encoded(replace(encoded, study=own)) if is_shared else run(own))
        except (DataError, FitError, FormulaError) as error:
            row["note"] = str(error)
            failure = error
        else:
            fits[kind.name] = fit
            row.update(
                {name: fit.metrics[name] for name in ("terms", "aic", "bic")},
                fitted_r2=fit.metrics["r2"],
            )
            row |= {name: fit.validation[name] for name in _MEASURES if name in fit.validation}
        rows.append(row)
    if not fits:
        raise failure
    every = [*study.entries, *(entry for fit in fits.values() for entry in fit.kept)]
    labels = pd.Index(list(dict.fromkeys(every)), name="term")
    terms = pd.DataFrame({method: labels.isin(fit.kept) for method, fit in fits.items()}, labels)
    terms["votes"] = terms[_selecting(terms)].sum(axis=1)
    methods = pd.DataFrame(rows).set_index("method")
    methods["note"] = methods.pop("note")
    terms = terms.sort_values("votes", ascending=False, kind="stable")
    return Comparison(fits, methods, terms, study.notes)


def _selecting(terms: pd.DataFrame) -> list[str]:
    return [kind.name for kind in METHODS if kind.selects and kind.name in terms]


def _as_text(methods: pd.DataFrame, terms: pd.DataFrame, agreed: list[str]) -> str:
    names = {"terms": "terms", "fitted_r2": "fitted R²", **_MEASURES}
    shown = [name for name in names if name in methods]
    rows = [
        (row["directive"], *("" if pd.isna(row[name]) else figure(row[name]) for name in shown))
        for row in methods.to_dict("records")
    ]
    lines = grid(("method", *(names[x] for x in shown)), rows, right=range(1, len(shown) + 1))
    lines += [paragraph(f"Not run: {note}") for note in methods["note"] if note]
    selecting = _selecting(terms)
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
