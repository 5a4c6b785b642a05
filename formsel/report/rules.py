"""A segment's rule in words."""

import math
from collections.abc import Sequence

from formsel.report import english, places
from formsel.report.vocabulary import Vocabulary
from formsel.results.actuals import Band
from formsel.results.labels import MISSING_LEVEL
from formsel.results.segments import Condition


def rule_text(conditions: Sequence[Condition], words: Vocabulary) -> str:
    """Gives a phrase such as '4 or more service calls, and no voice mail plan'."""
    return _joined([_condition(each, words) for each in conditions], "rules.all", words)


def _joined(parts: Sequence[str], key: str, words: Vocabulary) -> str:
    *first, last = parts
    return words.say(key, first=", ".join(first), last=last) if first else last


def _condition(condition: Condition, words: Vocabulary) -> str:
    variable, levels = condition.variable, condition.levels
    name = words.label(variable.name)
    slots = {"name": name, "be": words.verb("is", name)}
    if condition.is_missing or list(map(variable.as_given, levels)) == [MISSING_LEVEL]:
        return words.say("rules.missing", **slots)
    if len(levels) == 1 and (truth := places.truth(variable, levels[0], words)) is not None:
        part, noun = english.part_of(name)
        if part is english.Part.THING:
            return words.say("rules.has" if truth else "rules.lacks", name=noun)
    if levels:
        values = [places.label(variable, x, words) for x in sorted(levels, key=variable.rank)]
        return words.say("rules.is", value=_joined(values, "rules.any", words), **slots)
    low, high = condition.at_least, condition.under
    band = Band(-math.inf if low is None else low, math.inf if high is None else high, False)
    text = words.band(variable, band)
    if things := places.counted(variable, words):
        return places.with_things(text, things, words)
    return words.say("rules.is", value=text, **slots)
