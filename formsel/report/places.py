"""Phrases that say which rows a figure is for: 'with overtime', 'for Texas', 'at about 40'."""

import math

from formsel.report import english
from formsel.report.vocabulary import Vocabulary
from formsel.results.actuals import Band, Group
from formsel.results.labels import MISSING_LEVEL, label_of, truth_of
from formsel.results.ordering import rating_of
from formsel.results.variables import Shape, Variable

CYCLES = ("hour", "weekday", "month")
_OFF_CENTRE = 0.2  # of the distance between two values; a band that is further off is spelt out
_PEOPLE = {"male": "males", "female": "females", "men": "men", "women": "women"}


def truth(variable: Variable, value: float, words: Vocabulary) -> bool | None:
    """Tells whether a value is a flag's yes or its no, unless the author has renamed it."""
    is_plain = variable.is_flag and not words.style(variable.name).levels
    return truth_of(label_of(variable.as_given(value))) if is_plain else None


def at(variable: Variable, value: float, words: Vocabulary, is_first: bool = True) -> str:
    """Gives the phrase for one value. The second of two may lean on the first, as in 'without'."""
    name = words.label(variable.name)
    if (is_so := truth(variable, value, words)) is not None:
        part, noun = english.part_of(name)
        yes, no = ("yes", "no") if is_first else ("yes_again", "rest")
        side = yes if is_so else no
        return words.say(
            f"places.{part.name.lower()}.{side}", name=noun, names=english.plural(noun)
        )
    given = label_of(variable.as_given(value))
    text = words.value(variable, value)
    if variable.levels and given == MISSING_LEVEL:
        return words.say("places.missing", value=text)
    if calendar := words.calendar_of(variable):
        return words.say(f"places.{calendar}", value=text)
    if not variable.levels and given not in words.style(variable.name).levels:
        return words.say("places.number", value=text)
    if given not in words.style(variable.name).levels and text.casefold() in _PEOPLE:
        return words.say("places.level", value=_PEOPLE[text.casefold()])
    if (
        variable.order
        and all(rating_of(x) is not None for x in variable.levels if x != MISSING_LEVEL)
        and not words.style(variable.name).levels
    ):
        return words.say("places.rating", value=text.lower())
    return words.say("places.level", value=label(variable, value, words))


def label(variable: Variable, value: float, words: Vocabulary) -> str:
    """Gives a level as it stands in a sentence."""
    text = words.value(variable, value)
    is_quoted = _needs_quotes(variable, words) and not words.calendar_of(variable)
    return words.say("places.quoted", value=text) if is_quoted else text


def _needs_quotes(variable: Variable, words: Vocabulary) -> bool:
    """A label that starts like ordinary prose would else run into the sentence around it."""
    if words.style(variable.name).levels:
        return False
    labels = [each for each in variable.levels[:60] if each != MISSING_LEVEL]
    first_words = [english.tidy_level(each).split(" ")[0] for each in labels]
    is_prose = any(
        x.casefold() in ("no", "yes", "not", "none", "other", "all") for x in first_words
    )
    is_odd = any(
        not x[:1].isalnum() or x.endswith(".") or (len(x) < 3 and x.islower()) for x in first_words
    )
    return is_odd or (is_prose and len(labels) < 10) or any("," in each for each in labels)


def named(variable: Variable, value: float, words: Vocabulary, is_first: bool = True) -> str:
    """Gives a phrase that names the variable too, unless the value speaks for itself."""
    name = words.label(variable.name)
    text = words.value(variable, value)
    plain = at(variable, value, words, is_first)
    if truth(variable, value, words) is not None:
        if english.part_of(name)[0] is not english.Part.THING:
            return plain
        return words.say("places.having" if is_first else "places.having_again", place=plain)
    if speaks_for_itself(variable, words):
        return plain
    if thing := counted(variable, words):
        return with_things(plain, thing, words) if is_first else plain
    if variable.levels and label_of(variable.as_given(value)) != MISSING_LEVEL:
        text = plain.partition(" ")[2]  # the level as that phrase has it, without its 'for'
    key = "places.where" if is_first else "places.where_again"
    return words.say(
        key, name=name, value=text, be=words.verb("is", name), they=words.verb("it", name)
    )


def speaks_for_itself(variable: Variable, words: Vocabulary) -> bool:
    """Tells whether its values, such as Monday or females, need no name beside them."""
    are_people = all(each.casefold() in _PEOPLE for each in variable.levels or [""])
    is_renamed = bool(words.style(variable.name).levels)
    return (are_people and not is_renamed) or words.calendar_of(variable) in CYCLES


def with_things(place: str, things: str, words: Vocabulary) -> str:
    """Makes 'at 4' into 'at 4 service calls'."""
    if place.split(" ")[-1] == "1":
        things = english.singular(things)
    return words.say("places.counted", place=place, things=things)


def counted(variable: Variable, words: Vocabulary) -> str | None:
    """Gives the noun that a whole number counts, such as 'service calls'."""
    is_count = variable.is_whole and not variable.levels and not words.calendar_of(variable)
    is_count = is_count and not words.style(variable.name).unit
    return english.counted_thing(words.label(variable.name)) if is_count else None


def of_group(
    variable: Variable,
    group: Group,
    value: float,
    other: float,
    words: Vocabulary,
    is_first: bool = True,
    is_terse: bool = False,
) -> str:
    """Says which rows an actual figure is for. They stand for `value`, against `other`."""
    band = group.band
    if band.is_single:
        return at(variable, value, words, is_first)
    is_time = bool(words.calendar_of(variable))
    is_plateau = variable.shape is Shape.STEP and not band.is_closed
    is_plateau = is_plateau and not (math.isfinite(band.low) and math.isfinite(band.high))
    if not is_plateau and abs(group.centre - value) <= _OFF_CENTRE * abs(other - value):
        key = "places.around" if is_time else "places.about"
        about = words.say(key, value=words.value(variable, value))
        return at(variable, value, words) if is_terse and not variable.is_date else about
    return in_band(variable, band, words)


def in_band(variable: Variable, band: Band, words: Vocabulary) -> str:
    key = "places.band" if band.is_closed or math.isfinite(band.low) else "places.low_band"
    if words.calendar_of(variable):
        key = "places.time_band" if math.isfinite(band.low + band.high) else "places.bare_band"
        if math.isfinite(band.low) and not math.isfinite(band.high):
            return words.say("places.onwards", value=words.value(variable, band.low))
        if band.is_closed and not math.isfinite(band.low):
            return words.say("places.up_to", value=words.value(variable, band.high))
    return words.say(key, band=words.band(variable, band))


def within(variable: Variable, band: Band, words: Vocabulary) -> str:
    """Gives 'at 4 or more calls', or 'where income is under 85'."""
    name = words.label(variable.name)
    text = words.band(variable, band)
    if things := counted(variable, words):
        return with_things(words.say("places.band", band=text), things, words)
    return words.say("places.where", name=name, value=text, be=words.verb("is", name))
