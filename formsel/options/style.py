"""The options of a report."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any, Self

from formsel.errors import OptionError, listing, suggestion
from formsel.options.specs import Settings, option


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

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        if isinstance(given, str | cls):
            return given if isinstance(given, cls) else cls(label=str(given))
        kinds = {
            "label": str,
            "unit": str,
            "times": Real,
            "step": Real,
            "reference": object,
            "levels": Mapping,
        }
        if not isinstance(given, Mapping):
            raise OptionError(f"columns: '{name}' takes a label, or a table of {listing(kinds)}.")
        for key, value in given.items():
            if key not in kinds:
                raise OptionError(
                    f"columns: '{name}' has no key '{key}'. {suggestion(str(key), kinds, 'keys')}"
                )
            if not isinstance(value, kinds[key]) or (
                kinds[key] is Real and not 0 < given[key] < math.inf
            ):
                wanted = {
                    **dict.fromkeys(("times", "step"), "a number above 0"),
                    "levels": "a table of old and new names",
                }
                raise OptionError(
                    f"columns: the {key} of '{name}' must be {wanted.get(key, 'text')}."
                )
        levels = {str(old).strip(): str(new) for old, new in given.get("levels", {}).items()}
        return cls(**{**given, "levels": levels})


def _columns(given: Any) -> dict[str, ColumnStyle]:
    if not isinstance(given, Mapping):
        raise OptionError(
            'columns= maps names to labels, as in {"sqft": {"label": "living area"}}.'
        )
    return {str(name): ColumnStyle.of(name, style) for name, style in given.items()}


@dataclass(frozen=True, eq=False)
class ReportOptions(Settings):
    title: str = option("", "The report's title. By default, the file's name.")
    headline: str = option("", "Replaces the finding at the top, unless a check says stop.")
    notes: str = option("", "Your own paragraphs, for the foot of the first page.")
    row: str = option("case", "What one row is, such as home or customer.")
    rows: str = option("", "Its plural, if that is irregular.")
    logo: Path | None = option(None, "A PNG, JPEG or SVG image for the first page.", Path)
    accent: str = option("#0b5c8e", "The accent colour, in hex.")
    paper: str = option("a4", "The page size.", choices=("a4", "letter"))
    locale: str = option("en", "Whose number format to use, such as de_DE.")
    summary: bool = option(False, "Write only the one-page summary.", bool)
    templates: Path | None = option(None, "A folder of templates that override ours.", Path)
    columns: Mapping[str, ColumnStyle] = field(default_factory=dict, metadata={"read": _columns})

    @property
    def files(self) -> list[Path]:
        """Those that a report reads, and so must never replace."""
        own = sorted(self.templates.glob("*")) if self.templates else []
        return [*own, self.logo] if self.logo else own

    def overridden(self, given: Mapping[str, Any]) -> "ReportOptions":
        current = {each.name: getattr(self, each.name) for each in fields(ReportOptions)}
        return ReportOptions.of({**current, **given})
