"""The first page: what was found, and whether to rely on it."""

from formsel.report.document import (
    Check,
    FactorRow,
    Figure,
    Finding,
    Summary,
)
from formsel.report.vocabulary import Vocabulary, capitalised
from formsel.results.accuracy import accuracy_message, quoted_miss
from formsel.results.effects import Effect, Unit
from formsel.results.messages import Columns, Message, Number, Response
from formsel.results.results import Overview, Results
from formsel.results.verdicts import Status

_TOP = 5
_MOST_CHECKS = 5
_MOST_CHECK_TEXT = 900  # characters; with more, the page could overflow


def summary(
    results: Results, found: list[Finding], checks: list[Check], words: Vocabulary, own: str
) -> Summary:
    """`own` is the author's headline, if there is one."""
    status, r2 = checks[0].status, results.overview.r2
    factors = [_factor(*pair, r2, words) for pair in zip(results.effects, found, strict=True)]
    worries = [check for check in checks if check.status in ("stop", "caution")]
    shown = [check for check in checks if check.status != "not run"][:_MOST_CHECKS]
    while shown[1:] and sum(len(check.message) for check in shown) > _MOST_CHECK_TEXT:
        shown.pop()
    count = "many" if factors[_TOP:] else {1: "one", 2: "two", 3: "three"}.get(len(factors), "few")
    note = words.say("summary.alike") if factors[1:] else ""
    doubts = (
        results.verdicts[name].status for name in ("calibration", "totals", "unseen_accuracy")
    )
    use = "stop" if status == "stop" else "rank" if Status.CAUTION in doubts else "estimate"
    verdict = "one_caution" if status == "caution" and len(worries) == 1 else status
    if status == "caution" and results.verdicts["suspected_leak"].status is Status.CAUTION:
        verdict = "leak"
    return Summary(
        title=headline(results, words, own),
        lead=_lead(results, words),
        figures=_figures(results, status, words),
        factors=factors,
        factors_heading=words.say(f"summary.factors.{count}"),
        factors_note=words.say("summary.for_the_record") if status == "stop" else note,
        factors_footnote=_footnote(results.overview, factors[_TOP:], words),
        gap_heading=words.say("summary.points" if words.unit is Unit.POINTS else "summary.gap"),
        status=status,
        verdict=words.say(f"summary.verdict.{verdict}", count=str(len(worries))),
        checks=shown,
        more_cautions=len([check for check in worries if check not in shown]),
        use_for=words.say(f"summary.use.{use}"),
        not_for=words.say(f"summary.do_not_use.{use}"),
    )


def headline(results: Results, words: Vocabulary, own: str) -> str:
    if not results.effects:
        return words.say("headline.empty")
    if next(iter(results.verdicts.values())).status is Status.STOP:
        return words.say("headline.stop" if results.accuracy else "headline.untested")
    clear = [each for each in results.effects if each.main and each.main.difference.is_clear]
    names = [each.variable.name for each in clear or results.effects]
    top = names[:3] if len(words.labels(names[:3])) < 90 else names[:1]
    return own or words.say("headline.several" if top[1:] else "headline.one", names=Columns(top))


def _lead(results: Results, words: Vocabulary) -> str:
    kept, reviewed = len(results.effects), results.overview.columns_reviewed
    columns = Message(
        "phrases.column" if reviewed == 1 else "phrases.columns", count=f"{reviewed:,}"
    )
    lead = words.say("summary.kept" if kept else "summary.none", columns=columns, kept=Number(kept))
    if kept and results.accuracy:
        return f"{lead} {words.written(accuracy_message(results.accuracy))}"
    return lead


def _figures(results: Results, status: str, words: Vocabulary) -> list[Figure]:
    facts, found = results.overview, results.accuracy
    lost = facts.rows_read - facts.rows_used
    key = ("some_lost" if lost else "all_used") + ("_filled" if facts.has_fills else "")
    used = Figure(words.whole(facts.cases), words.say(f"figures.{key}", lost=Number(lost)))
    if not found or not results.effects:
        return [used]
    if words.unit is Unit.POINTS:
        top, overall = words.rates(found["lift"] * found["event_rate"], found["event_rate"])
        pairs = words.say("phrases.rate", count=f"{100 * found['auc']:.0f}", base="100")
        lift = Figure(top, words.say("figures.top_rate", overall=overall))
        return [Figure(pairs, words.say("figures.pairs")), lift, used]
    near = words.amount(words.response, found["hit_tolerance"], is_gap=True)
    near = words.percent(found["hit_tolerance"]) if found["hit_is_relative"] else near
    caption = words.say("figures.hits", near=near, plain=words.percent(found["baseline_hit_rate"]))
    hit = Figure(words.percent(found["hit_rate"]), caption)
    if found["hit_rate"] <= found["baseline_hit_rate"] and status != "stop":
        # Where most values are alike, as with costs that are mostly zero, a model's use is to rank.
        top, overall = (words.level_of_outcome(found[key]) for key in ("top_fifth_mean", "mean"))
        hit = Figure(top, words.say("figures.top_mean", overall=overall))
    kind, miss, plain = quoted_miss(found)
    caption = words.say(f"figures.{kind}", plain=Response(plain))
    return [Figure(words.level_of_outcome(miss), caption), hit, used]


def _factor(effect: Effect, finding: Finding, r2: float, words: Vocabulary) -> FactorRow:
    name, size, span = effect.variable.name, "–", "–"
    if effect.main is not None and finding.form != "sparse":
        difference = effect.main.difference
        low, high = (
            words.signed(x, words.figures_for(difference.low, difference.high))
            for x in (difference.low, difference.high)
        )
        size = (
            words.signed(difference.estimate)
            if difference.is_clear
            else words.say("summary.unclear")
        )
        span = words.say("phrases.span", low=low, high=high)
    share, label = effect.share * r2, capitalised(words.label(name))
    return FactorRow(
        name, label, finding.comparison, size, span, share, words.percent(share), finding.sentence
    )


def _footnote(facts: Overview, others: list[FactorRow], words: Vocabulary) -> str:
    parts = [
        words.say(f"summary.shares.{facts.scale}", rest=words.percent(1 - facts.r2)),
        words.say("summary.ranges_after_search" if facts.is_selected else "summary.ranges"),
    ]
    if others:
        share = words.percent(sum(each.share for each in others))
        parts.insert(0, words.say("summary.others", count=str(len(others)), share=share))
    return " ".join(parts)
