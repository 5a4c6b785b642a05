"""The commands that take a table: run, check and compare."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import formsel
from formsel.cli.flags import (
    EXIT_STOP,
    data_argument,
    flags_of,
    given,
    outputs_flag,
    strict_flag,
    with_terminal,
)
from formsel.cli.terminal import Terminal
from formsel.errors import printable
from formsel.options.analysis import Options, SelectOptions
from formsel.report.writers import OUTPUT_SUFFIXES
from formsel.support.outputs import checked_path


@click.command()
@data_argument
@click.argument("formula")
@outputs_flag
@strict_flag
@with_terminal
@flags_of(Options)
def run(
    terminal: Terminal,
    data: str,
    formula: str,
    outputs: Sequence[str],
    strict: bool,
    **options: Any,
) -> None:
    """Select the terms of FORMULA on the table DATA.

    \b
    The method follows a '|':
      auto()                                 the default: choose shapes and pairs too
      all_in()                               fit every candidate
      backward(stay=0.05)                    remove the weakest while p > stay
      forward(enter=0.05)                    add the strongest while p < enter
      bidirectional(enter=0.05, stay=0.05)   add and remove
      all_possible(score="aic")              the best of all subsets, exactly
      lasso(penalty=, alpha=1)               a penalty, cross-validated unless given

    \b
    Example:
      formsel run sales.csv "log(revenue) ~ . | backward(stay=0.05)" -o report.pdf
    """
    present(
        terminal, lambda: formsel.select(formula, data, **given(options)), outputs, [data], strict
    )


def present(
    terminal: Terminal,
    select: Callable[[], "formsel.Selection"],
    outputs: Sequence[str],
    inputs: Sequence[str],
    strict: bool,
) -> None:
    """Checks the outputs' names, then selects, prints and writes."""
    targets = [checked_path(path, OUTPUT_SUFFIXES, map(Path, inputs)) for path in outputs]
    fit = select()
    terminal.show(fit)
    if terminal.is_verbose:
        terminal.show("")
        if targets or strict:
            fit.prepare_for(targets)
            checks = fit.checks.to_dict("records")
            terminal.show_checks(
                c
                for c in checks
                if c["status"] in ("stop", "caution") or c["check"] == "unseen accuracy"
            )
        else:
            terminal.show_checks([vars(fit.accuracy_check)])
            terminal.show("For every check, add --strict or write a report with -o.")
    for path in fit.write(targets):
        terminal.notice(f"Wrote {path}")
    if terminal.as_json:
        terminal.show_json(fit.without_rows().record)
    if strict and fit.verdict == "stop":
        click.echo(printable(f"Stop: {fit.checks['message'].iloc[0]}"), err=True)
        raise click.exceptions.Exit(EXIT_STOP)


@click.command()
@data_argument
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The outcome.")
@with_terminal
@flags_of(SelectOptions)
def check(terminal: Terminal, data: str, target: str, **options: Any) -> None:
    """Show what a selection would make of each column of DATA."""
    audit = formsel.check(data, target, **options)
    terminal.show(audit)
    terminal.show_json(
        {"rows": audit.rows, "columns": audit.columns.to_dict("records"), "faults": audit.faults}
    )
    if audit.faults:
        raise click.ClickException(next(iter(audit.faults.values())))


@click.command()
@data_argument
@click.argument("formula")
@with_terminal
@flags_of(SelectOptions)
def compare(terminal: Terminal, data: str, formula: str, **options: Any) -> None:
    """Run every method side by side, each with its unseen accuracy."""
    compared = formsel.compare(formula, data, **options)
    terminal.show(compared)
    methods = compared.methods.to_dict("index")
    for name, fit in compared.fits.items():
        methods[name]["kept"] = fit.kept
    terminal.show_json({"methods": methods, "agreed": compared.agreed})
