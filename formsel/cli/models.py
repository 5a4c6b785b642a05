"""The commands that compare and refit saved models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import formsel
from formsel.cli.flags import (
    data_argument,
    flags_of,
    given,
    model_argument,
    outputs_flag,
    strict_flag,
    with_terminal,
)
from formsel.cli.selecting import present
from formsel.cli.terminal import Terminal
from formsel.options.analysis import Options
from formsel.options.style import ReportOptions
from formsel.report.writers import REPORT_SUFFIXES
from formsel.support.outputs import checked_path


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
@model_argument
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
