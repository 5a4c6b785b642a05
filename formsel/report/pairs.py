"""How a variable's finding varies with a second variable."""

from formsel.report import places
from formsel.report.comparisons import Comparison, Slots, gap_slots
from formsel.report.document import Finding
from formsel.report.english import TIME_ITSELF
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Contrast, Difference, Effect

_MUCH = 0.4  # an unclear gap with this share of a clear one must not be told as none


def leads(effect: Effect) -> bool:
    """Tells whether the average says too little, or the wrong thing, without the pair."""
    ways = {_way(contrast.difference) for _, contrast in effect.moderated} - {0}
    return effect.main is not None and bool(ways - {_way(effect.main.difference)})


def _way(difference: Difference) -> int:
    """Gives 1 for a clear rise, -1 for a clear fall, and 0 if the range holds zero."""
    return (difference.low > 0) - (difference.high < 0)


def slices(effect: Effect) -> list[tuple[float, Contrast]]:
    """Gives the moderator's two values, that with the larger clear gap first."""
    return sorted(
        effect.moderated,
        key=lambda each: (not each[1].difference.is_clear, -abs(each[1].difference.estimate)),
    )


def comparisons(effect: Effect, words: Vocabulary) -> list[tuple[float, Comparison]]:
    (value, first), (other, second) = slices(effect)
    leading = Comparison(effect.variable, first, words)
    return [
        (value, leading),
        (other, Comparison(effect.variable, second, words, rounded_as=leading)),
    ]


def slots_of(effect: Effect, words: Vocabulary, is_exact: bool = False) -> tuple[str, Slots]:
    """Gives the kind of pair, and its slots. Unless exact, a number is only higher or lower."""
    variable = effect.variable
    moderator = effect.moderator
    first, second = slices(effect)
    assert moderator is not None
    one, other = _way(first[1].difference), _way(second[1].difference)
    kind = "opposite" if one * other < 0 else "more" if other or not one else "only"
    if kind == "only" and second[1].difference.estimate / first[1].difference.estimate > _MUCH:
        kind = "more"
    slots: Slots = {
        "name": words.label(variable.name),
        "moderator": words.label(moderator.name),
        "at_end": places.at(variable, first[1].end, words),
        "at_start": places.at(variable, first[1].start, words, is_first=False),
        "where": places.named(moderator, first[0], words),
        "elsewhere": places.named(moderator, second[0], words, is_first=False),
    }
    if effect.levels and places.truth(variable, first[1].end, words) is None:
        slots["at_end"] = places.named(variable, first[1].end, words)
        slots["at_start"] = places.named(variable, first[1].start, words, is_first=False)
    is_quantity = not moderator.levels and not moderator.is_flag
    if is_quantity and not is_exact and words.calendar_of(moderator) in ("", "date", "year"):
        scale = "time" if words.calendar_of(moderator) else "size"
        scale = "period" if scale == "time" and slots["moderator"] in TIME_ITSELF else scale
        ends = ("high", "low") if first[0] > second[0] else ("low", "high")
        verbs = {
            "be": words.verb("is", slots["moderator"]),
            "they": words.verb("it", slots["moderator"]),
        }
        slots["where"] = words.say(f"pairs.{scale}.{ends[0]}", name=slots["moderator"], **verbs)
        slots["elsewhere"] = words.say(f"pairs.{scale}.{ends[1]}_again", **verbs)
    is_up = first[1].difference.estimate > 0
    for name, up, down in (("moves", "rises", "falls"), ("other_moves", "falls", "rises")):
        slots[name] = words.verb(up if is_up else down, words.outcome)
    slots["way"] = words.say("pairs.higher" if is_up else "pairs.lower")
    slots["other_way"] = words.say("pairs.lower" if is_up else "pairs.higher")
    return f"{'levels' if effect.levels else 'number'}.{kind}", slots


def aside(effect: Effect, words: Vocabulary) -> str:
    way = "rise" if slices(effect)[0][1].difference.estimate > 0 else "fall"
    return words.sentence(f"pairs.{'gap' if effect.levels else way}", **slots_of(effect, words)[1])


def finding(effect: Effect, words: Vocabulary, among: str) -> Finding:
    kind, slots = slots_of(effect, words)
    title = words.sentence(f"pairs.titles.{kind}", **slots)
    slots = slots_of(effect, words, is_exact=True)[1]
    form = kind.partition(".")[0]
    parts, adjusted, actuals = [], [], []
    keys = {"where": f"pairs.{form}_slice", "elsewhere": "pairs.slice_again"}
    for (_, comparison), (where, key) in zip(comparisons(effect, words), keys.items(), strict=True):
        contrast = comparison.contrast
        ends = {
            "at_start": places.at(effect.variable, contrast.start, words, is_first=False),
            "at_end": places.at(effect.variable, contrast.end, words),
        }
        key = key if contrast.difference.is_clear else "pairs.unclear_slice"
        parts.append(
            words.say(key, where=slots[where], **ends, **gap_slots(contrast.difference, words))
        )
        before, after = (comparison.text(at, False) for at in (0, 1))
        adjusted.append(words.say("pairs.ends", before=before, after=after))
        if comparison.has_actual:
            before, after = (comparison.text(at, True) for at in (0, 1))
            actuals.append(words.say("pairs.ends", before=before, after=after))
    detail = words.sentence("pairs.detail", among=among, first=parts[0], second=parts[1])
    detail += " " + words.sentence("pairs.adjusted", first=adjusted[0], second=adjusted[1])
    if actuals[1:]:
        detail += " " + words.sentence("pairs.actual", first=actuals[0], second=actuals[1])
    return Finding("pair", title, detail, "")
