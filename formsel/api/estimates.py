"""The estimates of a selection, and its reasons for leaving terms out."""

import pandas as pd

from formsel.api.stages import Stages
from formsel.pipeline import tidy
from formsel.pipeline.level_coefficients import with_levels
from formsel.report.tidy_tables import dropped_table, effects_table
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread


class Estimates(Stages):
    """The members of `Selection` that say what each variable does."""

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

    def _shareable_coefficients(self) -> pd.DataFrame:
        intervals = self._evidence.coefficient_intervals
        return tidy.coefficients(self._run.shareable, intervals).reset_index()
