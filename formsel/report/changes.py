"""Composes the `Document` that tells what changed between two models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from formsel.options.style import ReportOptions
from formsel.report import places
from formsel.report.charts.bridges import Leg, bridge_chart
from formsel.report.charts.kinds import ACTUAL, ADJUSTED, BarChart, Bars, Chart, Scale
from formsel.report.charts.scales import gap_scale, outcome_scale
from formsel.report.document import Card, Document, Figure, Finding, Grid, Remark, Section, Summary
from formsel.report.english import capitalised
from formsel.report.numbers import magnitude, place_for, place_for_rates
from formsel.report.vocabulary import Vocabulary
from formsel.results.changes import Change, ChangeResults, Gaps, Makeup, VariableChange
from formsel.results.effects import Unit
from formsel.results.messages import Cases, Columns, Value
from formsel.support.caching import cached_property

_MOST_CARDS, _MOST_LEGS = 4, 6
_MOSTLY, _NOTABLE = 0.67, 0.1  # of the change, or of its larger part


def compose_changes(changes: ChangeResults, words: Vocabulary, options: ReportOptions) -> Document:
    story = _Story(changes, words)
    return Document(
        title=options.title or words.sentence("changes.title"),
        footer=words.say("page.footer", cases=Cases(changes.old.rows + changes.new.rows)),
        notes=options.paragraphs,
        summary=story.summary(options.headline),
        say=words.say,
        order=[] if options.summary else ["changes"],
        sections=story.sections() if changes.variables else [],
    )


@dataclass(frozen=True, eq=False)
class _Story:
    changes: ChangeResults
    words: Vocabulary

    @cached_property
    def _level_words(self) -> Vocabulary:
        """The level is in the outcome's own units, even where its effects are in percent."""
        is_percent = self.words.unit is Unit.PERCENT
        return replace(self.words, unit=Unit.RESPONSE) if is_percent else self.words

    @cached_property
    def _place(self) -> int:
        found, words = self.changes, self._level_words
        gaps = (words.unit.between(0, each) for each in (found.change, found.low, found.high))
        return words.place_of(next(gaps), next(gaps), next(gaps), (found.old.mean, found.new.mean))

    def _signed(self, change: float, has_unit: bool = False) -> str:
        words = self._level_words
        text = words.signed(words.unit.between(0, change), self._place)
        return words.say("phrases.points", count=text) if has_unit and words.is_in_points else text

    @cached_property
    def _periods(self) -> list[str]:
        labels = self.changes.old.label, self.changes.new.label
        if all(labels) and labels[0] != labels[1]:
            return list(map(str, labels))
        return [self.words.say("changes.old"), self.words.say("changes.new")]

    def summary(self, own: str) -> Summary:
        found, words = self.changes, self.words
        old, new = (words.mean(each.mean, self._place) for each in (found.old, found.new))
        way = ("rose" if found.change > 0 else "fell") if found.is_clear else "held"
        mostly = "mix" if found.mix / (found.change or 1) > _MOSTLY else "rate"
        mostly = mostly if getattr(found, mostly) / (found.change or 1) > _MOSTLY else "both"
        title = words.sentence(
            f"changes.headline.{way}", old=old, new=new, why=words.say(f"changes.why.{mostly}")
        )
        change = self._signed(found.change, True)
        if self._level_words.unit is Unit.RESPONSE and min(found.old.mean, found.new.mean) > 0:
            percent = replace(words, unit=Unit.PERCENT)
            change += f" ({percent.signed(Unit.PERCENT.between(found.old.mean, found.new.mean))})"
        figures = [
            Figure(mean, words.say("changes.period", period=label, cases=Cases(period.rows)))
            for mean, label, period in zip(
                (old, new), self._periods, (found.old, found.new), strict=True
            )
        ]
        span = {"low": self._signed(found.low), "high": self._signed(found.high, True)}
        doubts = [words.say("changes.rough")] if found.is_rough else []
        if "stop" in (found.old.verdict, found.new.verdict):
            doubts.append(words.say("changes.stopped"))
        cards = [self._split_card(), *self._variable_cards()]
        return Summary(
            title=own or title,
            lead=words.say("changes.lead"),
            figures=[*figures, Figure(change, words.say("changes.change"))],
            findings=cards,
            factors=[],
            key=self._periods if cards[1:] else (),
            accuracy=" ".join([words.say("changes.range", **span), *doubts]),
            status="caution" if doubts else "pass",
            verdict=words.say("changes.clear" if found.is_clear else "changes.unclear"),
            checks=[],
            more_cautions=0,
            use_for=words.say("changes.use"),
            not_for=words.say("changes.do_not_use"),
        )

    def _bridge(self, parts: Sequence[tuple[str, float]], caption: str) -> Chart:
        words, total = self.words, (self.words.say("changes.total"), self.changes.change)
        legs = [Leg(label, size, self._signed(size)) for label, size in [*parts, total]]
        legs[-1] = legs[-1]._replace(is_total=True)
        return bridge_chart(
            words.sentence(caption), legs, outcome_scale([0], self._level_words, self._place)
        )

    def _split_card(self) -> Card:
        found, words = self.changes, self.words
        sizes = {key: self._signed(getattr(found, key), True) for key in ("mix", "rate")}
        parts = [(words.say(f"changes.columns.{key}"), getattr(found, key)) for key in sizes]
        title, detail = (words.sentence(f"changes.split.{x}", **sizes) for x in ("title", "detail"))
        return Card(
            "", Finding("split", title, detail, ""), self._bridge(parts, "changes.split.caption")
        )

    def _variable_cards(self) -> list[Card]:
        """Takes large shifts of mix, and the findings that changed by more than chance."""
        found, ranked = self.changes, []
        least = max(_NOTABLE * max(abs(found.mix), abs(found.rate)), (found.high - found.low) / 4)
        for each in found.variables:
            if each.makeup is not None and abs(each.mix) > least:
                ranked.append((abs(each.mix), self._mix_card(each, each.makeup)))
            if each.change is not Change.HELD and each.is_clear and each.gaps is not None:
                ranked.append((abs(each.rate), self._gap_card(each, each.gaps)))
        return [card for _, card in sorted(ranked, key=lambda pair: -pair[0])[:_MOST_CARDS]]

    def _makeup(self, makeup: Makeup) -> tuple[str, str, str]:
        """Gives what is measured, and its value then and now."""
        words, variable, values = self.words, makeup.variable, [makeup.old, makeup.new]
        if makeup.level is not None:
            place = place_for_rates([100 * each for each in values])
            old, new = (f"{words.numbers.fixed(100 * each, place)}%" for each in values)
            return (
                words.say(
                    "changes.share",
                    value=Value(variable, makeup.level),
                    name=Columns([variable.name]),
                ),
                old,
                new,
            )
        figures = max(magnitude(max(map(abs, values))) - place_for(values) + 1, 2)
        old, new = (
            words.value(variable, round(x))
            if variable.is_date or variable.holds_years
            else words.amount(variable.name, x, figures)
            for x in values
        )
        return words.say("changes.average", name=Columns([variable.name])), old, new

    def _then_and_now(
        self, caption: str, values: Sequence[float], texts: Sequence[str], scale: Scale
    ) -> Chart:
        pairs = zip(self._periods, (ACTUAL, ADJUSTED), values, texts, strict=True)
        bars = [
            Bars(label, colour, np.array([value]), [text]) for label, colour, value, text in pairs
        ]
        return BarChart(
            capitalised(caption), replace(scale, values=np.nan_to_num(values)), [""], bars
        )

    def _mix_card(self, each: VariableChange, makeup: Makeup) -> Card:
        words, (what, old, new) = self.words, self._makeup(makeup)
        way = "rose" if makeup.new > makeup.old else "fell"
        title = words.sentence(f"changes.mix.{way}", what=what, old=old, new=new)
        gap = self._level_words.unit.between(0, each.mix)
        detail = words.sentence(
            "changes.mix.detail", change=self._level_words.change(gap, self._place)
        )
        times = 1 if makeup.level is not None else words.style(each.name).times
        scale = Scale(
            np.zeros(0),
            str,
            times=times,
            pattern="General" if makeup.level is None else "0.0%",
            decimals=3,
        )
        chart = (
            None
            if makeup.variable.is_date
            else self._then_and_now(what, [makeup.old, makeup.new], [old, new], scale)
        )
        return Card(capitalised(words.label(each.name)), Finding("mix", title, detail, ""), chart)

    def _gaps(self, gaps: Gaps) -> tuple[int, list[str]]:
        known = [each for each in (gaps.old, gaps.new) if each is not None] or [0.0]
        place = self.words.place_of(max(known, key=abs), 0, 0)
        return place, [
            "–" if x is None else self.words.signed(x, place) for x in (gaps.old, gaps.new)
        ]

    def _gap_card(self, each: VariableChange, gaps: Gaps) -> Card:
        words, variable, (place, texts) = self.words, gaps.variable, self._gaps(gaps)
        kind = each.change.value
        if gaps.old is not None and gaps.new is not None:
            kind = (
                "turned"
                if gaps.old * gaps.new < 0
                else "stronger"
                if abs(gaps.new) > abs(gaps.old)
                else "weaker"
            )
        slots = {
            "name": words.label(each.name),
            "at_end": places.named(variable, gaps.end, words),
            "at_start": places.named(variable, gaps.start, words, is_first=False),
            **{
                key: words.change(gap or 0, place)
                for key, gap in (("old", gaps.old), ("new", gaps.new))
            },
        }
        known = "both" if "–" not in texts else "new" if gaps.old is None else "old"
        title = words.sentence(f"changes.gaps.{kind}", **slots)
        detail = (
            ""
            if gaps.old is None and gaps.new is None
            else words.sentence(f"changes.gaps.{known}", **slots)
        )
        values = [np.nan if gap is None else gap for gap in (gaps.old, gaps.new)]
        chart = self._then_and_now(
            words.say("changes.gaps.caption", **slots), values, texts, gap_scale([0], words, place)
        )
        return Card(
            capitalised(slots["name"]), Finding("gap", title, detail, ""), chart if detail else None
        )

    def sections(self) -> list[Section]:
        found, words = self.changes, self.words

        def header(*keys: str) -> list[str]:
            return [words.say(f"changes.columns.{key}") for key in keys]

        parts = [(capitalised(words.label(x.name)), x.mix + x.rate) for x in found.variables][
            :_MOST_LEGS
        ]
        parts.append((words.say("changes.rest"), found.change - sum(size for _, size in parts)))
        split: list[Sequence[str]] = []
        gaps: list[Sequence[str]] = []
        for each in found.variables:
            label, makeup = capitalised(words.label(each.name)), ""
            if each.makeup is not None:
                makeup = words.sentence(
                    "changes.makeup",
                    **dict(zip(("what", "old", "new"), self._makeup(each.makeup), strict=True)),
                )
            split.append([label, makeup, self._signed(each.mix), self._signed(each.rate)])
            is_sure = each.is_clear or each.change is Change.HELD
            status = words.say(f"changes.status.{each.change}{'' if is_sure else '_by_chance'}")
            compared, texts = "", ["–", "–"]
            if each.gaps is not None:
                start, end = (
                    Value(each.gaps.variable, x) for x in (each.gaps.start, each.gaps.end)
                )
                compared, texts = (
                    words.sentence("findings.comparison", start=start, end=end),
                    self._gaps(each.gaps)[1],
                )
            gaps.append([label, status, compared, *texts])
        split.append([words.say("changes.common"), "", "", self._signed(found.common_rate)])
        split.append(
            [words.say("changes.total"), "", self._signed(found.mix), self._signed(found.rate)]
        )
        points = [words.say("changes.in_points")] if self._level_words.is_in_points else []
        method = [Remark(words.say("changes.method_heading"), words.say("changes.method"))]
        eyebrow, chart = words.say("changes.eyebrow"), self._bridge(parts, "changes.by_factor")
        return [
            Section(
                "changes",
                eyebrow,
                words.say("changes.where"),
                points,
                chart,
                [
                    Grid(
                        words.say("changes.table"),
                        header("factor", "makeup", "mix", "rate"),
                        split,
                        [0, 1],
                    )
                ],
                method,
            ),
            Section(
                "changes",
                eyebrow,
                words.say("changes.findings"),
                [words.say("changes.findings_lead"), *points],
                None,
                [
                    Grid(
                        "",
                        [*header("factor", "status", "comparison"), *self._periods],
                        gaps,
                        [0, 1, 2],
                    )
                ],
            ),
        ]
