"""The commands that work with a config file: init and build."""

from pathlib import Path
from typing import Any

import click

from formsel.cli.flags import EXIT_MISTAKE, EXIT_STOP, flags_of, strict_flag, with_terminal
from formsel.cli.terminal import INDENT, Terminal
from formsel.errors import printable
from formsel.options.analysis import SelectOptions
from formsel.support.layout import paragraph

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("data", type=_PATH)
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The outcome.")
@click.option(
    "-o",
    "--output",
    type=_PATH,
    default="report.toml",
    show_default=True,
    help="The config to write.",
)
@click.option("--force", is_flag=True, help="Replace the config if it exists.")
@with_terminal
@flags_of(SelectOptions)
def init(
    terminal: Terminal, data: Path, target: str, output: Path, force: bool, **options: Any
) -> None:
    """Write a short config for DATA, with the labels first."""
    from formsel.api.builds.starter import write_starter

    path = write_starter(data, target, output, options, force)
    terminal.notice(f"Wrote {path}. Edit its labels, then run: formsel build {path}")
    terminal.show_json({"config": str(path)})


@click.command()
@click.argument("config", type=_PATH, default="report.toml")
@click.option("--data", type=_PATH, help="Use this table in place of the config's.")
@click.option("--period", help="What {period} stands for in the config, such as 2024-03.")
@strict_flag
@with_terminal
def build(
    terminal: Terminal, config: Path, data: Path | None, period: str | None, strict: bool
) -> None:
    """Build every report in CONFIG (by default, report.toml)."""
    from formsel.api.builds.runner import building
    from formsel.api.change_printout import level_lines

    records: list[dict[str, Any]] = []
    for built in building(config, data, period):
        prefix = "" if built.segment is None else f"{built.segment}: "
        record: dict[str, Any] = {"segment": built.segment, "outputs": list(map(str, built.paths))}
        if built.period is not None:
            record["period"] = built.period
        if built.fit is None:
            click.echo(f"Error: {printable(prefix)}{built.error}", err=True)
            records.append({**record, "error": built.error})
            continue
        records.append({**record, "verdict": built.fit.verdict, "kept": built.fit.kept})
        terminal.show(
            f"{terminal.status(built.fit.verdict)}  {printable(prefix + built.fit.headline)}"
        )
        if built.changes is not None:
            records[-1]["level"] = built.changes.level
            terminal.show(paragraph(" ".join(level_lines(built.changes.results)), INDENT))
        elif built.note:
            records[-1]["note"] = built.note
            terminal.notice(printable(prefix + built.note))
        for path in built.paths:
            terminal.notice(f"Wrote {path}")
    terminal.show_json(records)
    if any("error" in record for record in records):
        raise click.exceptions.Exit(EXIT_MISTAKE)
    if strict and any(record["verdict"] == "stop" for record in records):
        click.echo("Stop: a report failed a check. Its first page says which.", err=True)
        raise click.exceptions.Exit(EXIT_STOP)
