"""The report as a plain run of sections, for the writers that have no templates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from formsel.report.document import Body, Card, Document, Grid, Remark, Section
from formsel.report.english import capitalised


def outline(document: Document) -> list[Section]:
    """Gives what follows the first page, in the author's order."""
    told = [card.finding.sentence for card in document.summary.findings]
    found = [
        replace(each, paragraphs=[text for text in each.paragraphs if text not in told])
        for each in document.sections
    ]
    if document.body:
        found += _of_body(document.body, document.say)
    return [each for name in document.order for each in found if each.name == name]


def verdict_lines(document: Document) -> list[str]:
    """Gives what stands under the verdict on the first page."""
    summary, say = document.summary, document.say
    lines = [summary.accuracy, *(check.message for check in summary.checks)]
    if summary.more_cautions:
        lines.append(say("page.more_cautions", count=summary.more_cautions))
    if summary.use_for:
        lines.append(
            f"{say('page.use')} {summary.use_for} {say('page.do_not_use')} {summary.not_for}"
        )
    return list(filter(None, lines))


def of_card(card: Card) -> Section:
    finding = card.finding
    paragraphs = [finding.detail, *finding.asides]
    grids = [card.grid] if card.grid else []
    return Section("cards", card.eyebrow, finding.title, paragraphs, card.chart, grids, card.notes)


def _of_body(body: Body, say: Callable[..., str]) -> Iterator[Section]:
    def section(name: str, *parts: Any, **more: Any) -> Section:
        return Section(name, say(f"page.{name}"), say(f"page.{name}_title"), *parts, **more)

    def grid(keys: str, rows: list[list[str]], text_columns: int = 3) -> Grid:
        header = [say(f"page.{key}") for key in keys.split()]
        return Grid("", header, list(rows), range(text_columns))

    yield from map(of_card, body.cards)
    if body.other_factors:
        rows = [[each.label, each.sentence, each.share_text] for each in body.other_factors]
        minor = [say("page.minor_factors", names=", ".join(body.minor_factors))]
        yield section(
            "other_factors",
            minor if body.minor_factors else [],
            grids=[grid("factor finding share", rows, 2)],
        )
    if body.left_out:
        rows = []
        for group in body.left_out:
            others = [say("page.likewise", names=", ".join(group.others))] if group.others else []
            if group.is_brief:
                notes = [f"{label} ({note})" if note else label for label, note in group.sentences]
                texts = ["; ".join(notes)]
            else:
                texts = [sentence for _, sentence in group.sentences]
            rows += [["" if at else group.heading, x] for at, x in enumerate([*texts, *others])]
        ranges = [say("page.left_out_ranges")] if body.left_out[0].is_brief else []
        yield section("left_out", ranges, grids=[grid("reason column", rows)])
    if accuracy := body.accuracy:
        how = [Remark(say("page.how_tested"), accuracy.how)]
        yield section("accuracy", [accuracy.sentence, accuracy.worst], accuracy.chart, notes=how)
        if accuracy.timeline:
            yield Section(
                "accuracy",
                say("page.accuracy"),
                say("page.timeline_title"),
                chart=accuracy.timeline,
            )
    rows = [
        [capitalised(each.status), capitalised(each.check), f"{each.message} {each.action}".strip()]
        for each in body.checks
    ]
    data = [Remark(say("page.data"), " ".join(body.data_notes))]
    yield section("trust", grids=[grid("status check finding", rows)], notes=data)
    yield section("method", [body.method.text], body.method.path)
    facts = grid("item value", [list(each) for each in body.facts])
    yield section(
        "appendix",
        grids=[facts, *body.method.grids, body.coefficients],
        notes=[Remark(say("page.ranges"), say("page.errors"))],
    )
