"""What the command shows: results on standard output; progress and notices on standard error."""

import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import click

from formsel.support.layout import paragraph

_STATUS_WIDTH = len("CAUTION")
INDENT = " " * (_STATUS_WIDTH + 2)
"""It lines a paragraph up with the text that follows a status."""
_BAR_WIDTH = 24
_PATIENCE = 0.5  # seconds; a task that ends sooner shows nothing
_REDRAW = 0.1  # seconds
_COLOURS = {"pass": "green", "caution": "yellow", "stop": "red"}


@dataclass(frozen=True)
class Terminal:
    quiet: bool
    as_json: bool

    @property
    def is_verbose(self) -> bool:
        return not self.quiet and not self.as_json

    def show(self, text: object) -> None:
        if self.is_verbose:
            click.echo(text)

    def show_json(self, value: Any) -> None:
        from formsel.api.saved import plain

        if self.as_json:
            click.echo(json.dumps(plain(value), indent=1))

    def notice(self, text: str) -> None:
        if not self.quiet:
            click.echo(text, err=True)

    def show_checks(self, checks: Iterable[Mapping[Any, Any]]) -> None:
        for check in checks:
            text = f"{check['check'].capitalize()}: {check['message']} {check['action']}"
            self.show(self.status(check["status"]) + paragraph(text, INDENT)[_STATUS_WIDTH:])

    @staticmethod
    def status(status: str) -> str:
        """click itself drops the colour where the output is not a terminal."""
        text = status.upper().ljust(_STATUS_WIDTH)
        return (
            text if os.environ.get("NO_COLOR") else click.style(text, _COLOURS[status], bold=True)
        )


class ProgressBar:
    def __init__(self) -> None:
        self._due: float | None = None
        self._drawn = 0

    def __call__(self, name: str, share: float) -> None:
        now = time.monotonic()
        if share >= 1:
            self._draw("")
            self._due = None
        elif self._due is None:
            self._due = now + _PATIENCE
        elif now >= self._due:
            done = int(share * _BAR_WIDTH)
            self._draw(f"{name} [{'#' * done}{'.' * (_BAR_WIDTH - done)}] {share:4.0%}")
            self._due = now + _REDRAW

    def _draw(self, text: str) -> None:
        if text or self._drawn:
            sys.stderr.write(f"\r{text.ljust(self._drawn)}\r")
            sys.stderr.flush()
        self._drawn = len(text)
