"""Composes the `Document` that tells what changed between two models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from formsel.options.style import ReportOptions
from formsel.report import places
from formsel.report.change_figures import ChangeFigures
from formsel.report.change_sections import sections
from formsel.report.charts.kinds import ADJUSTED, BarChart, Bars, Chart, Scale
from formsel.report.charts.scales import amount_scale, gap_scale, rate_scale
from formsel.report.document import Card, Document, Figure, Finding, Summary
from formsel.report.english import capitalised
from formsel.report.numbers import magnitude, place_for_rates
from formsel.report.vocabulary import Vocabulary
from formsel.results.changes import Change, ChangeResults, Gaps, Makeup, VariableChange
from formsel.results.effects import Unit
from formsel.results.messages import Cases

_MOST_CARDS = 4
_MOSTLY = 0.67  # of the change
_NOTABLE = 0.05  # of the larger of mix and rate


def compose_changes(changes: ChangeResults, words: Vocabulary, options: ReportOptions) -> Document:
    told = ChangeFigures(changes, words)
    return Document(
        title=options.title or words.sentence("changes.title"),
        footer=words.say("page.footer", cases=Cases(changes.old.rows + changes.new.rows)),
        notes=options.paragraphs,
        summary=_summary(told, options.headline),
        say=words.say,
        order=[] if options.summary else ["changes"],
        sections=sections(told) if changes.variables else [],
    )


def _summary(told: ChangeFigures, own: str) -> Summary:
    found, words = told.changes, told.words
    old, new = (words.mean(each.mean, told.place) for each in (found.old, found.new))
    way = ("rose" if found.change > 0 else "fell") if found.is_clear else "held"
    parts = {"mix": found.mix, "rate": found.rate}
    mostly = next((key for key in parts if parts[key] / (found.change or 1) > _MOSTLY), "both")
    title = words.sentence(
        f"changes.headline.{way}", old=old, new=new, why=words.say(f"changes.why.{mostly}")
    )
    change = told.signed(found.change, True)
    if told.level_words.unit is Unit.RESPONSE and min(found.old.mean, found.new.mean) > 0:
        percent = replace(words, unit=Unit.PERCENT)
        change += f" ({percent.signed(Unit.PERCENT.between(found.old.mean, found.new.mean))})"
    figures = [
        Figure(mean, words.say("changes.period", period=label, cases=Cases(period.rows)))
        for mean, label, period in zip(
            (old, new), told.periods, (found.old, found.new), strict=True
        )
    ]
    span = {"low": told.signed(found.low), "high": told.signed(found.high, True)}
    doubts = [words.say("changes.rough")] if found.is_rough else []
    if "stop" in (found.old.verdict, found.new.verdict):
        doubts.append(words.say("changes.stopped"))
    cards = [_split_card(told), *_variable_cards(told)]
    return Summary(
        title=own or title,
        lead=words.say("changes.lead"),
        figures=[*figures, Figure(change, words.say("changes.change"))],
        findings=cards,
        factors=[],
        key=(),
        accuracy=" ".join([words.say("changes.range", **span), *doubts]),
        status="caution" if doubts else "pass",
        verdict=words.say("changes.clear" if found.is_clear else "changes.unclear"),
        checks=[],
        more_cautions=0,
        use_for=words.say("changes.use"),
        not_for=words.say("changes.do_not_use"),
    )


def _split_card(told: ChangeFigures) -> Card:
    found, words = told.changes, told.words
    sizes = {key: told.signed(getattr(found, key), True) for key in ("mix", "rate")}
    parts = [(words.say(f"changes.columns.{key}"), getattr(found, key)) for key in sizes]
    title, detail = (words.sentence(f"changes.split.{x}", **sizes) for x in ("title", "detail"))
    return Card(
        "",
        Finding("split", title, detail, ""),
        told.bridge(parts, "changes.split.caption", told.place),
    )


def _variable_cards(told: ChangeFigures) -> list[Card]:
    """Takes large shifts of mix, and the findings that changed by more than chance."""
    found = told.changes
    ranked = []
    least = max(_NOTABLE * max(abs(found.mix), abs(found.rate)), (found.high - found.low) / 4)
    for each in found.variables:
        if each.makeup is not None and abs(each.mix) > least:
            ranked.append((abs(each.mix), _mix_card(told, each, each.makeup)))
        if each.change is not Change.HELD and each.is_clear and each.gaps is not None:
            ranked.append((abs(each.rate), _gap_card(told, each, each.gaps)))
    return [card for _, card in sorted(ranked, key=lambda pair: -pair[0])[:_MOST_CARDS]]


def _then_and_now(
    told: ChangeFigures, caption: str, values: Sequence[float], texts: Sequence[str], scale: Scale
) -> Chart:
    bars = Bars("", ADJUSTED, np.array(values), texts)
    scale = replace(scale, values=np.nan_to_num(values))
    return BarChart(capitalised(caption), scale, told.periods, [bars], [1])


def _mix_card(told: ChangeFigures, each: VariableChange, makeup: Makeup) -> Card:
    words = told.words
    what, old, new = told.makeup(makeup)
    way = "rose" if makeup.new > makeup.old else "fell"
    title = words.sentence(f"changes.mix.{way}", what=what, old=old, new=new)
    gap = told.level_words.unit.between(0, each.mix)
    detail = words.sentence("changes.mix.detail", change=told.level_words.change(gap, told.place))
    values = [makeup.old, makeup.new]
    chart = None
    if makeup.level is not None or makeup.variable.is_flag:
        scale = rate_scale(values, words, place_for_rates([100 * x for x in values]))
        chart = _then_and_now(told, f"{what}.", values, [old, new], scale)
    elif not (makeup.variable.is_date or makeup.variable.holds_years):  # these have no zero
        largest = words.style(each.name).times * max(map(abs, values))
        place = magnitude(largest) - told.digits(values) + 1
        scale = amount_scale(each.name, values, words, place)
        chart = _then_and_now(told, f"{what}.", values, [old, new], scale)
    return Card(capitalised(words.label(each.name)), Finding("mix", title, detail, ""), chart)


def _gap_card(told: ChangeFigures, each: VariableChange, gaps: Gaps) -> Card:
    words = told.words
    variable = gaps.variable
    place, texts = told.gaps(gaps)
    kind = each.change.value
    if gaps.old is not None and gaps.new is not None:
        kind = "stronger" if abs(gaps.new) > abs(gaps.old) else "weaker"
        if gaps.old * gaps.new < 0:
            kind = "turned"
    slots = {
        "name": words.label(each.name),
        "at_end": places.named(variable, gaps.end, words),
        "at_start": places.named(variable, gaps.start, words, is_first=False),
        "old": words.change(gaps.old or 0, place),
        "new": words.change(gaps.new or 0, place),
    }
    known = "both" if "–" not in texts else "new" if gaps.old is None else "old"
    title = words.sentence(f"changes.gaps.{kind}", **slots)
    detail = (
        ""
        if gaps.old is None and gaps.new is None
        else words.sentence(f"changes.gaps.{known}", **slots)
    )
    values = [np.nan if gap is None else gap for gap in (gaps.old, gaps.new)]
    chart = _then_and_now(
        told,
        words.say("changes.gaps.caption", **slots),
        values,
        texts,
        gap_scale([0], words, place),
    )
    return Card(
        capitalised(slots["name"]), Finding("gap", title, detail, ""), chart if detail else None
    )
