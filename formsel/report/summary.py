"""The first page: what was found, and whether to rely on it."""

from collections.abc import Sequence
from dataclasses import replace

from formsel.report import pairs
from formsel.report.cards import chart_of, series_names
from formsel.report.checks import cautions
from formsel.report.classes import counterpart
from formsel.report.comparisons import signed_gap
from formsel.report.document import Card, Check, FactorRow, Figure, Finding, Summary
from formsel.report.english import TIME_ITSELF, capitalised
from formsel.report.focus import focus_of
from formsel.report.headline import headline, ranked
from formsel.report.values import date
from formsel.report.vocabulary import Vocabulary
from formsel.results.accuracy import accuracy_message
from formsel.results.effects import Effect, Unit
from formsel.results.messages import Columns, Number
from formsel.results.results import Results
from formsel.results.verdicts import Status

_FEWEST_FINDINGS, _MOST_FINDINGS, _MOST_CAUTIONS = 3, 5, 3
_SLIGHT = 0.02  # of what the model explains
# The room on the page, and what its parts take of it, in lines of small text.
_ROOM, _LEAST_FINDING = 46, 7.4
# The characters that fit on one line of each part.
_FINDING_WIDTH, _PAGE_WIDTH, _HEADLINE_WIDTH = 62, 105, 56


def summary(
    results: Results, found: list[Finding], words: Vocabulary, own: str, notes: Sequence[str]
) -> Summary:
    """`own` is the author's headline, if there is one."""
    status = next(iter(results.verdicts.values())).status
    worries = cautions(results.verdicts, words)
    shown = worries[: 1 if status is Status.STOP else _MOST_CAUTIONS]
    doubts = (
        results.verdicts[name].status for name in ("calibration", "totals", "unseen_accuracy")
    )
    use = "stop" if status is Status.STOP else "rank" if Status.CAUTION in doubts else "estimate"
    verdict = "one_caution" if status is Status.CAUTION and len(worries) == 1 else status.value
    if status is Status.CAUTION and results.verdicts["suspected_leak"].status is Status.CAUTION:
        verdict = "leak"
    title = headline(results, found, words, own)
    room = _ROOM - 2 * (len(title) // _HEADLINE_WIDTH) - _lines(shown, notes)
    findings = [] if status is Status.STOP else _findings(results, found, room, words)
    lead = _lead(results, len(findings), words)
    if focus := focus_of(results, words):
        findings = focus.cards
        lead = words.say("summary.focus", name=Columns([focus.bridge.variable.name]))
        use = "gap"
        verdict = "gap_stands" if status is Status.STOP else verdict
    accuracy = ""
    if results.effects and results.accuracy:
        accuracy = capitalised(words.written(accuracy_message(results.accuracy)))
    return Summary(
        title=title,
        lead=lead,
        figures=_figures(results, words),
        findings=findings,
        factors=[
            _factor(*each, results, words) for each in zip(results.effects, found, strict=True)
        ],
        key=series_names(results, words)[::-1] if findings else (),
        accuracy=accuracy,
        status=status.value,
        verdict=words.say(f"summary.verdict.{verdict}", count=str(len(worries))),
        checks=shown,
        more_cautions=0 if status is Status.STOP else len(worries) - len(shown),
        use_for=words.say(f"summary.use.{use}"),
        not_for=words.say(f"summary.do_not_use.{use}"),
    )


def _lines(checks: Sequence[Check], notes: Sequence[str]) -> float:
    texts = [*(check.message for check in checks), *notes]
    return sum(len(text) // _PAGE_WIDTH + 1.4 for text in texts)


def _finding_lines(finding: Finding) -> float:
    """A title's letters are wider and taller than the text's. The basis and margins take three."""
    title = 1.25 * (1.15 * len(finding.title) // _FINDING_WIDTH + 1)
    return max(title + len(finding.text) // _FINDING_WIDTH + 3, _LEAST_FINDING)


def _findings(results: Results, found: list[Finding], room: float, words: Vocabulary) -> list[Card]:
    """Takes the leading findings that are clear, for as long as the page has room."""
    cards, told = list[Card](), set[frozenset[str]]()
    for at in ranked(results, found):
        effect = results.effects[at]
        finding = found[at]
        is_minor = (
            effect.share < _SLIGHT
            or effect.main is None
            or effect.main.difference.is_joint
            or effect.is_sparse
            or finding.form == "unclear"
        )
        pair = frozenset(each.name for each in (effect.variable, effect.moderator) if each)
        if (finding.form == "pair" and pair in told) or (
            is_minor and len(cards) >= _FEWEST_FINDINGS
        ):
            continue
        asides = (
            [pairs.aside(effect, words)]
            if effect.moderator and finding.form != "pair" and pair not in told
            else []
        )
        if effect.together:
            asides.append(words.sentence("findings.together", names=Columns(effect.together, 3)))
        asides += counterpart(effect, words)
        finding = replace(
            finding, asides=[] if words.style(effect.variable.name).sentence else asides
        )
        room -= _finding_lines(finding)
        if cards and (room < 0 or len(cards) == _MOST_FINDINGS):
            break
        label = capitalised(words.label(effect.variable.name))
        cards.append(Card(label, finding, chart_of(results, effect, finding, words, is_small=True)))
        told.add(pair)
    return cards


def _lead(results: Results, shown: int, words: Vocabulary) -> str:
    kept = len(results.effects)
    reviewed = results.overview.columns_reviewed
    if not kept:
        key = "none"
    elif kept < reviewed:
        key = "some"
    else:
        key = "all" if kept > 1 else "one"
    parts = [words.say(f"summary.kept.{key}", reviewed=Number(reviewed), kept=Number(kept))]
    if 0 < shown < kept:
        parts.append(
            words.say("summary.shown" if shown > 1 else "summary.shown_one", count=Number(shown))
        )
    if shown and kept > 1:
        parts.append(words.say("summary.similar"))
    return " ".join(parts)


def _figures(results: Results, words: Vocabulary) -> list[Figure]:
    facts = results.overview
    key = "figures.rate" if words.unit is Unit.POINTS else "figures.amount"
    level = words.say(key, name=words.outcome.removeprefix("the "))
    lost = facts.rows_read - facts.rows_used
    used = words.say("figures.some_lost" if lost else "figures.all_used", lost=Number(lost))
    found = [Figure(words.means(results.mean)[0], level), Figure(words.whole(facts.cases), used)]
    if results.period is not None:
        variable, first, last = results.period
        ends = [
            date(x, "month" if last - first > 90 else "day") if variable.is_date else f"{x:.0f}"
            for x in (first, last)
        ]
        text = (
            words.say("phrases.span", low=ends[0], high=ends[1]) if ends[0] != ends[1] else ends[0]
        )
        name = words.label(variable.name)
        key = "figures.period_alone" if name in TIME_ITSELF else "figures.period"
        found.append(Figure(text, words.say(key, name=name)))
    return found


def _factor(effect: Effect, finding: Finding, results: Results, words: Vocabulary) -> FactorRow:
    name = effect.variable.name
    size = "–"
    span = "–"
    if effect.main is not None and not effect.is_sparse:
        size, span = signed_gap(effect.main.difference, words)
        size = size if effect.main.difference.is_clear else words.say("summary.unclear")
    share = effect.share * results.overview.r2
    label = capitalised(words.label(name))
    return FactorRow(
        name, label, finding.comparison, size, span, share, words.percent(share), finding.sentence
    )
