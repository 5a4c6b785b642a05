"""The command that predicts new rows."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import formsel
from formsel.cli.flags import data_argument, flags_of, with_terminal
from formsel.cli.terminal import Terminal
from formsel.options.analysis import PredictOptions
from formsel.support.outputs import checked_path, write_atomically

_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.,\s]*$))")  # a signed number is none


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. IDs read as floats lose the .0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    is_formula = isinstance(cell, str) and _FORMULA.match(cell)
    return f"'{cell}" if is_formula else cell


def _cells_as_text(name: str, source: Any) -> list[Any]:
    cells = source.cells(name)
    texts = [*map(_as_text, cells.distinct), ""]
    return [texts[code] for code in cells.codes.tolist()]


@click.command()
@click.argument("model", type=click.Path())
@data_argument
@click.option("-o", "--output", type=click.Path(), help="A .csv file. By default, standard output.")
@click.option(
    "--include",
    multiple=True,
    metavar="COLUMN",
    help="Copy a column, such as an ID, beside the predictions. Repeatable.",
)
@with_terminal
@flags_of(PredictOptions)
def predict(
    terminal: Terminal,
    model: str,
    data: str,
    output: str | None,
    include: Sequence[str],
    **options: Any,
) -> None:
    """Predict each row of DATA with a saved MODEL, as CSV in the same order."""
    import numpy as np

    from formsel.data.reading import read
    from formsel.data.table import Names

    saved = formsel.load(model)
    settings = PredictOptions.of(options)
    source = read(data, settings, as_text=include)
    target = output and checked_path(output, [".csv"], [Path(model), *source.files])
    found: Any = saved.predict_from(source, settings)
    table = found.to_frame("estimate") if found.ndim == 1 else found
    table = table.rename(columns={"estimate": "prediction"})
    for position, wanted in enumerate(include):
        name = Names(source.names).require(wanted, "--include")
        cells = source.chunks.only([name]).gather(partial(_cells_as_text, name))
        table.insert(position, _as_text(name), np.array(cells, object), allow_duplicates=True)
    if saved.event is not None:
        terminal.notice(f"Predictions are for the event {saved.event!r}.")
    if gaps := int(table["prediction"].isna().sum()):
        terminal.notice(
            f"Some rows have no prediction ({gaps:,}), for a gap that the model does not fill or "
            "a combination that it never saw."
        )
    text = table.to_csv(index=False, lineterminator="\n", na_rep="NA")
    if target:
        write_atomically(target, text.encode())
        terminal.notice(f"Wrote {target}")
    elif not terminal.as_json:
        click.echo(text, nl=False)
    terminal.show_json(table)
