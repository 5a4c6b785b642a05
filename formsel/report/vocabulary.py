"""Fills the catalogue's sentences, and names the outcome in them."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from formsel.errors import listing
from formsel.options.style import ColumnStyle, ReportOptions
from formsel.report import english
from formsel.report.english import capitalised
from formsel.report.numbers import NumberFormat
from formsel.report.phrasebook import PLAIN
from formsel.report.values import Values
from formsel.results import catalogue
from formsel.results.aspects import Aspect
from formsel.results.effects import Unit
from formsel.results.labels import truth_of, words
from formsel.results.messages import (
    Cases,
    Columns,
    Joined,
    Message,
    Number,
    Response,
    Value,
    Within,
)
from formsel.results.periods import in_largest_unit
from formsel.results.results import Naming
from formsel.support.caching import cached_property

_DEATHS = {"death", "dead", "died", "deceased", "mortality"}
_PLAIN_TIME = re.compile(r"time|stop|^(end|exit|t\d?)$|\W", re.IGNORECASE)


class Vocabulary(Values):
    """All that a report needs in order to word its results. Other code calls it `words`."""

    @classmethod
    def of(cls, facts: Naming, styles: Mapping[str, ColumnStyle], options: ReportOptions) -> Self:
        """`styles` are the author's, under the table's own names."""
        columns = _styles(facts, styles)
        found = cls(
            facts.response,
            facts.unit,
            facts.event,
            row=options.row,
            rows=options.rows or english.plural(options.row),
            columns=columns,
            numbers=NumberFormat(options.locale),
            sentences=catalogue.with_overrides(options.templates, options.sentences),
            event_phrase=options.event_phrase,
            aspect=facts.aspect,
        )
        is_one_date = len({date for _, date in facts.cycles.values()}) == 1
        for name, (cycle, date) in facts.cycles.items():
            label = found.say(f"phrases.cycles.{cycle}")
            if not is_one_date:
                label = found.say("phrases.cycles.of", cycle=label, date=found.label(date))
            style = columns.get(name, PLAIN)
            columns[name] = replace(style, label=style.label or label)
        return found

    def say(self, key: str, /, **slots: Any) -> str:
        """Gives the catalogue's text for a key, with each slot written as its type asks."""

        def slot(name: str) -> str:
            if name in slots:
                return self.written(slots[name])
            if name in catalogue.COMMON_SLOTS:
                return str(getattr(self, name))
            return self.verb(name, self.outcome)

        return catalogue.filled(self.sentences[key], slot)

    def sentence(self, key: str, /, **slots: Any) -> str:
        return capitalised(self.say(key, **slots))

    def verb(self, name: str, subject: str) -> str:
        """Gives the form that agrees with the subject. The catalogue has them as 'is|are'."""
        forms = self.sentences[f"verbs.{name}"].split("|")
        return forms[-1] if english.is_plural(subject) else forms[0]

    def written(self, slot: Any) -> str:
        match slot:
            case Message():
                return self.say(slot.key, **slot.slots)
            case catalogue.Note():
                return self.say(f"reading.{slot.key}", **slot.slots)
            case Columns(names, most):
                return self.labels(names, most)
            case Number(value, figures):
                return self.number(value, figures) if math.isfinite(value) else "–"
            case Cases(value):
                return self.count(value)
            case Response(value, figures, beside):
                if beside or self.unit is Unit.POINTS:
                    return self.means(value, *beside)[0]
                return self.amount(self.response, value, figures)
            case Value(variable, value):
                return self.value(variable, value)
            case Within(variable, band):
                return self.band(variable, band)
            case Joined(parts, separator, most):
                texts = map(self.written, parts)
                return listing(texts, most) if separator is None else separator.join(texts)
            case int() | float():
                return self.number(slot)
        return str(slot)

    @cached_property
    def outcome(self) -> str:
        """What the model predicts, as a noun."""
        return self._of_event("outcome") if self.unit is Unit.POINTS else self.label(self.response)

    @property
    def happening(self) -> str:
        """The rows that have a yes/no outcome's event, as a noun that can follow 'all'."""
        return self._of_event("happening")

    def about(self, event: str | None) -> Self:
        """Gives the words for the figures of one class, if there are several."""
        return self if event in (None, self.event) else replace(self, event=event, event_phrase="")

    def period(self, time: float) -> str:
        """Gives 'after 2 years', or 'at tenure 24' if the unit of time is not known."""
        assert self.aspect is not None
        count, unit = in_largest_unit(time, self.aspect.unit)
        if not unit:
            value = self.amount(self.aspect.time, time, 6)
            return self._phrase("phrases.at_time", name=self.clock, value=value)
        return self._counted(f"after_{unit}", self.number(count, 6))

    @property
    def clock(self) -> str:
        """What the time to an event is called. A name such as 'stop' or 'futime' says no more."""
        assert self.aspect is not None
        name = self.aspect.time
        is_plain = _PLAIN_TIME.search(name) and not self.style(name).label
        return self._phrase("phrases.time") if is_plain else self.label(name)

    def _of_aspect(self, aspect: Aspect, form: str) -> str:
        if aspect.kind == "survival":
            named = {word.casefold() for word in words(f"{aspect.column} {self.event}")}
            kind = "alive" if named & _DEATHS else "there"
            return self._phrase(f"outcomes.{kind}.{form}", period=self.period(aspect.horizon))
        level = self.level(self.response, str(self.event))
        is_top = aspect.kind == "top" and self.event != aspect.classes[-1]
        is_number = level.replace(".", "").lstrip("-").isdecimal()
        kind = ("score" if is_number else "level") + ("_or_above" if is_top else "")
        return self._phrase(f"outcomes.{kind}.{form}", name=self.label(self.response), level=level)

    def _of_event(self, form: str) -> str:
        if self.aspect is not None and not self.event_phrase:
            return self._of_aspect(self.aspect, form)
        label = self.label(self.response)
        level = "" if self.event is None else self.level(self.response, self.event)
        truth = self.event is None or truth_of(level)
        if self.event_phrase:
            kind = "phrase"
            label = self.event_phrase
        elif truth is None and not (level.replace(" ", "").isalpha() and not level.isupper()):
            kind = "level"
        else:
            kind, name = english.event_noun(label if truth is not None else level.lower())
            if truth is None and kind in ("thing", "clause"):
                kind = "marked" if english.is_vague(label) else "level"
            elif truth is False:
                kind = "without" if kind in ("thing", "event", "rate") else "level"
            elif truth and english.is_vague(label) and kind != "rate":
                kind = "level"
                level = level or "1"
            label = label if kind == "level" else name
        slots = {"name": label, "names": english.plural(label), "level": level}
        return self._phrase(f"outcomes.{kind}.{form}", **slots)


def _styles(facts: Naming, given: Mapping[str, ColumnStyle]) -> dict[str, ColumnStyle]:
    """The author's words come first, then those stored in the file, then what a name shows."""
    parted = {name: english.split_unit(name) for name in facts.names}
    uses = Counter(label for label, _ in parted.values())
    found = {
        name: ColumnStyle(label, unit)
        for name, (label, unit) in parted.items()
        if unit and uses[label] == 1 and name not in facts.stored_labels
    }
    found |= {name: ColumnStyle(label) for name, label in facts.stored_labels.items()}
    for name, style in given.items():
        own = found.get(name, PLAIN)
        unit = style.unit or (own.unit if style.times == 1 else "")
        found[name] = replace(style, label=style.label or own.label, unit=unit)
    for name in facts.percentages:
        style = found.get(name, PLAIN)
        if style.unit in ("", "%") and style.times == 1:  # 5% was read as 0.05
            found[name] = replace(style, unit="%", times=100)
    return found
