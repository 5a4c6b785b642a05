"""What `lasso()` adds to a selection."""

import pandas as pd

from formsel.api.stages import Stages
from formsel.pipeline.penalties import path_table, penalised_estimates, tuning_table
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread


class Penalties(Stages):
    """The members of `Selection` that describe a penalised search."""

    @cached_property
    @one_blas_thread()
    def path(self) -> pd.DataFrame:
        """The lasso's fit at each penalty, down to the chosen one. It is empty after other methods.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | lasso(penalty=5000)"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> fit.path["terms"].unique().tolist()
        [0, 1, 2]
        """
        return path_table(self._selected)

    @cached_property
    @one_blas_thread()
    def penalised(self) -> pd.DataFrame:
        """The shrunken estimates at each penalty of `path`, in the columns' own units.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | lasso(penalty=5000)"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> slope = fit.penalised.loc[5000, "Year_Built"]
        >>> bool(0 < slope < fit.coefficients.loc["Year_Built", "estimate"])
        True
        """
        return penalised_estimates(self._selected)

    @cached_property
    def tuning(self) -> pd.DataFrame:
        """The cross-validated error of each penalty tried. It is empty if none was chosen that way.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | lasso()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> fit.tuning.query("chosen")["terms"].item()
        2.0
        """
        return tuning_table(self._selected)
