"""What a fresh selection and a loaded one have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

import pandas as pd

from formsel.api.lists.building import PredictionList, listed, read_for_list
from formsel.api.lists.files import SUFFIXES, require_room, write_list
from formsel.api.lists.wording import Wording
from formsel.data.dataset import Dataset
from formsel.data.reading import read
from formsel.errors import OptionError
from formsel.options.analysis import ListOptions, PredictOptions
from formsel.options.style import ReportOptions
from formsel.pipeline.explanation import explain
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import predict
from formsel.support.cores import one_blas_thread
from formsel.support.outputs import Input, checked_path
from formsel.support.paths import PathLike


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
        """The class that the figures are about. It is None for an amount.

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
            A value for each row or, with an interval, its `estimate`, `low` and `high`. Without
            an interval, a rating or a choice gives a column for each class.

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

    @one_blas_thread()
    def explain(self, new: Any, **options: Any) -> pd.DataFrame:
        """Splits each row's prediction into a baseline and a part for each entry of `kept`.

        A part says how far the entry moves the row from the average fitted row, on the model's own
        scale. The columns add up to `predict(new, scale="linear")`.

        Parameters
        ----------
        new : path or data frame
            The rows to explain.
        **options
            `unseen`, and the options for reading a file.

        Returns
        -------
        pandas.DataFrame
            `baseline`, which includes any offset, and a column for each entry. If an entry has that
            name, the baseline is `(baseline)`. A row without a prediction is NaN throughout.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> list(fit.explain({"Gr_Liv_Area": 1500, "Year_Built": 1990}).columns)
        ['baseline', 'Gr_Liv_Area', 'Year_Built', 'Gr_Liv_Area:Year_Built']
        """
        settings = PredictOptions.of({"scale": "linear", **options})
        if settings.interval or settings.scale != "linear":
            raise OptionError(
                "The parts add up only on the linear scale, and have no intervals. For those, or "
                "for the response's own units, use predict()."
            )
        return explain(self.model, read(new, settings), settings)

    def rank(
        self,
        new: Any,
        reasons: int = 3,
        value: str | None = None,
        include: str | Sequence[str] = (),
        output: PathLike | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Lists the rows from the highest prediction down, with the reasons for each.

        Parameters
        ----------
        new : path or data frame
            The rows to rank.
        reasons : int, default 3
            How many of the values that push a prediction up most to name.
        value : str, optional
            A column, such as yearly spend. Rows are then ranked by it times the prediction.
        include : str or list of str, optional
            Columns to copy. By default the list has each row's name, and any evident ID.
        output : path, optional
            A .csv or .xlsx file to write the list to as well.
        **options
            The options of `predict`.

        Returns
        -------
        pandas.DataFrame
            `rank`, the copied columns, `prediction`, any `value_at_risk`, and `reason_1` onwards.
            The rows keep their index. Those without a figure come last, and have no rank.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Sale_Price ~ Gr_Liv_Area + Year_Built", "examples/homes.csv")
        >>> list(fit.rank("examples/homes.csv", reasons=2).columns)
        ['rank', 'row', 'prediction', 'reason_1', 'reason_2']
        """
        settings = ListOptions.of(
            {**options, "reasons": reasons, "value": value, "include": include}
        )
        return self.list_from(new, settings, True, output).table

    @one_blas_thread()
    def list_from(
        self,
        new: Any,
        options: ListOptions,
        is_ranked: bool,
        output: PathLike | None,
        inputs: Sequence[Input] = (),
    ) -> PredictionList:
        """`inputs` are further files that the output must not replace."""
        source = read_for_list(new, options, is_ranked)
        target = None
        if output is not None:
            target = checked_path(output, SUFFIXES, [*inputs, *source.files])
            require_room(target, len(source))
        wording = Wording(self.model, *self._style())
        found = listed(self.predict_from, wording, source, options, is_ranked)
        if target is not None:
            write_list(target, found)
        return found

    def _style(self) -> tuple[ReportOptions, Mapping[str, str]]:
        """Gives the report's options, and the labels that the fitted table stored."""
        return ReportOptions(), {}
