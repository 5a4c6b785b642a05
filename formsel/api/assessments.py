"""How far a selection can be trusted."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from formsel.api.stages import Stages
from formsel.inference.checks import verdicts
from formsel.inference.tables import stability_table, ties_table
from formsel.report.checks import checks
from formsel.report.document import Check
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread


class Assessments(Stages):
    """The members of `Selection` that rerun it or check it."""

    @cached_property
    @one_blas_thread()
    def validation(self) -> dict[str, Any]:
        """The cross-validated accuracy of the whole procedure. It is empty if rows are too few.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.validation["rmse"] < fit.validation["baseline_rmse"]
        True
        """
        return self._evidence.accuracy

    @cached_property
    @one_blas_thread()
    def stability(self) -> pd.DataFrame:
        """How often each term is chosen again on resampled rows, and what replaces it.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> fit.stability["stability"].tolist()
        [1.0, 1.0]
        """
        return stability_table(self._evidence)

    @cached_property
    @one_blas_thread()
    def near_ties(self) -> pd.DataFrame:
        """The models one move or swap away that score about as well.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> len(fit.near_ties)
        0
        """
        return ties_table(self._evidence)

    @cached_property
    @one_blas_thread()
    def chance(self) -> dict[str, float]:
        """The permutation test: what the same search finds when the response is shuffled.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.chance["p_value"] <= 0.05
        True
        """
        found = self._evidence.chance
        return {} if found is None else asdict(found)

    @cached_property
    @one_blas_thread()
    def checks(self) -> pd.DataFrame:
        """The status, message and advice of every check, the worst first.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> list(fit.checks.columns)
        ['check', 'status', 'message', 'action']
        """
        return pd.DataFrame(checks(self._analysis.verdicts, self._words))

    @property
    def verdict(self) -> str:
        """The worst status among the checks: 'pass', 'caution' or 'stop'.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.verdict == "stop"
        False
        """
        return str(self.checks["status"].iloc[0])

    @property
    @one_blas_thread()
    def accuracy_check(self) -> Check:
        """Gives the check of accuracy or any that says stop, without the cost of the others."""
        found = checks(verdicts(self._evidence, ["enough_rows", "unseen_accuracy"]), self._words)
        return next(x for x in found if x.status == "stop" or x.check == "unseen accuracy")
