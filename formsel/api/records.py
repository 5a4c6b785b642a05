"""What a selection did with its table, and what its search found."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from formsel.api.stages import Stages
from formsel.data.dependence import Dependence
from formsel.pipeline import tidy
from formsel.pipeline.audit import audit
from formsel.pipeline.shapes import shapes
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread


class Records(Stages):
    """The members of `Selection` that need no assessment."""

    @cached_property
    @one_blas_thread()
    def steps(self) -> pd.DataFrame:
        """The moves of a stepwise search or of the lasso's path, in order.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> list(fit.steps["action"])
        ['enter', 'enter']
        """
        return tidy.steps(self._selected)

    @cached_property
    def shapes(self) -> pd.DataFrame:
        """The shape of each entry of `kept`, its degrees of freedom, and where it jumps or turns.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> list(fit.shapes["shape"])
        ['line', 'curve', 'pair']
        """
        return shapes(self._run.model, self._run.term_df)

    @cached_property
    @one_blas_thread()
    def metrics(self) -> dict[str, Any]:
        """The measures of fit on the fitted rows, by name.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> fit.metrics["terms"]
        2
        """
        return tidy.metrics(self._selected)

    @cached_property
    def top(self) -> pd.DataFrame:
        """The k best models of `all_possible(top=k)`. It is empty after other methods.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.top.empty
        True
        """
        return tidy.top_models(self._run)

    @cached_property
    @one_blas_thread()
    def by_size(self) -> pd.DataFrame:
        """The best model of each size under `all_possible`. It is empty after other methods.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.by_size.empty
        True
        """
        return tidy.ranked_models(self._run, self._run.best_by_size)

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """For each column with missing values, how many rows had one and what was done.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> list(fit.gaps.columns)
        ['column', 'rows', 'action']
        """
        return pd.DataFrame(map(vars, self._run.study.gaps), columns=["column", "rows", "action"])

    @cached_property
    def dependence(self) -> dict[str, Any]:
        """The repeated units, the time order and the copied rows that were found.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.dependence["units"] is None
        True
        """
        return asdict(self._run.study.dependence or Dependence())

    @cached_property
    def audit(self) -> pd.DataFrame:
        """Each column's kind and missing values, and whether it was a candidate.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.audit.set_index("column").loc["Sale_Price", "status"]
        'response'
        """
        return audit(self._run.study)
