"""Chooses and fills the title and the sentence of each kept variable."""

from collections.abc import Iterator, Sequence
from typing import Any

from formsel.errors import listing
from formsel.report.document import (
    Finding,
)
from formsel.report.vocabulary import Vocabulary, capitalised
from formsel.results.effects import Contrast, Difference, Effect, Unit
from formsel.results.messages import Cases, Columns, Message, Value
from formsel.results.results import Overview
from formsel.results.variables import FEWEST_QUOTED, Shape

_COURSES = {
    (1, 1): "rose",
    (-1, -1): "fell",
    (1, -1): "peaked",
    (-1, 1): "dipped",
    (1, 0): "rose_early",
    (-1, 0): "fell_early",
    (0, 1): "rose_late",
    (0, -1): "fell_late",
}

Slots = dict[str, Any]


def findings(effects: Sequence[Effect], facts: Overview, words: Vocabulary) -> list[Finding]:
    """The sentences differ if the model holds anything else, which a contrast keeps alike."""
    setting = "adjusted" if effects[1:] or facts.has_offset else "alone"
    return [_finding(effect, words, setting) for effect in effects]


def _finding(effect: Effect, words: Vocabulary, setting: str) -> Finding:
    slots: Slots = {
        "name": words.label(effect.variable.name),
        "partners": words.labels(effect.partners) or Message("findings.other_factors"),
        "tied": words.labels(effect.tied),
        "fewest": FEWEST_QUOTED,
    }
    form, comparison, main = "joint", words.say("findings.comparison.joint"), effect.main
    if not effect.is_estimable:
        form = "not_estimable" if effect.tied else "too_few_values"
    if main is not None:
        slots |= _main_slots(effect, main, words)
        form, more = _form(effect, main, words)
        slots |= more
        comparison = (
            words.say("findings.comparison.sparse") if form == "sparse" else slots["comparison"]
        )
    has_rates = words.unit is Unit.POINTS and form in ("numeric", "pair", "step")
    key = f"findings.{setting}.{form}" if main and form != "sparse" else f"findings.{form}"
    title = words.sentence(f"{key}.title", **slots)
    sentences = [words.sentence(f"{key}.{'rates' if has_rates else 'sentence'}", **slots)]
    if main is not None and form != "sparse":
        sentences += map(words.written, _limits(effect, main, words))
        if main.difference.is_joint:
            title, comparison = (
                words.say("findings.jointly", text=each, **slots) for each in (title, comparison)
            )
    sentences += map(words.written, _asides(effect, form, words))
    return Finding(form, title, " ".join(sentences), capitalised(comparison))


def _limits(effect: Effect, main: Contrast, words: Vocabulary) -> Iterator[Message]:
    """Says which of the figures the combinations that never occur have changed."""
    quoted = [level for level in effect.levels if level.is_quotable]
    if effect.tied and (
        main.difference.is_partial or any(each.difference.is_partial for each in quoted)
    ):
        yield Message("findings.partial", names=Columns([effect.variable.name, *effect.tied]))
    if joint := [words.value(effect.variable, x.value) for x in quoted if x.difference.is_joint]:
        levels = listing(joint, 3, "other")
        yield Message("findings.joint_levels", levels=levels, tied=Columns(effect.tied))


def _asides(effect: Effect, form: str, words: Vocabulary) -> Iterator[Message]:
    if form == "unclear" and any(
        x.difference.is_clear and not x.is_quotable for x in effect.levels
    ):
        yield Message("findings.small_groups")
    if effect.moderator is not None and _has_own_finding(effect) and form != "sparse":
        assert effect.main is not None
        compared = _main_slots(effect, effect.main, words)["compared"]
        yield Message("findings.varied", compared=compared, **_interaction_slots(effect, words))
    if effect.together and effect.main is not None:
        yield Message("findings.together", names=Columns(effect.together))
    if effect.reverses and form != "unclear":
        yield Message("findings.reverses")
    if effect.when_missing is not None and effect.when_missing[1].is_clear:
        count, difference = effect.when_missing
        key = "findings.missing_jointly" if difference.is_joint else "findings.missing"
        yield Message(
            key, cases=Cases(count), tied=Columns(effect.tied), **_sizes(difference, words)
        )


def _sizes(difference: Difference, words: Vocabulary) -> Slots:
    return {
        "change": words.change(difference.estimate),
        "span": words.span(difference.low, difference.high),
    }


def _main_slots(effect: Effect, main: Contrast, words: Vocabulary) -> Slots:
    variable, slots = effect.variable, _sizes(main.difference, words)
    slots |= {"start": Value(variable, main.start), "end": Value(variable, main.end)}
    slots["name"] = words.label(variable.name)
    if words.unit is Unit.POINTS:
        slots["before"], slots["after"] = words.rates(main.difference.before, main.difference.after)
    kind = _kind(effect)
    if kind == "numeric":
        slots["step"] = words.step(variable, main.start, main.end)
    return slots | {
        name: words.say(f"findings.{name}.{kind}", **slots) for name in ("comparison", "compared")
    }


def _form(effect: Effect, main: Contrast, words: Vocabulary) -> tuple[str, Slots]:
    if effect.levels and not all(effect.level(at).is_quotable for at in (main.start, main.end)):
        return "sparse", {}
    is_moderated = any(difference.is_clear for _, difference in effect.moderated)
    if is_moderated and not _has_own_finding(effect):
        return "interaction", _interaction_slots(effect, words)
    if not main.difference.is_clear:
        return "unclear", {}
    if len([level for level in effect.levels if level.is_quotable]) > 2:
        return "levels", _level_slots(effect, main, words)
    if any(leg.difference.is_clear for leg in effect.legs):
        return "curve", _curve_slots(effect, words)
    if effect.cut is not None:
        way = "jumped" if main.difference.estimate > 0 else "dropped"
        slots = {
            "name": words.label(effect.variable.name),
            "cut": Value(effect.variable, effect.cut),
        }
        return "step", {"course": Message(f"findings.course.{way}", **slots)}
    return _kind(effect), {}


def _has_own_finding(effect: Effect) -> bool:
    """Tells whether a variable in a `pair()` says enough on average to lead with that."""
    return effect.is_paired and effect.main is not None and effect.main.difference.is_clear


def _kind(effect: Effect) -> str:
    return "numeric" if effect.variable.shape in (Shape.STRAIGHT, Shape.LOGGED) else "pair"


def _level_slots(effect: Effect, main: Contrast, words: Vocabulary) -> Slots:
    others = [each for each in effect.levels if each.value != main.start]
    quoted, slots = [each for each in others if each.is_quotable], Slots()
    for end, level in (("top", quoted[0]), ("bottom", quoted[-1])):
        slots[f"{end}_change"] = words.change(level.difference.estimate)
        slots[end], slots[f"{end}_cases"] = Value(effect.variable, level.value), Cases(level.cases)
    slots["reference"] = reference = Value(effect.variable, main.start)
    if all(each.cases < effect.level(main.start).cases for each in others):
        slots["reference"] = Message("findings.commonest", level=reference)
    return slots


def _curve_slots(effect: Effect, words: Vocabulary) -> Slots:
    first, second = (
        Message(
            "findings.stretch.clear" if leg.difference.is_clear else "findings.stretch.unclear",
            start=Value(effect.variable, leg.start),
            end=Value(effect.variable, leg.end),
            **_sizes(leg.difference, words),
        )
        for leg in effect.legs
    )
    lower, upper = ((leg.difference.low > 0) - (leg.difference.high < 0) for leg in effect.legs)
    name = words.label(effect.variable.name)
    course = Message(f"findings.course.{_COURSES[lower, upper]}", name=name)
    return {"course": course, "first": first, "second": second}


def _interaction_slots(effect: Effect, words: Vocabulary) -> Slots:
    moderator = effect.moderator
    assert moderator is not None
    ranked = sorted(effect.moderated, key=lambda pair: pair[1].estimate)
    ends = [ranked[0], ranked[-1]]
    if not moderator.levels:
        ends.sort(key=lambda pair: pair[0])
    slots: Slots = {"moderator": words.label(moderator.name)}
    for place, (value, difference) in zip(("first", "second"), ends, strict=True):
        key = f"findings.moderated.{place}_{'clear' if difference.is_clear else 'unclear'}"
        slots[place] = words.say(
            key, value=Value(moderator, value), **slots, **_sizes(difference, words)
        )
    return slots
