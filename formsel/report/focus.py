"""The report on one variable's gap: its actual size, what accounts for it, and what remains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from formsel.errors import listing
from formsel.report import places
from formsel.report.charts.bridges import Leg, bridge_chart
from formsel.report.charts.kinds import ACTUAL, ADJUSTED, BarChart, Bars, Chart
from formsel.report.charts.scales import gap_scale, outcome_scale
from formsel.report.comparisons import Comparison, Slots, gap_slots, place_of
from formsel.report.document import Card, Finding, Grid, Remark, Section
from formsel.report.english import capitalised
from formsel.report.findings import among_whom, basis_of
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Difference, Effect, Unit
from formsel.results.focus import Bridge, Part, Step
from formsel.results.messages import Columns, Message
from formsel.results.results import Results
from formsel.results.verdicts import Status
from formsel.support.caching import cached_property

_MOST_PARTS, _MOST_SMALL_PARTS, _MOST_NAMED = 7, 3, 3
_NEARLY_ALL, _MOST, _LITTLE, _SLIGHT = 0.9, 0.5, 0.15, 0.05  # of the actual gap
_NAMED_SHARE = 0.6  # factors are named until they hold this much of what is accounted for


def focus_of(results: Results, words: Vocabulary) -> "Focus | None":
    """Gives None if there is no focus, or if its groups are too small to quote."""
    bridge = results.bridge
    if bridge is None or results.effects[0].is_sparse or not math.isfinite(bridge.raw.estimate):
        return None
    if results.verdicts["enough_rows"].status is Status.STOP:
        return None
    among = among_whom(results.effects, results.overview, words)
    return Focus(bridge, results.effects[0], among, words)


@dataclass(frozen=True, eq=False)
class Focus:
    bridge: Bridge
    effect: Effect
    among: str
    words: Vocabulary

    @cached_property
    def _comparison(self) -> Comparison:
        assert self.effect.main is not None
        return Comparison(self.effect.variable, self.effect.main, self.words)

    @cached_property
    def _places(self) -> Slots:
        variable, start, end = self.bridge.variable, self.bridge.start, self.bridge.end
        return {
            "at_end": places.named(variable, end.value, self.words),
            "at_start": places.named(variable, start.value, self.words, is_first=False),
            "among": capitalised(self.among),
        }

    @cached_property
    def _raw(self) -> Difference:
        raw = self.bridge.raw
        return Difference(
            raw.estimate, raw.low, raw.high, self.bridge.start.actual, self.bridge.end.actual
        )

    @property
    def _adjusted(self) -> Difference:
        return self._comparison.contrast.difference

    @property
    def _raw_title(self) -> str:
        is_level = abs(self._raw.estimate) < (self._raw.high - self._raw.low) / 20
        key = "focus.level" if is_level else "focus.raw"
        return self.words.sentence(key, **self._places, **gap_slots(self._raw, self.words))

    @cached_property
    def _leading(self) -> tuple[str, Slots]:
        """Tells how much of the gap the leading factors account for, and names them."""
        raw = self._raw.estimate or math.inf
        parts = self.bridge.parts
        ours = [each for each in parts if each.step.estimate / raw > 0]
        shares = np.cumsum([0, *(each.step.estimate / raw for each in ours)])
        explained = 1 - self._adjusted.estimate / raw
        if explained < -_LITTLE and len(ours) < len(parts):
            kind = "hides"
            chosen = [each for each in parts if each not in ours][:1]
        else:
            needed = np.searchsorted(shares, _NAMED_SHARE * min(explained, 1))
            count = int(np.clip(needed, 1, _MOST_NAMED))
            chosen = ours[:count]
            share = min(shares[min(count, len(ours))], explained)
            kind = "all" if share > _NEARLY_ALL else "most" if share > _MOST else "part"
            kind = kind if share > _LITTLE else "none"
        name = self.words.labels(each.variable.name for each in chosen)
        subject = "things" if chosen[1:] else name  # any plural will do for several
        verbs = {
            "account": self.words.verb("accounts", subject),
            "hide": self.words.verb("hides", subject),
        }
        return kind, {"name": name, **verbs}

    @property
    def headline(self) -> str:
        (kind, slots), words = self._leading, self.words
        gap = gap_slots(self._adjusted, words)
        if not self.bridge.parts and self._raw.is_clear == self._adjusted.is_clear:
            span = self._with_range(self._raw)["range"]
            return words.say("focus.headline.alone", raw=self._raw_title, span=span)
        if (
            kind in ("all", "most", "part")
            and self._adjusted.estimate * self._raw.estimate > 0
            and gap["than"] == words.say("phrases.than")
        ):
            accounts = words.sentence(f"focus.accounts.{kind}", **slots)
            size = words.say("focus.gap_of", size=gap["size"])
            return words.say(
                "focus.headline.remains",
                raw=self._raw_title,
                accounts=accounts,
                size=size,
                span=gap["span"],
            )
        return words.say("focus.headline.other", raw=self._raw_title, **self._places, **gap)

    @cached_property
    def cards(self) -> list[Card]:
        words = self.words
        comparison = self._comparison
        label = capitalised(self.words.label(self.bridge.variable.name))
        first, second = (comparison.like(each) for each in (self._raw.before, self._raw.after))
        detail = words.say(
            "focus.raw_detail", first=first, second=second, **self._with_range(self._raw)
        )
        raw = Finding("raw", self._raw_title, detail, "", basis=basis_of(comparison, (1, 0), words))
        found = [Card(label, raw, self._two_bars(self._raw, ACTUAL))]
        if self.bridge.parts:
            found.append(Card(label, self._parts_finding(), self._chart(_MOST_SMALL_PARTS)))
        return [
            *found,
            Card(label, self._adjusted_finding(), self._two_bars(self._adjusted, ADJUSTED)),
        ]

    @property
    def _place(self) -> int:
        return min(place_of(each, self.words) for each in (self._raw, self._adjusted))

    def _with_range(self, difference: Difference) -> Slots:
        """Adds the range with its unit, for a sentence that does not give the gap itself."""
        slots = gap_slots(difference, self.words)
        has_no_unit = self.words.is_in_points and difference.is_clear
        span = Message("phrases.points", count=slots["span"]) if has_no_unit else slots["span"]
        return slots | {"range": span}

    def _size(self, gap: float) -> str:
        """Writes a part of the gap, which for a gap in percent is so many points of it."""
        text = self.words.size(gap, self._place, is_bare=self.words.unit is not Unit.RESPONSE)
        if self.words.unit is Unit.RESPONSE:
            return text
        count = text.removesuffix("%")
        return self.words.say("phrases.point" if count == "1" else "phrases.points", count=count)

    def _parts_finding(self) -> Finding:
        (kind, slots), words, raw = self._leading, self.words, self._raw.estimate
        least = max(_SLIGHT * abs(raw), 0.5 * 10.0**self._place / words.gap_times)
        large = [each for each in self.bridge.parts if abs(each.step.estimate) >= least]
        ours = [x for x in large if x.step.estimate * raw > 0][:_MOST_NAMED]
        sentences = []
        if ours:
            parts = (
                words.say(
                    "focus.bridge.next_part" if at else "focus.bridge.part_of",
                    size=self._size(each.step.estimate),
                    name=Columns([each.variable.name]),
                    account=words.verb("accounts", words.label(each.variable.name)),
                )
                for at, each in enumerate(ours)
            )
            size = words.size(raw, self._place)
            sentences.append(words.say("focus.bridge.parts", raw=size, parts=listing(parts)))
        if opposed := next((each for each in large if each.step.estimate * raw < 0), None):
            name = words.label(opposed.variable.name)
            size = self._size(opposed.step.estimate)
            sentences.append(words.say("focus.bridge.opposed", name=name, size=size))
        title = words.sentence(f"focus.bridge.{kind}", **slots)
        detail = " ".join(sentences) or words.say("focus.bridge.slight")
        return Finding("bridge", title, detail, "", [words.say("focus.bridge.carry")])

    def _adjusted_finding(self) -> Finding:
        words = self.words
        gap = self._with_range(self._adjusted)
        keys = ("adjusted", "clear") if self._adjusted.is_clear else ("adjusted_unclear", "unclear")
        ends = {"first": self._comparison.text(0, False), "second": self._comparison.text(1, False)}
        title, detail = (
            words.sentence(f"focus.{key}", **self._places, **gap, **ends) for key in keys
        )
        asides = (
            [words.say("focus.joint", tied=Columns(self.bridge.tied))] if self.bridge.tied else []
        )
        if self.bridge.is_partial:
            asides.append(words.say("focus.partial"))
        return Finding("adjusted", title, detail, "", asides)

    def _two_bars(self, difference: Difference, colour: int) -> Chart:
        words = self.words
        comparison = self._comparison
        means = [difference.after, difference.before]
        labels = [
            capitalised(words.value(self.bridge.variable, x.value))
            for x in (self.bridge.end, self.bridge.start)
        ]
        bars = Bars("", colour, np.array(means), list(map(comparison.like, means)))
        caption = words.sentence("charts.by", name=Columns([self.bridge.variable.name]))
        return BarChart(caption, outcome_scale(means, words, comparison.rounding), labels, [bars])

    def _label(self, part: Part) -> str:
        return capitalised(self.words.labels([part.variable.name, *part.together], 2))

    def _chart(self, most: int) -> Chart:
        words, bridge = self.words, self.bridge
        named = (
            bridge.parts
            if len(bridge.parts) + bool(bridge.remainder) <= most
            else bridge.parts[: most - 1]
        )
        sizes = [(self._label(each), each.step.estimate) for each in named]
        rest = bridge.raw.estimate - bridge.adjusted.estimate - sum(size for _, size in sizes)
        if len(named) < len(bridge.parts):
            sizes.append((words.say("focus.steps.others"), rest))
        elif bridge.remainder:
            sizes.append((words.say("focus.steps.remainder"), rest))

        def total(key: str, size: float) -> Leg:
            label = words.say(f"focus.steps.{key}")
            return Leg(label, size, words.signed(size, self._place), is_total=True)

        legs = [
            total("raw", bridge.raw.estimate),
            *(Leg(label, -size, words.signed(size, self._place)) for label, size in sizes),
            total("adjusted", bridge.adjusted.estimate),
        ]
        return bridge_chart(
            words.say("focus.caption", name=Columns([bridge.variable.name])),
            legs,
            gap_scale([0], words, self._place),
        )

    def _row(self, label: str, step: Step) -> Sequence[str]:
        figures = step.estimate, step.low, step.high
        estimate, low, high = (self.words.signed(each, self._place) for each in figures)
        return label, estimate, self.words.say("phrases.span", low=low, high=high)

    @property
    def section(self) -> Section:
        words, bridge = self.words, self.bridge
        steps: list[tuple[str, Step | None]] = [
            (words.say("focus.steps.raw"), bridge.raw),
            *((self._label(each), each.step) for each in bridge.parts),
            (words.say("focus.steps.remainder"), bridge.remainder),
            (words.say("focus.steps.adjusted"), bridge.adjusted),
        ]
        rows = [self._row(label, step) for label, step in steps if step is not None]
        header = [
            words.say("focus.columns.step"),
            words.gap_heading,
            words.say("focus.columns.range"),
        ]
        method = words.say("focus.method", name=Columns([bridge.variable.name]))
        return Section(
            "focus",
            words.say("focus.eyebrow"),
            words.say("focus.title"),
            [card.finding.sentence for card in self.cards],
            self._chart(_MOST_PARTS),
            [Grid(words.say("focus.table"), header, rows, [0])],
            [Remark(words.say("focus.method_heading"), method)],
        )
