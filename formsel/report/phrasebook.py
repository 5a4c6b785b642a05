"""What a report calls its rows, its columns and their levels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from formsel.errors import listing
from formsel.options.style import ColumnStyle
from formsel.report import english
from formsel.report.numbers import NumberFormat
from formsel.results import catalogue
from formsel.results.aspects import Aspect
from formsel.results.effects import Unit
from formsel.results.labels import MISSING_LEVEL, POOLED_LEVEL

MADE_UP_LEVELS = {MISSING_LEVEL: "phrases.missing", POOLED_LEVEL: "phrases.pooled"}
PLAIN = ColumnStyle()


@dataclass(frozen=True)
class Phrasebook:
    response: str
    unit: Unit
    event: str | None = None
    row: str = "case"
    rows: str = "cases"
    columns: Mapping[str, ColumnStyle] = field(default_factory=dict)
    numbers: NumberFormat = field(default_factory=NumberFormat)
    sentences: catalogue.Catalogue = field(default_factory=catalogue.standard)
    event_phrase: str = ""
    aspect: Aspect | None = None

    def style(self, name: str) -> ColumnStyle:
        return self.columns.get(name, PLAIN)

    def label(self, name: str) -> str:
        return self.style(name).label or english.tidy(name)

    def labels(self, names: Iterable[str], most: int = 4) -> str:
        return listing(map(self.label, dict.fromkeys(names)), most, "other")

    def level(self, name: str, label: str) -> str:
        if own := self.style(name).levels.get(label):
            return own
        return (
            self._phrase(MADE_UP_LEVELS[label])
            if label in MADE_UP_LEVELS
            else english.tidy_level(label)
        )

    def _phrase(self, key: str, **slots: str) -> str:
        """Leaves `{outcome}` empty, since these phrases are what it is made of."""
        nouns = {"row": self.row, "rows": self.rows, **slots}
        return catalogue.filled(self.sentences[key], lambda name: nouns.get(name, ""))

    def _counted(self, noun: str, count: str) -> str:
        return self._phrase(f"phrases.{noun}" if count == "1" else f"phrases.{noun}s", count=count)
