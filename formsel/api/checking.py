"""`check`: the audit of a table, without a model."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from formsel.data.column import Kind
from formsel.data.reading import read
from formsel.data.table import Names
from formsel.errors import DataError, counted
from formsel.formula.plan import parse
from formsel.formula.syntax import quote
from formsel.options.analysis import Options
from formsel.pipeline.audit import audit
from formsel.pipeline.preparation import prepare
from formsel.pipeline.row_filter import filtered
from formsel.pipeline.study import Study
from formsel.support.layout import grid, paragraph


class Audit:
    """The result of `check`.

    Attributes
    ----------
    columns : pandas.DataFrame
        A row for each column of the table.
    faults : dict
        Why each column that would stop a selection cannot be read.
    rows : int
        How many rows a selection would use.

    Examples
    --------
    >>> import formsel
    >>> audit = formsel.check("examples/homes.csv", "Sale_Price")
    >>> "candidate" in set(audit.columns["status"])
    True
    """

    def __init__(self, study: Study, faults: Mapping[str, str]) -> None:
        self.columns = audit(study)
        """A row per column: `column`, `kind`, `distinct`, `gaps`, `status`, `note`."""
        self.faults = faults
        self.columns.loc[self.columns["column"].isin(list(faults)), "status"] = "unreadable"
        self.labels = study.source.labels
        """Descriptions of columns, where the file stores them."""
        self.rows = len(study.rows)
        self.formula = study.plan.text
        """It has every readable column as a candidate."""
        self._text = _as_text(study, self.columns)

    def __repr__(self) -> str:
        return "\n".join([self._text, *map(paragraph, self.faults.values())])


def check(data: Any, target: str, **options: Any) -> Audit:
    """Shows what `target ~ .` would make of each column, without fitting a model.

    Parameters
    ----------
    data : path, list of paths or data frame
        The table. It is never changed.
    target : str
        The column to predict.
    **options
        The options of `select`.

    Returns
    -------
    Audit
        The kind and the status of each column.

    Examples
    --------
    >>> import formsel
    >>> audit = formsel.check("examples/homes.csv", "Sale_Price")
    >>> audit.faults
    {}
    """
    settings = Options.of(options)
    source, settings = filtered(read(data, settings), settings)
    names = Names(source.names)
    name = names.require(str(target), "target")
    faults = {}
    codes = set(map(names.find, settings.categorical))
    source.infer_schema(source.names)
    for other in source.names:
        try:
            source.column(other, Kind.CATEGORICAL if other in codes else None)
        except DataError as error:
            faults[other] = str(error)
    right = " - ".join([".", *map(quote, faults)])
    return Audit(prepare(parse(f"{quote(name)} ~ {right}"), source, settings), faults)


def _as_text(study: Study, table: pd.DataFrame) -> str:
    rows = [
        (
            row["column"],
            row["status"],
            *("" if pd.isna(row[key]) else str(row[key]) for key in ("kind", "distinct", "gaps")),
            row["note"],
        )
        for row in table.to_dict("records")
    ]
    header = ("column", "status", "kind", "distinct", "gaps", "note")
    sizes = f"{counted(len(study.source), 'row')}, of which {len(study.rows):,} can be used."
    candidates = f"{counted(len(study.variables), 'candidate')}, {len(study.held_out):,} held out."
    lines = grid(header, rows, right=(3, 4), most=len(rows))
    return "\n".join([f"{sizes} {candidates}", *map(paragraph, study.notes), "", *lines])
