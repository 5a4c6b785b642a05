"""Command-line flags, made from the same definitions as the script's options."""

import functools
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from formsel import progress
from formsel.cli.terminal import ProgressBar, Terminal
from formsel.options.analysis import Options, PredictOptions
from formsel.options.specs import Settings, Spec

EXIT_MISTAKE, EXIT_STOP, EXIT_INTERRUPTED = 1, 3, 130

Command = TypeVar("Command", bound=Callable[..., Any])


def flags_of(settings: type[Settings]) -> Callable[[Command], Command]:
    """An option that is not given arrives as None, so that its one default applies."""

    def decorate(command: Command) -> Command:
        for name, spec in reversed(settings.specs().items()):
            command = _flag(name, spec, getattr(settings, name))(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the flags that were not given, so that they override no saved option."""
    return {name: value for name, value in options.items() if value is not None}


def _flag(name: str, spec: Spec, default: Any) -> Callable[[Command], Command]:
    flag = "--" + name.replace("_", "-")
    if spec.kind is bool:
        state = "on" if default else "off"
        text = f"{spec.help} [default: {state}]"
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=text)
    if spec.kind is list:
        return click.option(
            flag,
            multiple=True,
            metavar="NAME" if spec.choices else "COLUMN",
            callback=lambda context, parameter, values: values or None,
            help=f"{spec.described}{'.' if spec.choices else ''} Repeatable.",
        )
    text = spec.described
    text += "" if default in (None, "") else f" [default: {default}]"
    return click.option(
        flag,
        type=click.Path() if spec.kind is Path else spec.kind,
        help=text,
        shell_complete=lambda context, parameter, start: [
            choice for choice in spec.choices if choice.startswith(start)
        ],
    )


def as_flags(message: str) -> str:
    """Respells a message's missing="fill" as --missing fill. Lines that quote the formula stay."""
    names = "|".join({*Options.specs(), *PredictOptions.specs()} - {"test", "scale", "level"})
    first, *rest = message.split("\n")
    respelt = re.sub(
        rf"""(?<![\w'`])({names})=(?:"([\w.]+)"|('[^']*'|\w+))?""",
        lambda match: f"--{match[1].replace('_', '-')} {match[2] or match[3] or ''}".rstrip(),
        first,
    )
    return "\n".join([respelt, *rest])


def with_terminal(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --quiet and --json, passes a `Terminal` first, and shows progress while it runs."""

    @click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @functools.wraps(command)
    def wrapped(quiet: bool, as_json: bool, **arguments: Any) -> Any:
        with progress.listening(ProgressBar() if sys.stderr.isatty() and not quiet else None):
            return command(Terminal(quiet, as_json), **arguments)

    return wrapped


model_argument = click.argument("model", type=click.Path())
data_argument = click.argument("data", type=click.Path(allow_dash=True))
strict_flag = click.option("--strict", is_flag=True, help="Exit with code 3 if a check says stop.")
outputs_flag = click.option(
    "-o",
    "--output",
    "outputs",
    type=click.Path(),
    multiple=True,
    help="A report (.pdf, .html, .docx), slides (.pptx), the summary (.md), the tables (.xlsx) or "
    "the saved model (.json). Repeatable.",
)
