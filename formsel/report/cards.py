"""A card for each leading variable and pair: its finding, chart, figures and notes."""

import math
from collections.abc import Sequence

from formsel.report import pairs
from formsel.report.charts.effects import effect_chart
from formsel.report.charts.kinds import Chart
from formsel.report.charts.pairs import pair_chart
from formsel.report.comparisons import Comparison, place_of, signed_gap
from formsel.report.document import Card, Finding, Grid, Remark
from formsel.report.english import capitalised
from formsel.report.findings import among_whom
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Effect, sure_gap
from formsel.results.messages import Columns, Message, Number
from formsel.results.results import MOST_CARDS, Details, Results
from formsel.results.variables import FEWEST_QUOTED

_MOST_PAIRS = 2


def chart_of(
    results: Results, effect: Effect, finding: Finding, words: Vocabulary, is_small: bool = False
) -> Chart | None:
    name = effect.variable.name
    words = words.about(effect.event)
    if finding.form == "pair" and name in results.surfaces:
        return pair_chart(effect, results.surfaces[name], words)
    names = series_names(results, words)
    return effect_chart(effect, finding, results.profiles.get(name), names, words, is_small)


def series_names(results: Results, words: Vocabulary) -> tuple[str, str]:
    """Gives the name of the adjusted figures, and that of the actual ones."""
    adjusted = capitalised(among_whom(results.effects, results.overview, words))
    return adjusted, words.say("charts.actual")


def cards(
    results: Results, details: Details, found: Sequence[Finding], words: Vocabulary
) -> list[Card]:
    made = []
    count = str(len(results.effects))
    names = series_names(results, words)
    leading = results.effects[:MOST_CARDS]
    for number, (effect, finding) in enumerate(zip(leading, found, strict=False), 1):
        label = capitalised(words.label(effect.variable.name))
        chart = chart_of(results, effect, finding, words)
        notes = _notes(results, details, effect, words)
        eyebrow = words.say("page.card", number=str(number), count=count, name=label)
        grid = None if finding.form == "pair" else _grid(effect, names, words)
        made.append(Card(label, finding, chart, notes, grid, eyebrow))
    return made + [_pair_card(results, effect, words) for effect in _pairs(results)]


def _pairs(results: Results) -> list[Effect]:
    """Each pair is told once, from its clearest side, unless a card already leads with it."""
    chosen: dict[frozenset[str], Effect] = {}
    for effect in results.effects:
        if effect.moderator and effect.variable.name in results.surfaces and not effect.is_sparse:
            key = frozenset((effect.variable.name, effect.moderator.name))
            chosen[key] = max(chosen.get(key, effect), effect, key=_clarity)
    untold = (each for each in chosen.values() if not pairs.leads(each))
    return [x for x in untold if any(c.difference.is_clear for _, c in x.moderated)][:_MOST_PAIRS]


def _clarity(effect: Effect) -> tuple[bool, float]:
    first, second = (contrast.difference for _, contrast in effect.moderated)
    return pairs.leads(effect), sure_gap(first, second) / abs(first.estimate - second.estimate)


def _pair_card(results: Results, effect: Effect, words: Vocabulary) -> Card:
    assert effect.moderator is not None
    words = words.about(effect.event)
    finding = pairs.finding(effect, words, among_whom(results.effects, results.overview, words))
    label = capitalised(words.labels([effect.variable.name, effect.moderator.name]))
    chart = chart_of(results, effect, finding, words)
    return Card(label, finding, chart, eyebrow=words.say("page.pair", names=label))


def _grid(effect: Effect, names: tuple[str, str], words: Vocabulary) -> Grid | None:
    if effect.main is None or effect.is_sparse or not (groups := effect.main.quotable):
        return None
    main = effect.main
    comparison = Comparison(effect.variable, effect.main, words)
    if effect.has_private_end:
        return None
    difference = main.difference
    raw = main.raw(words.unit)
    place = place_of(difference, words)
    rows: list[Sequence[str]] = [
        [
            names[1],
            comparison.text(0, True),
            comparison.text(1, True),
            words.signed(raw, place) if math.isfinite(raw) else "–",
        ],
        [
            words.say("cards.adjusted"),
            comparison.text(0, False),
            comparison.text(1, False),
            signed_gap(difference, words)[0],
        ],
        [capitalised(words.rows), *(words.whole(each.cases) for each in groups), ""],
    ]
    header = ["", *(capitalised(comparison.rows(at)) for at in (0, 1)), words.gap_heading]
    return Grid(words.say("cards.figures"), header, rows, [0])


def _notes(results: Results, details: Details, effect: Effect, words: Vocabulary) -> list[Remark]:
    found = {"why": _why_kept(results, details, effect, words)}
    if covered := [
        name
        for omission in details.omissions
        if omission.detail == "closely" and omission.related == ((effect.variable.name,),)
        for name in omission.variables
        if name not in effect.together
    ]:
        found["stands_in"] = Message("cards.stands_in", names=Columns(covered))
    if scope := _scope(effect, words):
        found["scope"] = scope
    return [
        Remark(words.say(f"cards.headings.{key}"), capitalised(words.written(message)))
        for key, message in found.items()
    ]


def _why_kept(results: Results, details: Details, effect: Effect, words: Vocabulary) -> Message:
    key = f"cards.share.{results.overview.scale}" if results.effects[1:] else "cards.only_factor"
    share = Message(key, share=words.percent(effect.share * results.overview.r2))
    if not results.overview.is_selected:
        return Message("cards.all_kept", share=share)
    if effect.is_forced:
        return Message("cards.required", share=share)
    if effect.stability is None:
        return share
    chosen = round(effect.stability * details.resamples)
    key = "cards.always_chosen" if chosen == details.resamples else "cards.chosen_again"
    return Message(key, share=share, chosen=str(chosen), reruns=str(details.resamples))


def _scope(effect: Effect, words: Vocabulary) -> Message | None:
    if not effect.levels:
        low, high = (words.value(effect.variable, value, 3) for value in effect.variable.bulk)
        key = "cards.scope.numeric" if low != high else "cards.scope.one_value"
        return Message(key, low=low, high=high)
    if effect.unlisted:
        count = Number(len(effect.levels) + effect.unlisted)
        return Message("cards.scope.many", groups=count, fewest=FEWEST_QUOTED)
    groups = str(len(effect.levels))
    small = sum(not each.is_quotable for each in effect.levels)
    if small:
        return Message("cards.scope.small", groups=groups, fewest=FEWEST_QUOTED, small=str(small))
    if len(effect.levels) == 2:
        return Message("cards.scope.two")
    fewest = words.count(min(level.cases for level in effect.levels))
    return Message("cards.scope.levels", groups=groups, fewest=fewest)
