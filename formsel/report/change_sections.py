"""The pages after the first in the report of a change: its parts and its findings, by factor."""

from collections.abc import Sequence
from functools import partial

from formsel.report.change_figures import ChangeFigures
from formsel.report.charts.kinds import Chart
from formsel.report.document import Grid, Remark, Section
from formsel.report.english import capitalised
from formsel.results.changes import Change
from formsel.results.messages import Columns, Value

_MOST_LEGS = 6


def sections(told: ChangeFigures) -> list[Section]:
    words = told.words
    eyebrow = told.words.say("changes.eyebrow")
    points = [words.say("changes.in_points")] if told.level_words.is_in_points else []
    lead, chart = _by_factor(told)
    parts = Section(
        "changes",
        eyebrow,
        words.say("changes.where"),
        [lead, " ".join([words.say("changes.parts"), *points])],
        chart,
        [_split(told)],
        [Remark(words.say("changes.method_heading"), words.say("changes.method"))],
    )
    text = " ".join([words.say("changes.findings_lead"), *points])
    title = "changes.findings"
    return [parts, Section("changes", eyebrow, words.say(title), [text], grids=[_findings(told)])]


def _by_factor(told: ChangeFigures) -> tuple[str, Chart]:
    found, words, place = told.changes, told.words, told.place_of_parts
    ranked = sorted(found.variables, key=lambda each: -abs(each.mix + each.rate))
    parts = [(capitalised(words.label(x.name)), x.mix + x.rate) for x in ranked[:_MOST_LEGS]]
    parts.append((words.say("changes.rest"), found.change - sum(size for _, size in parts)))
    part, change = (told.signed(x, True, place) for x in (parts[0][1], found.change))
    name = Columns([ranked[0].name])
    lead = words.sentence("changes.largest", name=name, part=part, change=change)
    return lead, told.bridge(parts, "changes.by_factor", place)


def _header(told: ChangeFigures, *keys: str) -> list[str]:
    return [told.words.say(f"changes.columns.{key}") for key in keys]


def _split(told: ChangeFigures) -> Grid:
    found, words = told.changes, told.words
    signed = partial(told.signed, place=told.place_of_parts)
    rows: list[Sequence[str]] = []
    for each in found.variables:
        makeup = ""
        if each.makeup is not None:
            what, old, new = told.makeup(each.makeup)
            makeup = words.sentence("changes.makeup", what=what, old=old, new=new)
        label = capitalised(words.label(each.name))
        rows.append([label, makeup, signed(each.mix), signed(each.rate)])
    rows.append([words.say("changes.common"), "", "", signed(found.common_rate)])
    rows.append([words.say("changes.total"), "", signed(found.mix), signed(found.rate)])
    header = _header(told, "factor", "makeup", "mix", "rate")
    return Grid(words.say("changes.table"), header, rows, [0, 1])


def _findings(told: ChangeFigures) -> Grid:
    words = told.words
    rows: list[Sequence[str]] = []
    for each in told.changes.variables:
        is_sure = each.is_clear or each.change is Change.HELD
        status = words.say(f"changes.status.{each.change}{'' if is_sure else '_by_chance'}")
        compared = ""
        texts = ["–", "–"]
        if each.gaps is not None:
            start, end = (Value(each.gaps.variable, x) for x in (each.gaps.start, each.gaps.end))
            compared = words.sentence("findings.comparison", start=start, end=end)
            texts = told.gaps(each.gaps)[1]
        rows.append([capitalised(words.label(each.name)), status, compared, *texts])
    header = [*_header(told, "factor", "status", "comparison"), *told.periods]
    return Grid("", header, rows, [0, 1, 2])
