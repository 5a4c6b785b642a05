"""The section on a choice: each class's share, overall and at the ends of each comparison."""

from collections.abc import Mapping, Sequence

import numpy as np

from formsel.report.charts.kinds import ACTUAL, BarChart, Bars
from formsel.report.charts.scales import rate_scale
from formsel.report.comparisons import Comparison, place_of
from formsel.report.document import Grid, Section
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Effect
from formsel.results.results import MOST_CARDS, Results

_MOST_BARS = 12


def shares_chart(shares: Mapping[str, float], words: Vocabulary) -> BarChart | None:
    if len(shares) > _MOST_BARS:
        return None
    values = list(shares.values())
    labels = [capitalised(words.level(words.response, each)) for each in shares]
    bars = Bars("", ACTUAL, np.array(values), list(map(words.percent, values)))
    caption = words.sentence("classes.caption", name=words.label(words.response))
    return BarChart(caption, rate_scale([0, *values], words, 0), labels, [bars])


def counterpart(effect: Effect, words: Vocabulary) -> list[str]:
    """Names the class that most clearly moves the other way."""
    if effect.main is None or not effect.main.difference.is_clear:
        return []
    sign = np.sign(effect.main.difference.estimate)
    moves = {
        x: -sign * each.difference.estimate
        for x, each in effect.by_class
        if each.difference.is_clear
    }
    if max(moves.values(), default=0) <= 0:
        return []
    level = words.level(words.response, max(moves, key=moves.__getitem__))
    return [words.sentence("classes.counterpart", level=level)]


def class_sections(results: Results, words: Vocabulary) -> list[Section]:
    if words.aspect is None or words.aspect.kind != "class":
        return []
    ranked = sorted(results.class_shares.items(), key=lambda item: -item[1])
    slots = {"name": words.label(words.response)}
    for key, (label, share) in zip(("first", "second"), ranked, strict=False):
        slots |= {key: words.level(words.response, label), f"{key}_share": words.percent(share)}
    effects = [] if results.is_stopped else [x for x in results.effects[:MOST_CARDS] if x.by_class]
    return [
        Section(
            "outcome",
            words.say("classes.eyebrow"),
            words.sentence("classes.title", **slots),
            [words.say("classes.text")] if effects else [],
            shares_chart(dict(ranked[:_MOST_BARS]), words),
            [grid] if (grid := _grid(effects, words)) else [],
        )
    ]


def _grid(effects: Sequence[Effect], words: Vocabulary) -> Grid | None:
    rows: list[Sequence[str]] = []
    classes = list(dict.fromkeys(label for each in effects for label, _ in each.by_class))
    for effect in effects:
        main = effect.main
        contrasts = dict(effect.by_class)
        assert main is not None
        if effect.has_private_end or not main.quotable or len(contrasts) < len(classes):
            continue
        own = [contrasts[label] for label in classes]
        label = words.label(effect.variable.name)
        comparison = Comparison(effect.variable, main, words)
        for at in (0, 1):
            shares = (words.percent(each.actual[at].mean) for each in own if each.actual)
            rows.append(
                ["" if at else capitalised(label), capitalised(comparison.rows(at)), *shares]
            )
        place = max(place_of(each.difference, words) for each in own)
        gaps = (
            words.signed(x.difference.estimate, place)
            if x.difference.is_clear
            else words.say("summary.unclear")
            for x in own
        )
        rows.append(["", words.say("classes.adjusted"), *gaps])
    names = (capitalised(words.level(words.response, each)) for each in classes)
    header = [words.say("page.factor"), words.say("classes.group"), *names]
    return Grid(words.say("classes.table"), header, rows, [0, 1]) if rows else None
