"""`select` and its result."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from formsel import progress
from formsel.api.assessments import Assessments
from formsel.api.penalties import Penalties
from formsel.api.predictor import Predictor
from formsel.api.printout import row_lines, selection_text
from formsel.api.questions import Questions, focus_table, segments_table
from formsel.api.records import Records
from formsel.api.saved import SavedModel, record_of
from formsel.api.saved_options import saved_options
from formsel.api.snapshot import snapshot
from formsel.data.dataset import Dataset
from formsel.data.reading import read
from formsel.errors import DataError, OptionError
from formsel.formula.plan import Plan, parse
from formsel.inference.analysis import Analysis
from formsel.inference.evidence import Evidence
from formsel.inference.noise import spread_of
from formsel.inference.tables import candidates_table
from formsel.inference.what_if import what_if
from formsel.options.analysis import Options, PredictOptions
from formsel.pipeline import handoff, tidy
from formsel.pipeline.aspects import side_options
from formsel.pipeline.level_coefficients import with_levels
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import predict
from formsel.pipeline.preparation import prepare, require_candidates
from formsel.pipeline.procedure import allowing_for_dependence, run
from formsel.pipeline.run import Run
from formsel.pipeline.spread import Spread
from formsel.report import grids
from formsel.report.checks import checks
from formsel.report.composing import compose
from formsel.report.findings import findings
from formsel.report.headline import headline
from formsel.report.tidy_tables import dropped_table, effects_table
from formsel.report.vocabulary import Vocabulary
from formsel.report.what_if import what_if_section
from formsel.report.writers import REPORT_SUFFIXES, writer_for
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread
from formsel.support.outputs import checked_path, write_atomically
from formsel.support.paths import PathLike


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
    """Chooses the terms of a formula that predict its response.

    Parameters
    ----------
    formula : str
        The response, the candidates and any method, as in ``"y ~ . | backward(stay=0.05)"``.
    data : path, list of paths or data frame
        The table. It is never changed.
    family : str, default "auto"
        The distribution of the response. By default it is binomial for two values. For others,
        `auto()` picks one that suits counts, costs or shares, and any other method takes gaussian.
    event : optional
        The value of a yes/no response whose probability is modelled.
    weights : str or array-like, optional
        A column of precision weights, as in R.
    missing : {"auto", "drop", "fill", "error"}, default "auto"
        What to do with missing values. By default rows are dropped if that loses at most 5%.
    screen : bool, default True
        Whether to hold identifiers, constants and copies of the response out of ``.``.
    seed : int, default 0
        The seed of every random draw.
    **options
        Any other option of docs/api.md or docs/reports.md.

    Returns
    -------
    Selection
        The chosen model. Its assessments are computed when they are first used.

    Raises
    ------
    FormselError
        If the formula, the table or an option is wrong. The message names the fix.

    Examples
    --------
    >>> import formsel
    >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> fit.kept
    ['Gr_Liv_Area', 'Year_Built', 'Gr_Liv_Area:Year_Built']
    """
    plan = parse(formula)
    options.update(
        family=family, event=event, weights=weights, missing=missing, screen=screen, seed=seed
    )
    settings = Options.of(options)
    return select_from(plan, read(data, settings), settings)


@one_blas_thread()
def select_from(plan: Plan, source: Dataset, options: Options) -> "Selection":
    return Selection(_run_from(plan, source, options))


@progress.open_ended("Selecting", 8)
def _run_from(plan: Plan, source: Dataset, options: Options) -> Run:
    return run(require_candidates(prepare(plan, source, options)))


class Selection(Predictor, Records, Assessments, Questions, Penalties):
    """The result of `select`: the chosen model, and how far it can be trusted.

    Each table is computed on first use. docs/api.md lists their columns.

    Examples
    --------
    >>> import formsel
    >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> list(fit.effects["variable"])
    ['Gr_Liv_Area', 'Year_Built']
    """

    def __init__(self, completed: Run) -> None:
        super().__init__(completed.model)
        vars(self)["_selected"] = completed
        self._inputs = completed.study.plan, completed.study.source, completed.study.options

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the model, the inputs and the tables that are already computed."""
        working = ("_selected", "_run", "_evidence", "_analysis", "_words")
        return {name: value for name, value in vars(self).items() if name not in working}

    @cached_property
    @one_blas_thread()
    def _run(self) -> Run:
        return allowing_for_dependence(self._selected)

    @cached_property
    @one_blas_thread()
    def _selected(self) -> Run:
        """A copy in another process repeats the selection if it needs more than it was sent."""
        again = _run_from(*self._inputs)
        found, sent = again.model.estimates.values, self.model.estimates.values
        if again.model.formula != self.formula or not np.allclose(found, sent, rtol=1e-6):
            raise DataError("The table has changed since this model was selected. Select again.")
        return again

    def _about(self, other: Model) -> "Selection":
        """Gives the same selection, with figures about the other model's class or horizon.

        It stays as it is if the author chose its own, or if these rows cannot show the other.
        """
        (plan, source, options), wanted = self._inputs, side_options(other)
        wanted = {name: value for name, value in wanted.items() if getattr(options, name) is None}
        is_alike = type(other.family) is type(self.model.family)
        if is_alike and not wanted.items() <= side_options(self.model).items():
            with suppress(OptionError):
                return select_from(plan, source, replace(options, **wanted))
        return self

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._run)

    @cached_property
    def _analysis(self) -> Analysis:
        return Analysis(self._evidence)

    @cached_property
    def _words(self) -> Vocabulary:
        options = self._run.study.options
        return Vocabulary.of(self._analysis.overview, self._evidence.styles, options)

    @one_blas_thread()
    def predict_from(
        self, source: Dataset, options: PredictOptions
    ) -> "pd.Series[float] | pd.DataFrame":
        model = self._with_spread(self.model) if options.interval == "prediction" else self.model
        return predict(model, source, options)

    def _with_spread(self, model: Model) -> Model:
        return replace(model, spread=self._spread)

    @cached_property
    def _spread(self) -> Spread | None:
        return spread_of(self._run, self._evidence.influence.residuals)

    @cached_property
    @one_blas_thread()
    def coefficients(self) -> pd.DataFrame:
        """The estimates, with 95% confidence intervals that allow for the selection.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> bool(fit.coefficients.loc["Year_Built", "low"] > 0)
        True
        """
        table = tidy.coefficients(self.model, self._evidence.coefficient_intervals)
        return with_levels(self._run, table)

    @cached_property
    @one_blas_thread()
    def effects(self) -> pd.DataFrame:
        """Each kept variable's average predictive contrast, share and sentence.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.effects["unit"][0]
        'percent'
        """
        return effects_table(self._evidence.effects, self._analysis.overview, self._words)

    @cached_property
    @one_blas_thread()
    def dropped(self) -> pd.DataFrame:
        """The reason why each other term and column is not in the model.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> set(fit.dropped["reason"])
        {'excluded'}
        """
        return dropped_table(self._analysis.omissions, self._words)

    @property
    @one_blas_thread()
    def headline(self) -> str:
        """The report's title: the main finding, or why the model must not be used.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.headline.startswith("Sale price averages 181,000")
        True
        """
        results, words = self._analysis.brief, self._words
        found = findings(results.effects, results.overview, words)
        return headline(results, found, words, self._run.study.options.headline)

    def to_statsmodels(self) -> Any:
        """Hands the model to statsmodels.

        Returns
        -------
        statsmodels results
            An OLS, WLS or GLM result with the same estimates, on the same rows.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> list(fit.to_statsmodels().params.index)
        ['(Intercept)', 'Gr_Liv_Area', 'Year_Built']
        """
        return handoff.to_statsmodels(self._run)

    @one_blas_thread()
    @progress.open_ended("Writing the report", 20)
    def report(self, path: PathLike, **options: Any) -> Path:
        """Writes the report, its summary or its tables.

        Parameters
        ----------
        path : path
            Its ending chooses the format: .pdf, .html, .pptx, .docx, .md or .xlsx.
        **options
            The options of docs/reports.md, which override those given to `select`.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.report("homes.md", row="home").name
        'homes.md'
        """
        style, analysis = self._run.study.options.overridden(options), self._analysis
        target = checked_path(path, REPORT_SUFFIXES, [*self._run.study.source.files, *style.files])
        writer = writer_for(target)
        writer.require()
        if "columns" in options:
            analysis = Analysis(self._evidence.restyled(style.columns))
        words = Vocabulary.of(analysis.overview, analysis.evidence.styles, style)
        has_body = writer.needs == "body" and not style.summary
        document = compose(analysis.full if has_body else analysis.summary, words, style)
        if has_body and writer.runs_scripts and "what_if" in document.order:
            found = what_if(self._evidence, [each.variable.name for each in analysis.brief.effects])
            document = replace(document, what_if=what_if_section(found, words) if found else None)
        if writer.needs == "tables":
            document = replace(document, tables=self._tables(analysis, words))
        write_atomically(target, writer.write(document, style))
        return target

    def _tables(self, analysis: Analysis, words: Vocabulary) -> dict[str, pd.DataFrame]:
        figures = {"formula": self.formula, "as typed": self._run.study.plan.text, **self.metrics}
        figures |= {f"unseen {k}": v for k, v in self.validation.items() if k != "calibration"}
        tables = {
            "effects": effects_table(analysis.evidence.effects, analysis.overview, words),
            "shapes": self.shapes,
            "checks": pd.DataFrame(checks(analysis.verdicts, words)),
            "dropped": dropped_table(analysis.omissions, words),
            "coefficients": self._shareable_coefficients(),
            "steps": self.steps,
            "stability": self.stability,
            "near ties": self.near_ties,
            "metrics": pd.DataFrame(figures.items(), columns=["name", "value"]),
            "columns": self.audit,
        }
        answers = {
            "focus": focus_table(analysis.bridge),
            "segments": segments_table(analysis.segments, words),
            "gains": self.gains,
            "path": self.path,
            "tuning": self.tuning,
        }
        tables |= {name: table for name, table in answers.items() if len(table)}
        return tables | {"top": self.top, "by size": self.by_size} if len(self.top) else tables

    def _shareable_coefficients(self) -> pd.DataFrame:
        intervals = self._evidence.coefficient_intervals
        return tidy.coefficients(self._run.shareable, intervals).reset_index()

    def save(self, path: PathLike) -> Path:
        """Writes the model and its tables, without any rows, as JSON that `load` opens.

        Parameters
        ----------
        path : path
            A name that ends in .json.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.save("homes.json").name
        'homes.json'
        """
        target = checked_path(path, [".json"], self._run.study.source.files)
        return self.without_rows().save(target)

    def write(self, paths: Sequence[Path]) -> Iterator[Path]:
        """Reports and saved models alike, giving each path once it is written."""
        reports = {path: writer_for(path) for path in paths if path.suffix.lower() != ".json"}
        for path in sorted(paths, key=lambda each: reports[each].order if each in reports else 0):
            yield self.report(path) if path in reports else self.save(path)

    @one_blas_thread()
    def without_rows(self) -> SavedModel:
        """What `save` and then `load` would give."""
        study, model = self._run.study, self._with_spread(self._run.shareable)
        members = {
            "formula": self.formula,
            "formula_as_typed": study.plan.text,
            "event": self.event,
            "kept": self.kept,
            "verdict": self.verdict,
            "dependence": self.dependence,
            **{
                name: getattr(self, name)
                for name in ("metrics", "validation", "checks", "steps", "effects", "dropped")
            },
            "shapes": self.shapes,
            "coefficients": self._shareable_coefficients(),
            "candidates": candidates_table(self._evidence),
            "options": saved_options(study, model),
        }
        members |= snapshot(self._analysis, members["candidates"])
        return SavedModel(record_of(model, members), study.options.functions)

    @one_blas_thread()
    def __repr__(self) -> str:
        return selection_text(self._run)

    @one_blas_thread()
    def _repr_html_(self) -> str:
        from formsel.report.templating import render

        method, words = self._run.study.method, self._words
        kept = f"Kept {len(self.kept)} of {len(self._run.study.entries)} by {method}."
        steps = grids.steps_grid(self.steps, words.say(f"scores.{method.score_name}"), words)
        shown = [grids.coefficients_grid(self.coefficients, words), steps]
        lines = [*row_lines(self._run), kept]
        return render("notebook.html.j2", {"formula": self.formula, "lines": lines, "grids": shown})
