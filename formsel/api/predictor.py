"""What a fresh selection and a loaded one have in common."""

from typing import Any, overload

import pandas as pd

from formsel.data.dataset import Dataset
from formsel.data.reading import read
from formsel.options.analysis import PredictOptions
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import predict
from formsel.support.cores import one_blas_thread


class Predictor:
    """A model that predicts new rows."""

    def __init__(self, model: Model) -> None:
        self.model = model
        """The internal form, which may change between releases."""

    @property
    def kept(self) -> list[str]:
        """The labels of the terms in the model.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.kept
        ['Gr_Liv_Area', 'Year_Built', 'Gr_Liv_Area:Year_Built']
        """
        return self.model.entries

    @property
    def formula(self) -> str:
        """Text that gives the same model when it is run with `all_in()`.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
        >>> fit = formsel.select(formula, "examples/homes.csv")
        >>> fit.formula
        'Sale_Price ~ Gr_Liv_Area + Year_Built'
        """
        return self.model.formula

    @property
    def event(self) -> str | None:
        """The class whose probability is modelled, if the response is yes/no.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> fit.event is None
        True
        """
        return self.model.event

    @overload
    def predict(self, new: Any, interval: None = None, **options: Any) -> "pd.Series[float]": ...

    @overload
    def predict(self, new: Any, interval: str, **options: Any) -> pd.DataFrame: ...

    def predict(
        self, new: Any, interval: str | None = None, **options: Any
    ) -> "pd.Series[float] | pd.DataFrame":
        """Predicts each row of a table, in the response's own units.

        Parameters
        ----------
        new : path or data frame
            The rows to predict.
        interval : {"confidence", "prediction"}, optional
            Adds an interval for the mean, or for a single outcome.
        **options
            `level`, `scale`, `unseen`, and the options for reading a file.

        Returns
        -------
        pandas.Series or pandas.DataFrame
            A value for each row or, with an interval, its `estimate`, `low` and `high`.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> list(fit.predict({"Gr_Liv_Area": 1500, "Year_Built": 1990}, "prediction").columns)
        ['estimate', 'low', 'high']
        """
        settings = PredictOptions.of({**options, "interval": interval})
        return self.predict_from(read(new, settings), settings)

    @one_blas_thread()
    def predict_from(
        self, source: Dataset, options: PredictOptions
    ) -> "pd.Series[float] | pd.DataFrame":
        return predict(self.model, source, options)
