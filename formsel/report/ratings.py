"""The sections on a rating: its answers, and each factor's importance against its own score."""

from collections.abc import Sequence

import numpy as np

from formsel.report.charts.kinds import ADJUSTED, LineChart, Mark, Scale, Series
from formsel.report.classes import shares_chart
from formsel.report.document import Grid, Remark, Section
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.aspects import Standing
from formsel.results.results import MOST_CARDS, Results


def rating_sections(results: Results, words: Vocabulary) -> list[Section]:
    if words.aspect is None or words.aspect.kind != "top":
        return []
    shares = results.class_shares
    commonest = max(shares, key=shares.__getitem__)
    level = words.level(words.response, commonest)
    share = words.means(shares[commonest])[0]
    title = words.sentence("ratings.title", share=words.means(results.mean)[0])
    text = words.sentence("ratings.commonest", level=level, share=share)
    found = [
        Section("outcome", words.say("ratings.eyebrow"), title, [text], shares_chart(shares, words))
    ]
    if results.standings and not results.is_stopped:
        found.insert(0, _priorities(results.standings[:MOST_CARDS], words))
    return found


def _position(each: Standing) -> float:
    """Gives how far a score lies from the worse end of its scale towards the better."""
    place = (each.score - each.lowest) / (each.highest - each.lowest)
    return place if each.rises else 1 - place


def _priorities(standings: Sequence[Standing], words: Vocabulary) -> Section:
    """The first priority has the most importance times room to rise (Martilla and James 1977)."""
    labels = [capitalised(words.label(each.variable.name)) for each in standings]
    scores = [
        words.say(
            "ratings.score" if each.rises else "ratings.reversed_score",
            score=words.numbers.fixed(each.score, -1),
            high=words.whole(each.highest),
        )
        for each in standings
    ]
    x, y = np.array([(_position(each), each.share) for each in standings]).T
    first = int(np.argmax(y * (1 - x)))
    slots = {"name": words.label(standings[first].variable.name), "score": scores[first]}
    text = words.sentence("ratings.first", share=words.percent(y[first]), **slots)
    header = [words.say(f"ratings.columns.{key}") for key in ("factor", "importance", "score")]
    rows: list[Sequence[str]] = list(zip(labels, map(words.percent, y), scores, strict=True))
    chart = None
    if standings[1:]:
        ends = np.array([max(x.min() - 0.1, 0), min(x.max() + 0.1, 1)])
        chart = LineChart(
            words.say("ratings.caption"),
            Scale(ends, words.percent, words.say("ratings.axis"), pattern="0%"),
            Scale(np.append(0, y), words.percent, pattern="0%"),
            [Series(x, y, style="dots")],
            [Mark(*each, ADJUSTED) for each in zip(x.tolist(), y.tolist(), labels, strict=True)],
        )
    key = "ratings.priority" if standings[1:] else "ratings.only"
    return Section(
        "outcome",
        words.say("ratings.priority_eyebrow"),
        words.sentence(key, **slots),
        [text],
        chart,
        [Grid("", header, rows, [0])],
        [Remark(words.say("ratings.method_heading"), words.say("ratings.method"))],
    )
