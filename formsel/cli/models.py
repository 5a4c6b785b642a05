"""The commands that compare and refit saved models."""

from collections.abc import Sequence
from typing import Any

import click

import formsel
from formsel.cli.flags import data_argument, flags_of, outputs_flag, strict_flag, with_terminal
from formsel.cli.selecting import given, present
from formsel.cli.terminal import Terminal
from formsel.options.analysis import Options

_model_argument = click.argument("model", type=click.Path())


@click.command()
@click.argument("old", type=click.Path())
@click.argument("new", type=click.Path())
@with_terminal
def diff(terminal: Terminal, old: str, new: str) -> None:
    """Show what entered, left or moved between two saved models."""
    changes = formsel.diff(old, new)
    terminal.show(changes)
    summary = {name: getattr(changes, name) for name in ("entered", "left", "moved")}
    terminal.show_json(
        {**summary, "table": changes.table.to_dict("records"), "metrics": changes.metrics.to_dict()}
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
