"""A whole sentence for each kept variable."""

from dataclasses import dataclass

from formsel.errors import listing
from formsel.explanation.effects import Comparison, Effect
from formsel.explanation.probe import Gap, Unit
from formsel.explanation.settings import FEWEST_QUOTED, Shape
from formsel.explanation.vocabulary import Vocabulary, capitalised

# Each is a title and a sentence. None has a column as the subject of a verb that would have to
# agree with it, since a name may be singular or plural.
_FORMS = {
    "numeric": (
        "{those} {step} in {name} were about {change} in {outcome}",
        "{those} {step} in {name} were about {change} in {outcome} ({span}).",
    ),
    "pair": (
        "{those} with {name} {end} were about {change} in {outcome}",
        "{those} with {name} {end} were about {change} in {outcome} than those with {start} "
        "({span}).",
    ),
    "numeric, yes/no": (
        "{those} {step} in {name} were about {change} in {outcome}",
        "About {after} {similar} had {happening} with {name} at {end}, against {before} at "
        "{start}: {change} ({span}).",
    ),
    "pair, yes/no": (
        "{those} with {name} {end} were about {change} in {outcome}",
        "About {after} {similar} had {happening} with {name} {end}, against {before} with {start}: "
        "{change} ({span}).",
    ),
    "levels": (
        "{those} with {name} {end} were about {change} in {outcome} than those with {start}",
        "Against {name} {start}{common}, {similar} ranged from {top} to {bottom}.",
    ),
    "curve": (
        "{outcome} {course} with {name}{then}",
        "{among}{outcome} {course} with {name}{then}: {first}, and {second}.",
    ),
    "interaction": (
        "The link between {name} and {outcome} varied with {moderator}",
        "{those} {compared} were {least} and {most}.",
    ),
    "unclear": (
        "The direction of the link with {name} is unclear",
        "We kept {name}, but its direction is unclear: {similar} {compared} were anywhere from "
        "{span} in {outcome}.",
    ),
    "sparse": (
        "Too few {rows} to put a figure on {name}",
        f"We kept {{name}}, but its groups have too few {{rows}} to compare: a figure needs "
        f"{FEWEST_QUOTED} on each side.",
    ),
    "joint": (
        "We cannot put a figure on {name} alone",
        "We kept {name}, but with {partners} held alike, the model cannot predict every {row} at "
        "other values of it.",
    ),
    "not estimable": (
        "We cannot put a figure on {name} alone",
        "We kept {name}, but it never varied while {tied} stayed the same, so the data cannot "
        "tell its own part from theirs.",
    ),
    "not estimable, alone": (
        "We cannot put a figure on {name}",
        "We kept {name}, but it has too few values to fix the shape that the formula gives it.",
    ),
}
_PARTIAL = "Some combinations of {names} never occur, so the figures cover only those that do."
_JOINT = (
    "The gap for {levels} is a joint one with {tied}: they always differ together, so the data "
    "cannot split it."
)
_COURSES = {
    (1, 1): ("rose", ", at a changing pace"),
    (-1, -1): ("fell", ", at a changing pace"),
    (1, -1): ("rose", " and then fell"),
    (-1, 1): ("fell", " and then rose"),
    (1, 0): ("rose", " and then levelled off"),
    (-1, 0): ("fell", " and then levelled off"),
    (0, 1): ("rose", " only at the upper end"),
    (0, -1): ("fell", " only at the upper end"),
}


@dataclass(frozen=True)
class Finding:
    form: str
    title: str
    sentence: str
    comparison: str


def finding(effect: Effect, words: Vocabulary, adjusted: bool, flips: bool) -> Finding:
    """`adjusted` says that the model holds other variables, which the comparison keeps alike."""
    slots = {
        "name": words.label(effect.variable.name),
        "outcome": words.outcome,
        "row": words.row,
        "rows": words.rows,
        "those": f"Among similar {words.rows}, those" if adjusted else words.rows,
        "similar": f"similar {words.rows}" if adjusted else words.rows,
        "among": f"Among similar {words.rows}, " if adjusted else "",
        "partners": words.labels(effect.partners) or "the other factors",
    }
    slots["tied"] = words.labels(effect.tied)
    form, comparison = "joint", "Not alone"
    if not effect.is_estimable:
        form = "not estimable" if effect.tied else "not estimable, alone"
    if effect.main is not None:
        slots.update(_main_slots(effect, effect.main, words))
        form, more = _form(effect, effect.main, words)
        slots.update(more)
        comparison = "Small groups" if form == "sparse" else slots["comparison"]
    texts = (
        _FORMS.get(f"{form}, yes/no", _FORMS[form]) if words.unit is Unit.POINTS else _FORMS[form]
    )
    title, sentence = (capitalised(text.format(**slots)) for text in texts)
    if effect.main is not None and form != "sparse":
        sentence = " ".join([sentence, *_limits(effect, effect.main, words, slots)])
        if effect.main.gap.is_joint:
            title, comparison = (
                f"{each}, jointly with {slots['tied']}" for each in (title, comparison)
            )
    if form == "unclear" and any(
        each.gap.is_clear and not each.is_quotable for each in effect.levels
    ):
        sentence += " Its clearest gaps are in groups too small to quote."
    if flips and form != "unclear":
        sentence += " Taken alone, the link runs the other way, so read it with the other factors."
    if effect.when_missing is not None and effect.when_missing[1].is_clear:
        count, gap = effect.when_missing
        sentence += (
            f" The {words.count(count)} with no value were about {words.change(gap.estimate)} than "
            f"those at the median ({words.span(gap.low, gap.high)})"
        )
        sentence += f", jointly with {slots['tied']}." if gap.is_joint else "."
    return Finding(form, title, sentence, capitalised(comparison))


def _limits(
    effect: Effect, main: Comparison, words: Vocabulary, slots: dict[str, str]
) -> list[str]:
    """Says which of the figures the combinations that never occur have changed."""
    quoted = [level for level in effect.levels if level.is_quotable]
    joint = [words.value(effect.variable, level.value) for level in quoted if level.gap.is_joint]
    sentences = []
    if effect.tied and any(gap.is_partial for gap in (main.gap, *(each.gap for each in quoted))):
        sentences.append(_PARTIAL.format(names=words.labels([effect.variable.name, *effect.tied])))
    if joint:
        sentences.append(_JOINT.format(**slots, levels=listing(joint, 3, "other")))
    return sentences


def _main_slots(effect: Effect, main: Comparison, words: Vocabulary) -> dict[str, str]:
    variable, name = effect.variable, words.label(effect.variable.name)
    start, end = (words.value(variable, value) for value in (main.start, main.end))
    slots = {
        "start": start,
        "end": end,
        "change": words.change(main.gap.estimate),
        "span": words.span(main.gap.low, main.gap.high),
    }
    if words.unit is Unit.POINTS:
        before, after = words.rates(main.gap.before, main.gap.after)
        slots.update(happening=words.happening, before=before, after=after)
    if variable.shape in (Shape.LEVELS, Shape.CURVE):
        compared = f"with {name} {end} rather than {start}"
        return {**slots, "comparison": f"{end} against {start}", "compared": compared}
    step = words.step(variable, main.start, main.end)
    return {**slots, "step": step, "comparison": step, "compared": f"{step} in {name}"}


def _form(effect: Effect, main: Comparison, words: Vocabulary) -> tuple[str, dict[str, str]]:
    if effect.levels and not all(effect.level(at).is_quotable for at in (main.start, main.end)):
        return "sparse", {}
    if any(gap.is_clear for _, gap in effect.moderated):
        return "interaction", _interaction_slots(effect, words)
    if len([level for level in effect.levels if level.is_quotable]) > 2 and main.gap.is_clear:
        return "levels", _level_slots(effect, main, words)
    if not main.gap.is_clear:
        return "unclear", {}
    if effect.legs:
        return "curve", _curve_slots(effect, words)
    return ("pair" if effect.variable.shape in (Shape.LEVELS, Shape.CURVE) else "numeric"), {}


def _level_slots(effect: Effect, main: Comparison, words: Vocabulary) -> dict[str, str]:
    quoted = [each for each in effect.levels if each.is_quotable and each.value != main.start]
    top, bottom = (
        f"{words.change(level.gap.estimate)}{measure} for "
        f"{words.value(effect.variable, level.value)} ({words.count(level.cases)})"
        for level, measure in ((quoted[0], f" in {words.outcome}"), (quoted[-1], ""))
    )
    most = effect.level(main.start).cases
    is_commonest = all(each.cases < most for each in effect.levels if each.value != main.start)
    return {"top": top, "bottom": bottom, "common": ", the most common" * is_commonest}


def _curve_slots(effect: Effect, words: Vocabulary) -> dict[str, str]:
    def stretch(leg: Comparison) -> str:
        start, end = (words.value(effect.variable, value) for value in (leg.start, leg.end))
        if not leg.gap.is_clear:
            return f"no clear difference between {start} and {end}"
        span = words.span(leg.gap.low, leg.gap.high)
        return f"about {words.change(leg.gap.estimate)} at {end} than at {start} ({span})"

    first, second = effect.legs
    course, then = _COURSES[_direction(first.gap), _direction(second.gap)]
    return {"course": course, "then": then, "first": stretch(first), "second": stretch(second)}


def _direction(gap: Gap) -> int:
    return (gap.low > 0) - (gap.high < 0)


def _interaction_slots(effect: Effect, words: Vocabulary) -> dict[str, str]:
    moderator = effect.moderator
    assert moderator is not None

    def case(value: float, gap: Gap, measure: str) -> str:
        where = f"with {words.label(moderator.name)} {words.value(moderator, value)}"
        if not gap.is_clear:
            return f"not clearly different{measure} {where}"
        return (
            f"about {words.change(gap.estimate)}{measure} {where} ({words.span(gap.low, gap.high)})"
        )

    ranked = sorted(effect.moderated, key=lambda pair: pair[1].estimate)
    first, second = ranked[0], ranked[-1]
    if not moderator.column.levels and second[0] < first[0]:
        first, second = second, first
    return {
        "moderator": words.label(moderator.name),
        "least": case(*first, f" in {words.outcome}"),
        "most": case(*second, ""),
    }
