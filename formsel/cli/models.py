"""The commands that take saved models: predict, diff and refit."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import formsel
from formsel.cli.flags import data_argument, flags_of, outputs_flag, strict_flag, with_terminal
from formsel.cli.selecting import given, present
from formsel.cli.terminal import Terminal
from formsel.options.analysis import Options, PredictOptions
from formsel.options.style import ReportOptions
from formsel.report.writers import REPORT_SUFFIXES
from formsel.support.outputs import checked_path, write_atomically

_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.,\s]*$))")  # a signed number is none
_model_argument = click.argument("model", type=click.Path())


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
@_model_argument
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


@click.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
@click.option(
    "-o",
    "--output",
    "outputs",
    type=click.Path(),
    multiple=True,
    help="A report of the changes, in any format of a report. Repeatable.",
)
@with_terminal
@flags_of(ReportOptions)
def diff(terminal: Terminal, old: str, new: str, outputs: Sequence[str], **options: Any) -> None:
    """Show how the outcome and its findings changed between two saved models."""
    targets = [checked_path(path, REPORT_SUFFIXES, map(Path, (old, new))) for path in outputs]
    changes = formsel.diff(old, new)
    terminal.show(changes)
    for target in targets:
        terminal.notice(f"Wrote {changes.report(target, **given(options))}")
    terminal.show_json(
        {
            "level": changes.level,
            "by_variable": changes.by_variable.reset_index().to_dict("records"),
            **{name: getattr(changes, name) for name in ("entered", "left", "moved")},
            "table": changes.table.to_dict("records"),
            "metrics": changes.metrics.to_dict(),
        }
    )


@click.command()
@_model_argument
@data_argument
@outputs_flag
@strict_flag
@with_terminal
@flags_of(Options)
def refit(
    terminal: Terminal, model: str, data: str, outputs: Sequence[str], strict: bool, **options: Any
) -> None:
    """Fit a saved MODEL's terms to new DATA, without selecting again."""
    present(
        terminal,
        lambda: formsel.refit(model, data, **given(options)),
        outputs,
        [model, data],
        strict,
    )
