"""A segment's rule in words."""

from collections.abc import Sequence
from dataclasses import replace

from formsel.report.vocabulary import Vocabulary
from formsel.results.labels import MISSING_LEVEL
from formsel.results.segments import Condition


def rule_text(conditions: Sequence[Condition], words: Vocabulary) -> str:
    """Gives a clause such as 'service calls is 4 or more and plan is “yes”'."""
    parts = [_condition(each, words) for each in conditions]
    return _joined(parts, "rules.all", words)


def _joined(parts: Sequence[str], key: str, words: Vocabulary) -> str:
    *first, last = parts
    return words.say(key, first=", ".join(first), last=last) if first else last


def _condition(condition: Condition, words: Vocabulary) -> str:
    variable, low, high = condition.variable, condition.at_least, condition.under
    name = words.label(variable.name)
    if condition.is_missing or list(map(variable.as_given, condition.levels)) == [MISSING_LEVEL]:
        return words.say("rules.missing", name=name)
    if condition.levels:
        levels = [words.value(variable, each) for each in condition.levels]
        return words.say("rules.is", name=name, value=_joined(levels, "rules.any", words))
    kind = "date" if variable.is_date else "number"
    if variable.is_whole and not variable.is_date and low is not None and high is not None:
        if high - low == 1:
            return _condition(replace(condition, levels=(low,)), words)
        kind, high = "whole", high - 1
    bounds = {"low": low, "high": high}
    slots = {key: words.value(variable, x, 12) for key, x in bounds.items() if x is not None}
    form = "under" if low is None else "at_least" if high is None else "between"
    return words.say(f"rules.{kind}.{form}", name=name, **slots)
