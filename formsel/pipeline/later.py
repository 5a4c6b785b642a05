"""The rows of the table that `validate_on=` names."""

from dataclasses import replace
from functools import partial

from formsel.data.dataset import Dataset
from formsel.data.missing import complete_cases
from formsel.data.table import Table
from formsel.errors import DataError
from formsel.pipeline.model import Model
from formsel.pipeline.prediction import as_fitted, typed_inputs
from formsel.pipeline.rows import Rows
from formsel.pipeline.run import Run


def later_rows(fitted: Run, source: Dataset) -> Table:
    """Gives another table's cleaned rows that have a response. Of a long one, it draws some."""
    study, model = fitted.study, fitted.model
    needs = fitted.encoded.preprocessor.needs
    whole = replace(
        model, kinds={name: study.rows.pilot[name].kind for name in needs} | dict(model.kinds)
    )
    columns = typed_inputs(whole, source)
    chunks = source.rows(columns).map(partial(_answered, whole, needs))
    drawn = (
        Rows(chunks, max(len(source), 1), study.options.seed).drawn if chunks.gather(len) else None
    )
    if drawn is None or len(drawn) < 2:
        raise DataError("The table of validate_on= has too few complete rows. Check its response.")
    return drawn


def _answered(model: Model, needs: list[str], table: Table) -> Table:
    table = complete_cases(as_fitted(model, table), needs)
    return complete_cases(model.cleaning.apply(table), table.columns)
