"""The `formsel` command. Each subcommand imports the numerical libraries only when it runs."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

import formsel
from formsel.cli import configs, models, predicting, selecting
from formsel.cli.flags import EXIT_INTERRUPTED, as_flags


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page cannot hold every name
            sys.stdout.reconfigure(
                encoding=None if sys.stdout.isatty() else "utf-8", errors="replace"
            )
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: click.echo(
                    f"Warning: {message}", err=True
                )
                return super().invoke(context)
        except formsel.FormselError as error:
            is_config = context.invoked_subcommand == "build"
            raise click.ClickException(str(error) if is_config else as_flags(str(error))) from error
        except click.UsageError as error:
            if "extra argument" not in error.message:
                raise
            hint = "Put quotes around the formula, and around a pattern such as 'sales/*.csv'."
            raise click.UsageError(f"{error.message}. {hint}", error.ctx) from error
        except KeyboardInterrupt:
            click.echo("Interrupted. No file was left half-written.", err=True)
            context.exit(EXIT_INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        selecting.run,
        selecting.check,
        selecting.compare,
        configs.init,
        configs.build,
        predicting.predict,
        models.diff,
        models.refit,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(formsel.__version__, prog_name="formsel")
def main() -> None:
    """Find the columns that predict an outcome, and explain each in a report.

    \b
    Start with:
      formsel run sales.csv "revenue ~ ." -o report.pdf

    Exit codes: 0 done, 1 a mistake in the input, 2 wrong usage, 3 a 'stop' verdict under
    --strict, 130 interrupted.
    """


def program() -> None:
    """In a process of its own, where the garbage collector would take a tenth of a short run."""
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    # On Windows, click would expand a quoted glob, and take a formula's %% for a variable.
    main(prog_name="formsel", windows_expand_args=False)
