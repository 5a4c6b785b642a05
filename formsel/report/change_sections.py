"""The pages after the first in the report of a change: its parts and its findings, by factor."""

from collections.abc import Sequence
from functools import partial

from formsel.report.change_figures import ChangeFigures
from formsel.report.document import Grid, Remark, Section
from formsel.report.english import capitalised
from formsel.results.changes import Change
from formsel.results.messages import Columns, Value

_MOST_LEGS = 6


def sections(told: ChangeFigures) -> list[Section]:
    found, words = told.changes, told.words

    def header(*keys: str) -> list[str]:
        return [words.say(f"changes.columns.{key}") for key in keys]

    ranked = sorted(found.variables, key=lambda each: -abs(each.mix + each.rate))
    parts = [(capitalised(words.label(x.name)), x.mix + x.rate) for x in ranked[:_MOST_LEGS]]
    place = told.place_of_parts
    signed = partial(told.signed, place=place)
    parts.append((words.say("changes.rest"), found.change - sum(size for _, size in parts)))
    split: list[Sequence[str]] = []
    gaps: list[Sequence[str]] = []
    for each in found.variables:
        label, makeup = capitalised(words.label(each.name)), ""
        if each.makeup is not None:
            makeup = words.sentence(
                "changes.makeup",
                **dict(zip(("what", "old", "new"), told.makeup(each.makeup), strict=True)),
            )
        split.append([label, makeup, signed(each.mix), signed(each.rate)])
        is_sure = each.is_clear or each.change is Change.HELD
        status = words.say(f"changes.status.{each.change}{'' if is_sure else '_by_chance'}")
        compared, texts = "", ["–", "–"]
        if each.gaps is not None:
            start, end = (Value(each.gaps.variable, x) for x in (each.gaps.start, each.gaps.end))
            compared, texts = (
                words.sentence("findings.comparison", start=start, end=end),
                told.gaps(each.gaps)[1],
            )
        gaps.append([label, status, compared, *texts])
    split.append([words.say("changes.common"), "", "", signed(found.common_rate)])
    split.append([words.say("changes.total"), "", signed(found.mix), signed(found.rate)])
    points = [words.say("changes.in_points")] if told.level_words.is_in_points else []
    method = [Remark(words.say("changes.method_heading"), words.say("changes.method"))]
    eyebrow, chart = (
        words.say("changes.eyebrow"),
        told.bridge(parts, "changes.by_factor", place),
    )
    lead = words.sentence(
        "changes.largest",
        name=Columns([ranked[0].name]),
        part=signed(parts[0][1], True),
        change=signed(found.change, True),
    )
    return [
        Section(
            "changes",
            eyebrow,
            words.say("changes.where"),
            [lead, words.say("changes.parts"), *points],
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
            [" ".join([words.say("changes.findings_lead"), *points])],
            None,
            [
                Grid(
                    "",
                    [*header("factor", "status", "comparison"), *told.periods],
                    gaps,
                    [0, 1, 2],
                )
            ],
        ),
    ]
