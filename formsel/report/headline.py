"""The report's title: the outcome's level, and the direction and size of the main finding."""

import math
from collections.abc import Sequence

from formsel.report import pairs, places
from formsel.report.comparisons import Comparison, Slots
from formsel.report.courses import Course, course_of
from formsel.report.document import Finding
from formsel.report.findings import along, among_whom
from formsel.report.focus import focus_of
from formsel.report.vocabulary import Vocabulary
from formsel.results.accuracy import baseline_of
from formsel.results.effects import Effect, Unit
from formsel.results.messages import Columns, Response
from formsel.results.results import MOST_CARDS, Results
from formsel.results.verdicts import Status

_WITHOUT_FIGURES = ("sparse", "joint", "not_estimable", "too_few_values")
_MANY_TIMES = 50  # beyond this, a ratio hangs on the rounding of its smaller end
_MANY, _MANY_FOR_RATES = 1.9, 1.5  # from these ratios on, a gap is told as a multiple
_ROUND = 0.05  # a ratio within this share of a whole number is told as that number


def ranked(results: Results, found: Sequence[Finding]) -> list[int]:
    """Gives the positions of the findings that have a card, the clear ones first."""
    count = min(len(results.effects), MOST_CARDS)
    return sorted(
        range(count),
        key=lambda at: (found[at].form in _WITHOUT_FIGURES, found[at].form == "unclear"),
    )


def headline(results: Results, found: Sequence[Finding], words: Vocabulary, own: str) -> str:
    """Gives the report's title. `own` is the author's, which must not hide a failed check."""
    if not results.effects:
        return words.sentence("headline.empty")
    name, worst = next(iter(results.verdicts.items()))
    if focus := focus_of(results, words):  # a gap and its range do not hang on predicting well
        return own or focus.headline
    if worst.status is Status.STOP:
        is_tested = results.accuracy and name == "unseen_accuracy"
        if not is_tested:
            return words.sentence("headline.untested")
        return words.sentence("headline.stop", baseline=baseline_of(results.accuracy))
    if own:
        return own
    first = ranked(results, found)[0]
    effect = results.effects[first]
    form = found[first].form
    words = words.about(effect.event)
    mean = results.mean
    mean = mean if effect.event is None else results.class_shares[effect.event]
    is_average = words.unit is Unit.POINTS or words.outcome.startswith(("average ", "mean "))
    key = "headline.rate" if is_average else "headline.amount"
    key = "headline.phrase" if words.event_phrase and words.unit is Unit.POINTS else key
    slots: Slots = {
        "level": words.say(key, mean=_level(mean, effect, words)),
        "name": Columns([effect.variable.name]),
    }
    if form == "unclear" or form in _WITHOUT_FIGURES:
        return words.sentence("headline.unclear", **slots)
    if form == "misfit" and effect.misfit is not None:
        where = places.within(effect.variable, effect.misfit.band, words)
        actual = Response(effect.misfit.actual, beside=(mean,))
        return words.sentence("headline.misfit", where=where, actual=actual, **slots)
    if form == "pair":
        _, own_slots = pairs.slots_of(effect, words, is_exact=True)
        comparison = Comparison(effect.variable, pairs.slices(effect)[0][1], words)
        course = Course("pair", comparison, False, (0, 1), {})
        among = own_slots["where"]
    else:
        course = course_of(effect, words)
        is_plain = course.is_actual or not (results.effects[1:] or results.overview.has_offset)
        among = "" if is_plain else among_whom(results.effects, results.overview, words)
    form = _form(effect, course, words)
    slots = slots | _sizes(effect, course, words)
    if form in ("rises", "falls"):
        form, slots = _of_slope(form, course, slots, words)
    text = words.sentence(f"headline.{form}", among=among, **slots)
    return " ".join(part for part in text.split(" ") if part)


def _level(mean: float, effect: Effect, words: Vocabulary) -> str:
    """The mean of a centred outcome is zero, whatever its last digits say."""
    gap = effect.main and effect.main.difference.after - effect.main.difference.before
    is_centred = words.unit is Unit.RESPONSE and abs(mean) < 1e-3 * abs(gap or 0)
    return words.means(0.0 if is_centred else mean)[0]


def _form(effect: Effect, course: Course, words: Vocabulary) -> str:
    variable = effect.variable
    is_plain = places.counted(variable, words) or words.calendar_of(variable) in places.CYCLES
    if (
        course.form == "flag"
        or is_plain
        or (effect.levels and places.speaks_for_itself(variable, words))
    ):
        is_rate = words.unit is Unit.POINTS and course.is_actual
        return "plain_rate" if is_rate else "plain"
    if course.form in ("differs", "peaks", "dips") or (effect.levels and course.form == "pair"):
        return "differs" if effect.levels else "varies"
    means = [course.comparison.mean(at, course.is_actual) for at in course.order]
    return "rises" if means[1] > means[0] else "falls"


def _sizes(effect: Effect, course: Course, words: Vocabulary) -> Slots:
    """Sets the higher end against the lower, unless a flag's yes is the lower."""
    comparison, is_actual, variable = course.comparison, course.is_actual, effect.variable
    low, high = sorted((0, 1), key=lambda at: comparison.mean(at, is_actual))
    bottom, top = comparison.mean(low, is_actual), comparison.mean(high, is_actual)
    at_high, at_low = (comparison.place(at, is_actual, at == high, True) for at in (high, low))
    if (things := places.counted(variable, words)) and course.form != "flag":
        at_high = places.with_things(at_high, things, words)
    slots: Slots = {"along": along(effect, words), "at_high": at_high, "at_low": at_low}
    ratio = top / bottom if bottom > 0 and words.unit is not Unit.RESPONSE else 1.0
    is_implied = course.form == "flag"  # 'with overtime' needs no 'than without'
    if ratio > _MANY_TIMES or (bottom <= 0 and words.unit is not Unit.RESPONSE):
        ends = {"top": comparison.text(high, is_actual), "bottom": comparison.text(low, is_actual)}
        return slots | {"size": words.say("headline.ends", **slots, **ends)}
    if ratio >= (_MANY_FOR_RATES if words.unit is Unit.POINTS else _MANY):
        key = "headline.times_implied" if is_implied else "headline.times"
        return slots | {"size": words.say(key, times=_times(ratio, words), **slots)}
    if is_implied and course.order[0] == low:
        slots["at_high"] = comparison.place(low, is_actual)
        bottom, top = top, bottom
    key = "headline.gap_implied" if is_implied else "headline.gap"
    change = words.change(words.unit.between(bottom, top))
    return slots | {"size": words.say(key, change=change, **slots)}


def _of_slope(way: str, course: Course, slots: Slots, words: Vocabulary) -> tuple[str, Slots]:
    """Tells a rise or a fall in the order of the values, by its two ends or else by its size."""
    comparison = course.comparison
    is_actual = course.is_actual
    first, second = course.order[:2]
    before, after = (comparison.mean(at, is_actual) for at in (first, second))
    ends = Slots()
    for name, at in (("first", first), ("second", second)):
        ends[name] = comparison.text(at, is_actual)
        ends[f"at_{name}"] = comparison.place(at, is_actual, at == first, True)
    is_large = words.unit is Unit.PERCENT and not 1 / _MANY < after / (before or math.nan) < _MANY
    gives_ends = is_large or words.unit is Unit.POINTS
    gap = words.unit.between(before, after)
    if bare := comparison.bare_ends(is_actual, is_terse=True):
        size = words.say(
            "headline.between" if gives_ends else "headline.by", size=words.size(gap), **ends
        )
        go = words.verb("goes", words.label(comparison.variable.name))
        return f"{way}_bare", slots | bare | {"size": size, "go": go}
    key = "headline.from_to" if gives_ends else "headline.onward"
    return way, slots | {"size": words.say(key, change=words.change(gap), **ends)}


def _times(ratio: float, words: Vocabulary) -> str:
    whole = round(ratio)
    if whole <= 10 and abs(ratio / whole - 1) <= _ROUND:
        return words.say(f"headline.multiples.{whole}")
    return words.say("headline.multiples.other", number=words.number(ratio))
