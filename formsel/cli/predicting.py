"""The command that predicts new rows."""

from pathlib import Path
from typing import Any

import click

import formsel
from formsel.cli.flags import data_argument, flags_of, model_argument, with_terminal
from formsel.cli.terminal import Terminal
from formsel.options.analysis import ListOptions


@click.command()
@model_argument
@data_argument
@click.option(
    "-o", "--output", type=click.Path(), help="A .csv or .xlsx file. By default, standard output."
)
@click.option("--rank", is_flag=True, help="Sort the rows, highest first, and number them.")
@with_terminal
@flags_of(ListOptions)
def predict(
    terminal: Terminal, model: str, data: str, output: str | None, rank: bool, **options: Any
) -> None:
    """Predict each row of DATA with a saved MODEL, in the same order or ranked.

    \b
    For a list of whom to call first, and why:
      formsel predict churn.json customers.csv --rank --reasons 3 -o list.xlsx
    """
    from formsel.api.lists.files import as_csv, as_json

    saved = formsel.load(model)
    settings = ListOptions.of(options)
    is_ranked = rank or settings.value is not None
    found = saved.list_from(data, settings, is_ranked, output, [Path(model)])
    if (horizon := saved.model.family.parameters.get("horizon")) is not None:
        time = horizon if settings.time is None else settings.time
        terminal.notice(f"Predictions are the chance of still being there at time {time:g}.")
    elif saved.event is not None:
        above = " or above" if saved.model.family.name == "ordinal" else ""
        terminal.notice(f"Predictions are for the event {settings.event or saved.event!r}{above}.")
    if gaps := int(found.table["prediction"].isna().sum()):
        terminal.notice(
            f"Some rows have no prediction ({gaps:,}), for a gap that the model does not fill or "
            "a combination that it never saw."
        )
    if is_ranked and (others := int(found.table["rank"].isna().sum()) - gaps):
        terminal.notice(f"Some rows have no {settings.value!r} ({others:,}), so they come last.")
    if output is not None:
        terminal.notice(f"Wrote {output}")
    elif not terminal.as_json:
        for text in as_csv(found):
            click.echo(text, nl=False)
    if terminal.as_json:
        terminal.show_json(as_json(found))
