"""`select` and its result."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from formsel.api.printout import row_lines, selection_text
from formsel.api.reporting import Reporting
from formsel.api.saving import Saving
from formsel.api.stages import run_from
from formsel.data.dataset import Dataset
from formsel.data.reading import read
from formsel.errors import DependencyError, OptionError
from formsel.formula.plan import Plan, parse
from formsel.options.analysis import Options
from formsel.pipeline import handoff
from formsel.pipeline.aspects import side_options
from formsel.pipeline.model import Model
from formsel.report import grids
from formsel.report.writers import writer_for
from formsel.support.cores import one_blas_thread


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
        The distribution of the response. By default it is binomial for two values, Cox for
        `Surv()`, and ordinal or multinomial for more than two classes. For other numbers,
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
    return Selection(run_from(plan, source, options))


class Selection(Reporting, Saving):
    """The result of `select`: the chosen model, and how far it can be trusted.

    Each table is computed on first use. docs/api.md lists their columns.

    Examples
    --------
    >>> import formsel
    >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
    >>> list(fit.effects["variable"])
    ['Gr_Liv_Area', 'Year_Built']
    """

    def _about(self, other: Model) -> "Selection":
        """Gives the same selection, with figures about the other model's class or horizon.

        It stays as it is if the author chose its own, or if these rows cannot show the other.
        """
        plan, source, options = self._inputs
        wanted = side_options(other)
        wanted = {name: value for name, value in wanted.items() if getattr(options, name) is None}
        is_alike = type(other.family) is type(self.model.family)
        if is_alike and not wanted.items() <= side_options(self.model).items():
            with suppress(OptionError):
                return select_from(plan, source, replace(options, **wanted))
        return self

    def to_statsmodels(self) -> Any:
        """Hands the model to statsmodels.

        Returns
        -------
        statsmodels results
            A result with the same estimates, on the same rows. It is of OLS, WLS, GLM, PHReg,
            OrderedModel or MNLogit, as the family requires.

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
    def prepare_for(self, paths: Sequence[Path]) -> None:
        """Does the slow work for these files at once, so that no core idles during the checks."""
        writers = [writer_for(path) for path in paths if path.suffix.lower() != ".json"]

        def load_libraries() -> None:
            with suppress(DependencyError):  # `write` raises it, once the other files are written
                for writer in writers:
                    writer.require()

        if writers:
            self._analysis.work_ahead(load_libraries)

    def write(self, paths: Sequence[Path]) -> Iterator[Path]:
        """Writes reports and saved models alike, and gives each path once it is written."""
        reports = {path: writer_for(path) for path in paths if path.suffix.lower() != ".json"}
        for path in sorted(paths, key=lambda each: reports[each].order if each in reports else 0):
            yield self.report(path) if path in reports else self.save(path)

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
