"""The options of a report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from formsel.errors import OptionError, listing, suggestion
from formsel.options.specs import Settings, is_number, option
from formsel.results import catalogue

SECTIONS = (
    *("focus", "outcome", "segments", "cards", "other_factors", "what_if", "left_out"),
    *("accuracy", "trust", "method", "appendix"),
)
FINDING_SLOTS = (
    *("name", "start", "end", "gap", "range"),
    *("actual_start", "actual_end", "adjusted_start", "adjusted_end"),
    *catalogue.COMMON_SLOTS,
)


@dataclass(frozen=True)
class ColumnStyle:
    """How a report speaks of one column."""

    label: str = ""
    unit: str = ""
    times: float = 1
    """What to multiply values by when they are shown, such as 100 for a share in percent."""
    step: float | None = None
    """The difference that sentences compare."""
    reference: Any = None
    """The level that the others are compared with."""
    levels: Mapping[str, str] = field(default_factory=dict)
    title: str = ""
    """It replaces the title of the column's finding, as `sentence` does the text under it."""
    sentence: str = ""

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, str):
            return cls(label=str(given))
        keys = [each.name for each in fields(cls)]
        if not isinstance(given, Mapping):
            raise OptionError(f"columns: '{name}' takes a label, or a table of {listing(keys)}.")
        for key, value in given.items():
            if key not in keys:
                hint = suggestion(str(key), keys, "keys")
                raise OptionError(f"columns: '{name}' has no key '{key}'. {hint}")
            if wanted := _unmet(key, value):
                raise OptionError(f"columns: the {key} of '{name}' must be {wanted}.")
        for key in ("title", "sentence"):
            what = f"columns: the {key} of '{name}'"
            catalogue.require_slots(given.get(key, ""), FINDING_SLOTS, what)
        levels = {str(old).strip(): str(new) for old, new in given.get("levels", {}).items()}
        return cls(**{**given, "levels": levels})


def _unmet(key: str, value: Any) -> str | None:
    """Says what a key of a column's style takes, if this value will not do."""
    if key in ("times", "step"):
        return None if is_number(value) and 0 < value < math.inf else "a number above 0"
    if key == "levels":
        return None if isinstance(value, Mapping) else "a table of old and new names"
    return None if key == "reference" or isinstance(value, str) else "text"


def _columns(given: Any) -> dict[str, ColumnStyle]:
    if not isinstance(given, Mapping):
        raise OptionError(
            'columns= maps names to labels, as in {"sqft": {"label": "living area"}}.'
        )
    return {str(name): ColumnStyle.of(name, style) for name, style in given.items()}


def _sentences(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise OptionError('sentences= maps keys to text, as in {"page.trust": "Checks"}.')
    return catalogue.checked(given, "sentences=")


@dataclass(frozen=True, eq=False)
class ReportOptions(Settings):
    title: str = option("", "The report's title. By default, the file's name.")
    headline: str = option("", "Replaces the finding at the top, unless a check says stop.")
    notes: str = option("", "Your own paragraphs, for the foot of the first page.")
    row: str = option("case", "What one row is, such as home or customer.")
    rows: str = option("", "Its plural, if that is irregular.")
    event_phrase: str = option("", "What a row with the event did, such as left or went bad.")
    sections: Sequence[str] = option(
        SECTIONS, "A section to show after the first page, in order.", list, choices=SECTIONS
    )
    hide: Sequence[str] = option((), "A section to leave out.", list, choices=SECTIONS)
    logo: Path | None = option(None, "A PNG, JPEG or SVG image for the first page.", Path)
    accent: str = option("#0b5c8e", "The accent colour, in hex.")
    paper: str = option("a4", "The page size.", choices=("a4", "letter"))
    locale: str = option("en", "Whose number format to use, such as de_DE.")
    summary: bool = option(False, "Write only the one-page summary.", bool)
    templates: Path | None = option(None, "A folder of templates that override ours.", Path)
    pptx_template: Path | None = option(None, "Your own .pptx or .potx, for the slides.", Path)
    docx_template: Path | None = option(None, "Your own .docx or .dotx, for a Word report.", Path)
    sentences: Mapping[str, str] = field(default_factory=dict, metadata={"read": _sentences})
    columns: Mapping[str, ColumnStyle] = field(default_factory=dict, metadata={"read": _columns})

    @property
    def files(self) -> list[Path]:
        """Those that a report reads, and so must never replace."""
        own = sorted(self.templates.glob("*")) if self.templates else []
        return [*own, *filter(None, (self.logo, self.pptx_template, self.docx_template))]

    @property
    def paragraphs(self) -> list[str]:
        return [note for note in self.notes.split("\n\n") if note.strip()]

    @property
    def shown_sections(self) -> list[str]:
        return [name for name in dict.fromkeys(self.sections) if name not in self.hide]

    def overridden(self, given: Mapping[str, Any]) -> "ReportOptions":
        current = {each.name: getattr(self, each.name) for each in fields(ReportOptions)}
        return ReportOptions.of({**current, **given})
