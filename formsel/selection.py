"""`select` and its result."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from formsel.assessment.evidence import Evidence
from formsel.assessment.tables import candidates_table, stability_table, ties_table
from formsel.caching import cached_property
from formsel.cores import one_blas_thread
from formsel.errors import DataError
from formsel.explanation.account import Account
from formsel.explanation.summary import headline
from formsel.explanation.verdicts import Check, checks
from formsel.formula.plan import Plan, parse
from formsel.options import Options
from formsel.outputs import REPORT_SUFFIXES, checked_path, write_atomically
from formsel.paths import PathLike
from formsel.printout import row_lines, selection_text
from formsel.procedure import handoff, tidy
from formsel.procedure.audit import audit
from formsel.procedure.responses import given_parameters
from formsel.procedure.run import Run, run
from formsel.procedure.study import prepare, require_candidates
from formsel.saved import Predictor, SavedModel, load, record_of
from formsel.tables.column import label_of
from formsel.tables.gaps import LateGaps
from formsel.tables.reading import read
from formsel.tables.stream import Data
from formsel.tables.table import Names

# A missing package stops the run before any file changes; missing Pango spares the others.
_WRITING_ORDER = {".xlsx": -1, ".pdf": 1}
_SAVED_OPTIONS = (
    "missing",
    "screen",
    "categorical",
    "min_level",
    "folds",
    "seed",
    "row",
    "rows",
    "locale",
)


@one_blas_thread()
def select(
    formula: str,
    data: Any,
    *,
    family: str = "auto",
    event: Any = None,
    weights: Any = None,
    missing: str = "auto",
    screen: bool = True,
    seed: int = 0,
    **options: Any,
) -> "Selection":
    """Choose the terms of `formula` that predict its response.

    `data` is a path or a data frame, and is never changed. docs/api.md lists every option.
    """
    plan = parse(formula)
    options.update(
        family=family, event=event, weights=weights, missing=missing, screen=screen, seed=seed
    )
    settings = Options.of(options)
    return select_from(plan, read(data, settings), settings)


@one_blas_thread()
def select_from(plan: Plan, source: Data, options: Options) -> "Selection":
    return Selection(_run_from(plan, source, options))


def _run_from(plan: Plan, source: Data, options: Options) -> Run:
    try:
        return run(require_candidates(prepare(plan, source, options, source.is_local)))
    except LateGaps:
        return run(require_candidates(prepare(plan, source, options)))


def refit(model: "PathLike | SavedModel | Selection", data: Any, **options: Any) -> "Selection":
    """Fits a model's terms to new data with its options, which those given here override."""
    saved = as_saved(model)
    settings = Options.of(
        {**saved.options, "functions": saved.model.encoding.evaluator.functions, **options}
    )
    source = read(data, settings)
    present = Names(source.names).find
    settings = replace(
        settings,
        categorical=tuple(filter(present, settings.categorical)),
        columns={name: style for name, style in settings.columns.items() if present(name)},
    )
    return select_from(parse(f"{saved.formula} | all_in()"), source, settings)


def as_saved(model: "PathLike | SavedModel | Selection") -> SavedModel:
    if isinstance(model, Selection):
        return model.without_rows()
    return model if isinstance(model, SavedModel) else load(model)


class Selection(Predictor):
    """The chosen model and the account of it. Each table is computed on first use."""

    def __init__(self, completed: Run) -> None:
        super().__init__(completed.model)
        vars(self)["_run"] = completed
        self._inputs = completed.study.plan, completed.study.source, completed.study.options

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the model, the inputs and the tables that are already computed."""
        working = ("_run", "_evidence", "_account")
        return {name: value for name, value in vars(self).items() if name not in working}

    @cached_property
    @one_blas_thread()
    def _run(self) -> Run:
        """A copy in another process repeats the selection if it needs more than it was sent."""
        again = _run_from(*self._inputs)
        found, sent = again.model.estimates.values, self.model.estimates.values
        if again.model.formula != self.formula or not np.allclose(found, sent, rtol=1e-6):
            raise DataError("The table has changed since this model was selected. Select again.")
        return again

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._run)

    @cached_property
    def _account(self) -> Account:
        return Account(self._evidence, self._run.study.options)

    @cached_property
    def steps(self) -> pd.DataFrame:
        return tidy.steps(self._run)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return tidy.metrics(self._run)

    @cached_property
    def top(self) -> pd.DataFrame:
        """After `all_possible(top=k)`, the k best models. Empty after other methods."""
        ranking = self._run.search.ranking
        return tidy.ranked_models(self._run, [] if ranking is None else [ranking])

    @cached_property
    @one_blas_thread()
    def by_size(self) -> pd.DataFrame:
        """After `all_possible`, the best model with each number of terms."""
        return tidy.ranked_models(self._run, self._run.best_by_size)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """For each column with gaps, how many rows had one and what was done."""
        return pd.DataFrame(map(vars, self._run.study.gaps), columns=["column", "rows", "action"])

    @cached_property
    def audit(self) -> pd.DataFrame:
        """Each column of the table: its kind, its gaps, and whether it was a candidate."""
        return audit(self._run.study)

    @cached_property
    @one_blas_thread()
    def coefficients(self) -> pd.DataFrame:
        return tidy.coefficients(self.model, self._evidence.coefficient_ranges)

    @cached_property
    @one_blas_thread()
    def effects(self) -> pd.DataFrame:
        return self._account.effects_table()

    @cached_property
    @one_blas_thread()
    def dropped(self) -> pd.DataFrame:
        return self._account.dropped_table()

    @cached_property
    @one_blas_thread()
    def validation(self) -> dict[str, Any]:
        """Accuracy on unseen rows and the baseline's. Empty if the rows are too few to split."""
        return self._evidence.accuracy

    @cached_property
    @one_blas_thread()
    def stability(self) -> pd.DataFrame:
        """How often each term is chosen again in resamples, and what stands in when it is not."""
        return stability_table(self._evidence)

    @cached_property
    @one_blas_thread()
    def near_ties(self) -> pd.DataFrame:
        """Models one move or swap away that score about as well."""
        return ties_table(self._evidence)

    @cached_property
    @one_blas_thread()
    def chance(self) -> dict[str, float]:
        """What the same search finds when the response is shuffled."""
        found = self._evidence.chance
        return {} if found is None else asdict(found)

    @cached_property
    @one_blas_thread()
    def checks(self) -> pd.DataFrame:
        return pd.DataFrame(self._account.checks)

    @property
    def verdict(self) -> str:
        """The worst status among the checks: 'pass', 'caution' or 'stop'."""
        return str(self.checks["status"].iloc[0])

    @property
    @one_blas_thread()
    def accuracy_check(self) -> Check:
        """The one check that can say stop, without the cost of the others."""
        return checks(self._evidence, self._account.words, ["unseen accuracy"])[0]

    @property
    @one_blas_thread()
    def headline(self) -> str:
        """The report's title: the main finding, or why the model must not be used."""
        return headline(self._account)

    def to_statsmodels(self) -> Any:
        """The same model, on the same rows, as a fitted statsmodels result."""
        return handoff.to_statsmodels(self._run)

    @one_blas_thread()
    def report(self, path: PathLike, **options: Any) -> Path:
        """Writes the report (.pdf, .html), its summary (.md) or its tables (.xlsx).

        docs/reports.md lists the options.
        """
        from formsel.reporting.formats import render

        account = self._account
        if options:
            account = Account(self._evidence, account.style.overridden(options))
        target = checked_path(
            path, REPORT_SUFFIXES, [*self._run.study.source.files, *account.style.files]
        )
        write_atomically(target, render(account, target.suffix.lower()))
        return target

    def save(self, path: PathLike) -> Path:
        """Writes JSON that `formsel.load` opens."""
        target = checked_path(path, [".json"], self._run.study.source.files)
        return self.without_rows().save(target)

    def write(self, paths: Iterable[Path]) -> Iterator[Path]:
        """Reports and saved models alike, giving each path once it is written."""
        for path in sorted(paths, key=lambda each: _WRITING_ORDER.get(each.suffix.lower(), 0)):
            yield self.save(path) if path.suffix.lower() == ".json" else self.report(path)

    @one_blas_thread()
    def without_rows(self) -> SavedModel:
        """What `save` and then `load` would give."""
        study, model = self._run.study, self._run.shareable
        options = {name: getattr(study.options, name) for name in _SAVED_OPTIONS} | study.roles
        options |= given_parameters(study.options)
        columns = {
            name: {
                key: label_of(value) if key == "reference" else value
                for key, value in vars(style).items()
                if value is not None
            }
            for name, style in study.options.columns.items()
        }
        options.update(
            family=model.family.name, link=model.family.link, event=self.event, columns=columns
        )
        members = {
            "formula": self.formula,
            "formula_as_typed": study.plan.text,
            "event": self.event,
            "kept": self.kept,
            "verdict": self.verdict,
            **{
                name: getattr(self, name)
                for name in ("metrics", "validation", "checks", "steps", "effects", "dropped")
            },
            "coefficients": tidy.coefficients(
                model, self._evidence.coefficient_ranges
            ).reset_index(),
            "candidates": candidates_table(self._evidence),
            "options": options,
        }
        return SavedModel(record_of(model, members), study.options.functions)

    @one_blas_thread()
    def __repr__(self) -> str:
        return selection_text(self._run)

    def _repr_html_(self) -> str:
        from formsel.reporting.formats import notebook

        return notebook(self._account, self.coefficients, list(row_lines(self._run)))
