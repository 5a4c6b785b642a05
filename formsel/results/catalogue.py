"""The report's sentences, from `templates/sentences.toml` and any file that overrides it."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from formsel.errors import OptionError, listing, suggestion
from formsel.results.messages import Message
from formsel.support.paths import TEMPLATES

Catalogue = Mapping[str, str]
"""Each sentence by its dotted key."""

COMMON_SLOTS = ("row", "rows", "outcome", "happening")
_FILE = "sentences.toml"
_SLOT = re.compile(r"\{(\w+)\}")


def filled(text: str, value_of: Callable[[str], Any]) -> str:
    """Fills the named slots. Unlike `str.format`, it cannot be made to read an attribute."""
    return _SLOT.sub(lambda match: str(value_of(match[1])), text).strip()


@cache
def standard() -> Catalogue:
    return dict(_flattened(tomllib.loads((TEMPLATES / _FILE).read_text(encoding="utf-8"))))


def with_overrides(folder: Path | None, given: Mapping[str, Any]) -> Catalogue:
    """The sentences given as an option come before those of the author's folder."""
    own: dict[str, str] = {}
    if folder is not None and (path := folder / _FILE).is_file():
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, RecursionError, ValueError) as error:
            raise OptionError(
                f"'{path}' is not valid TOML in UTF-8: {error}. Correct it."
            ) from error
        own = checked(table, f"'{path}'")
    return {**standard(), **own, **given} if own or given else standard()


def checked(table: Mapping[str, Any], where: str) -> dict[str, str]:
    """Flattens an author's sentences, and refuses any key or slot that ours do not have."""
    own = dict(_flattened(table))
    verbs = [key.removeprefix("verbs.") for key in standard() if key.startswith("verbs.")]
    for key, text in own.items():
        if key not in standard():
            hint = suggestion(key, standard(), "keys")
            raise OptionError(f"In {where}, there is no sentence '{key}'. {hint}")
        if not isinstance(text, str):
            raise OptionError(f"In {where}, '{key}' must be text in quotes.")
        slots = [slot for slot in _SLOT.findall(standard()[key]) if slot not in verbs]
        require_slots(text, [*slots, *COMMON_SLOTS], f"In {where}, '{key}'", verbs)
    return own


def require_slots(text: str, slots: Sequence[str], what: str, others: Sequence[str] = ()) -> None:
    if unknown := [slot for slot in _SLOT.findall(text) if slot not in (*slots, *others)]:
        known = listing(dict.fromkeys(slots), 16)
        raise OptionError(f"{what} has no slot {{{unknown[0]}}}. It has {known}.")


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def said(message: Message) -> str:
    """Words a message of plain slots in the standard way, for the terminal."""
    slots = {k: said(v) if isinstance(v, Message) else v for k, v in message.slots.items()}
    return filled(standard()[message.key], slots.get)


class Note(str):
    """A remark on how a table was read. It is the standard sentence, which a report may reword."""

    key: str
    slots: Mapping[str, Any]

    def __new__(cls, key: str, **slots: Any) -> Self:
        note = super().__new__(cls, filled(standard()[f"reading.{key}"], slots.get))
        # A row's number must not be rounded, as a figure in a slot would be.
        note.key = key
        note.slots = {k: v if isinstance(v, str) else str(v) for k, v in slots.items()}
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Note, self.key, **self.slots), ()
