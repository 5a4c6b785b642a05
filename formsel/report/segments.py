"""The sections on who stands out: the groups, and what the top of the ranking holds."""

from collections.abc import Sequence

import numpy as np

from formsel.report.charts.kinds import (
    ACTUAL,
    ADJUSTED,
    BarChart,
    Bars,
    LineChart,
    Mark,
    Scale,
    Series,
)
from formsel.report.charts.scales import outcome_scale
from formsel.report.document import Grid, Remark, Section
from formsel.report.english import capitalised
from formsel.report.rules import rule_text
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Unit
from formsel.results.messages import Cases, Message
from formsel.results.results import Results
from formsel.results.segments import Gains, Segment

_USUAL_SHARE = 0.1  # of the rows; the gains that are quoted are those nearest to it
_MOST_ROWS = 5
_LONGEST_RULE = 70  # characters that a title has room for


def who_stands_out(results: Results, words: Vocabulary) -> list[Section]:
    if results.is_stopped:
        return []
    found = [_groups(results.segments, results.mean, words)] if results.segments else []
    if results.gains and results.gains.at_round_numbers[1:] and words.unit is Unit.POINTS:
        found.append(_gains(results.gains, words))
    return found


def _groups(segments: Sequence[Segment], overall: float, words: Vocabulary) -> Section:
    first = segments[0]
    place = words.place_of_means([first.actual, overall])
    place = min(place, words.place_of_means([segments[-1].actual]) + words.slack)
    rows: list[Sequence[str]] = [
        [
            capitalised(rule_text(each.conditions, words)),
            words.whole(each.rows),
            words.percent(each.share),
            *(words.mean(mean, place) for mean in (each.actual, each.unseen_actual)),
        ]
        for each in segments
    ]
    header = [words.say(f"groups.columns.{key}") for key in ("rule", "share", "actual", "unseen")]
    header.insert(1, capitalised(words.rows))
    text = words.say(
        "groups.first_holding" if first.is_high and first.outcome_share else "groups.first",
        share=rows[0][2],
        held=words.percent(first.outcome_share or 0),
        total=Message("groups.events" if words.unit is Unit.POINTS else "groups.amount"),
    )
    return Section(
        "segments",
        words.say("groups.eyebrow"),
        words.say(
            "groups.named_title" if len(rows[0][0]) <= _LONGEST_RULE else "groups.title",
            rule=rows[0][0],
            actual=rows[0][3],
            overall=words.mean(overall, place),
        ),
        [text],
        _bars([row[0] for row in rows], [*(x.actual for x in segments), overall], place, words),
        [Grid("", header, rows, [0])],
        notes=[Remark(words.say("groups.method_heading"), words.say("groups.method"))],
    )


def _bars(rules: list[str], means: list[float], place: int, words: Vocabulary) -> BarChart | None:
    """The last mean is that of all the rows. A long rule would leave no room for its bar."""
    if max(map(len, rules)) > _LONGEST_RULE:
        return None
    bars = Bars("", ACTUAL, np.array(means), [words.mean(each, place) for each in means])
    labels = [*rules, words.say("groups.overall")]
    scale = outcome_scale(means, words, place)
    return BarChart(words.sentence("groups.caption"), scale, labels, [bars])


def _gains(gains: Gains, words: Vocabulary) -> Section:
    *listed, every = gains.at_round_numbers
    listed = sorted(listed, key=lambda each: abs(np.log(each.share / _USUAL_SHARE)))[:_MOST_ROWS]
    top = listed[0]
    place = words.place_of_means([listed[0].rate, every.rate])
    rows: list[Sequence[str]] = [
        [
            words.whole(x.rows),
            words.whole(x.reached),
            words.percent(x.reached_share or 0),
            words.mean(x.rate, place),
        ]
        for x in sorted(listed, key=lambda each: each.rows)
    ]
    header = [words.say(f"gains.columns.{key}") for key in ("rows", "reached", "share", "rate")]
    x, y = np.array([(0, 0), *((each.share, each.reached_share or 0) for each in gains.curve)]).T
    ends = np.array([0.0, 1.0])
    series = [
        Series(x, y, words.say("gains.model")),
        Series(ends, ends, words.say("gains.chance"), ACTUAL, "dashed"),
    ]
    x_scale = Scale(ends, words.percent, words.say("gains.axis"), pattern="0%")
    y_scale = Scale(ends, words.percent, pattern="0%")
    share = words.percent(top.reached_share or 0)
    marks = [Mark(top.share, top.reached_share or 0, share, ADJUSTED)]
    rates = {"rate": words.mean(top.rate, place), "overall": words.mean(every.rate, place)}
    return Section(
        "segments",
        words.say("gains.eyebrow"),
        words.say("gains.title", count=Cases(top.rows), share=share),
        [
            words.say(
                "gains.text",
                size=words.percent(top.share),
                subject=capitalised(words.outcome),
                **rates,
            )
        ],
        LineChart(words.say("gains.caption"), x_scale, y_scale, series, marks),
        [Grid(words.say("gains.eyebrow"), header, rows, [])],
    )
