"""The title and the sentences of each kept variable."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from formsel.errors import listing
from formsel.report import english, pairs, places
from formsel.report.comparisons import Comparison, Slots, gap_slots, signed_gap
from formsel.report.courses import Course, course_of
from formsel.report.document import Finding
from formsel.report.english import TIME_ITSELF, capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results import catalogue
from formsel.results.effects import Contrast, Effect
from formsel.results.messages import Cases, Columns, Message, Value
from formsel.results.results import Overview
from formsel.results.variables import FEWEST_QUOTED, Shape, Variable

_SAME = 1.25  # a gap within this factor of another needs no explaining


def findings(effects: Sequence[Effect], facts: Overview, words: Vocabulary) -> list[Finding]:
    """Words each effect, as among similar rows if the model holds anything else."""
    among = among_whom(effects, facts, words)
    spoken = ((effect, words.about(effect.event)) for effect in effects)
    return [_authored(effect, _finding(effect, own, among), own) for effect, own in spoken]


def among_whom(effects: Sequence[Effect], facts: Overview, words: Vocabulary) -> str:
    return words.say("findings.among" if effects[1:] or facts.has_offset else "findings.alone")


def along(effect: Effect, words: Vocabulary) -> str:
    """Gives 'with age', or 'over time'."""
    name = words.label(effect.variable.name)
    is_time = words.calendar_of(effect.variable) in ("date", "year") and name in TIME_ITSELF
    key = "over_time" if is_time else "along" if effect.variable.is_graded else "by"
    return words.say(f"findings.{key}", name=name)


def _finding(effect: Effect, words: Vocabulary, among: str) -> Finding:
    main, variable = effect.main, effect.variable
    slots: Slots = {"name": words.label(variable.name), "among": among}
    if main is None or effect.is_sparse:
        return _without_figures(effect, words, slots)
    slots |= gap_slots(main.difference, words) | {"along": along(effect, words)}
    comparison = Comparison(variable, main, words)
    if pairs.leads(effect):
        found = pairs.finding(effect, words, among)
    elif _misfit_leads(effect):
        found = _of_misfit(effect, comparison, words, slots)
    elif not main.difference.is_clear:
        found = _of_unclear(comparison, words, slots)
    else:
        found = _of_course(effect, course_of(effect, words), words, slots)
    ends = {"start": Value(variable, main.start), "end": Value(variable, main.end)}
    compared = words.sentence("findings.comparison", **ends)
    if main.difference.is_joint:
        compared = words.say("findings.jointly", text=compared, tied=Columns(effect.tied))
    asides = map(capitalised, map(words.written, _asides(effect, found.form, words)))
    return replace(found, comparison=compared, asides=[*found.asides, *asides])


def _of_unclear(comparison: Comparison, words: Vocabulary, slots: Slots) -> Finding:
    slots |= comparison.slots(False, (1, 0))
    title = words.sentence("findings.unclear.title", **slots)
    detail = words.sentence("findings.unclear.detail", **slots)
    if (groups := comparison.contrast.quotable) and groups[0].differs_from(groups[1]):
        # The actual figures do differ, so the title must say that it is about the adjusted ones.
        plain = words.say("findings.unclear.title", **slots)
        title = words.sentence("findings.adjusted_title", among=slots["among"], title=plain)
        detail = words.sentence("findings.unclear.range", **slots)
    if comparison.has_actual:
        detail += " " + words.sentence("findings.unclear.actual", **comparison.slots(True, (1, 0)))
    return Finding("unclear", title, detail, "")


def _misfit_leads(effect: Effect) -> bool:
    """Tells whether what a line misses is the finding, rather than a remark on it."""
    assert effect.main is not None
    if effect.misfit is None or effect.variable.shape not in (Shape.STRAIGHT, Shape.LOGGED):
        return False
    return effect.misfit.is_large or not effect.main.difference.is_clear


def _without_figures(effect: Effect, words: Vocabulary, slots: Slots) -> Finding:
    form = "sparse" if effect.is_sparse else "joint"
    if not effect.is_estimable:
        form = "not_estimable" if effect.tied else "too_few_values"
    slots |= {
        "partners": words.labels(effect.partners) or Message("findings.other_factors"),
        "tied": words.labels(effect.tied),
        "fewest": FEWEST_QUOTED,
    }
    title, detail, comparison = (
        words.sentence(f"findings.{form}.{x}", **slots) for x in ("title", "detail", "comparison")
    )
    return Finding(form, title, detail, comparison)


def _of_course(effect: Effect, course: Course, words: Vocabulary, slots: Slots) -> Finding:
    form, comparison, is_actual, order, more = course
    main = comparison.contrast
    key = f"findings.titles.{form}"
    figures = comparison.slots(is_actual, order)
    if form in ("rises", "falls") and (bare := comparison.bare_ends(is_actual)):
        key = f"{key}_bare"
        more = bare | {"go": words.verb("goes", slots["name"])}
    title = words.say(key, **slots, **more, **figures)
    if not is_actual:
        title = words.say("findings.adjusted_title", among=slots["among"], title=title)
    ends = {"before": comparison.text(0, False), "after": comparison.text(1, False)}
    where = {"at_start": comparison.place(0, False, False), "at_end": comparison.place(1, False)}
    values = {"start": Value(effect.variable, main.start), "end": Value(effect.variable, main.end)}
    kind = "levels" if order == (1, 0) else "rise" if main.difference.estimate > 0 else "fall"
    kind += "_part" if comparison.beyond else ""
    key = f"findings.{'adjusted' if is_actual else 'range'}.{kind}"
    parts = [words.sentence(key, **slots, **ends, **where, **values)]
    if comparison.has_actual and (relation := _relation(effect, is_actual)):
        actual = comparison.slots(True, tuple(at for at in order if at < 2))
        is_explained = effect.confounder and relation != "similar"
        key = f"findings.actual.{relation}{'_by' if is_explained else ''}"
        other = effect.confounder and _as_trait(effect.confounder, words)
        parts.append(words.sentence(key, other=other, **actual))
    if main.difference.is_joint:
        parts.append(words.sentence("findings.joint_gap", tied=Columns(effect.tied)))
    basis = basis_of(comparison, order, words)
    return Finding(form, capitalised(title), " ".join(parts), "", (), basis, is_actual)


def _as_trait(variable: Variable, words: Vocabulary) -> str:
    """Gives what two groups may differ in, which for a flag such as 'married' is a share."""
    name = words.label(variable.name)
    part, noun = english.part_of(name)
    if not variable.is_flag or part in (english.Part.THING, english.Part.DAY):
        return name
    return words.say(f"findings.traits.{part.name.lower()}", name=noun, names=english.plural(noun))


def _relation(effect: Effect, is_actual: bool) -> str | None:
    """Says how the actual gap stands to the adjusted one, if the title has not shown it."""
    assert effect.main is not None
    ratio = effect.main.raw_ratio
    if is_actual:
        if 1 / _SAME <= ratio <= _SAME or not effect.confounder:
            return None
        return "partly" if ratio > 1 else "masked"
    if effect.reverses:
        return "reversed"
    return "wider" if ratio > _SAME else "hidden" if ratio < 1 / _SAME else "similar"


def basis_of(comparison: Comparison, order: Sequence[int], words: Vocabulary) -> str:
    """Says which rows the actual figures are counted from, and how many they are."""
    parts: list[str] = []
    for at in order:
        if (group := comparison.stops[at].group) is None:
            return ""
        count = words.whole(group.cases) if parts else words.count(group.cases)
        place = f"({comparison.rows(at)})"
        is_number = group.band.is_single and not comparison.variable.levels
        is_flag = places.truth(comparison.variable, comparison.stops[at].value, words) is not None
        part, _ = english.part_of(words.label(comparison.variable.name))
        reads_as_phrase = part in (english.Part.THING, english.Part.DAY) if is_flag else is_number
        if reads_as_phrase:
            place = comparison.place(at, True, not parts)
        parts.append(f"{count} {place}")
    return words.sentence("findings.basis", groups=listing(parts))


def _of_misfit(effect: Effect, comparison: Comparison, words: Vocabulary, slots: Slots) -> Finding:
    """A line that misses the pattern must not be quoted as if it were the finding."""
    misfit, main = effect.misfit, comparison.contrast
    assert misfit is not None
    actual, predicted = words.means(misfit.actual, misfit.predicted)
    slots |= {
        "actual": actual,
        "predicted": predicted,
        "where": places.within(effect.variable, misfit.band, words),
    }
    slots |= comparison.slots(False, (1, 0))
    side = "above" if misfit.actual > misfit.predicted else "below"
    title = words.sentence(f"findings.misfit.{side}", **slots)
    key = "findings.misfit.line" if main.difference.is_clear else "findings.misfit.flat"
    return Finding("misfit", title, words.sentence(key, **slots), "", leads_with_actual=True)


def _asides(effect: Effect, form: str, words: Vocabulary) -> Iterator[Message | str]:
    assert effect.main is not None
    if effect.moderator is not None and not pairs.leads(effect):
        yield pairs.aside(effect, words)
    if effect.together:
        yield Message("findings.together", names=Columns(effect.together))
    if effect.misfit is not None and form != "misfit":
        actual, predicted = words.means(effect.misfit.actual, effect.misfit.predicted)
        where = places.within(effect.variable, effect.misfit.band, words)
        yield Message("findings.misfit.aside", where=where, actual=actual, predicted=predicted)
    yield from _limits(effect, effect.main, words)
    if form == "unclear" and any(
        x.difference.is_clear and not x.is_quotable for x in effect.levels
    ):
        yield Message("findings.small_groups")
    if effect.when_missing is not None and effect.when_missing[1].is_clear:
        count, difference = effect.when_missing
        key = "findings.missing_jointly" if difference.is_joint else "findings.missing"
        yield Message(
            key, cases=Cases(count), tied=Columns(effect.tied), **gap_slots(difference, words)
        )


def _limits(effect: Effect, main: Contrast, words: Vocabulary) -> Iterator[Message]:
    """Says which of the figures the combinations that never occur have changed."""
    quoted = [level for level in effect.levels if level.is_quotable]
    if effect.tied and (
        main.difference.is_partial or any(each.difference.is_partial for each in quoted)
    ):
        yield Message("findings.partial", names=Columns([effect.variable.name, *effect.tied]))
    joint = [x.value for x in quoted if x.difference.is_joint and x.value != main.end]
    if joint:
        levels = listing((places.label(effect.variable, each, words) for each in joint), 3, "other")
        yield Message("findings.joint_levels", levels=levels, tied=Columns(effect.tied))


def _authored(effect: Effect, finding: Finding, words: Vocabulary) -> Finding:
    """Puts the author's own title and sentence in place of ours."""
    style = words.style(effect.variable.name)
    main = effect.main
    if not style.title and not style.sentence:
        return finding
    slots = {name: getattr(words, name) for name in catalogue.COMMON_SLOTS}
    slots["name"] = words.label(effect.variable.name)
    if main is not None and not effect.is_sparse:
        comparison = Comparison(effect.variable, main, words)
        slots["gap"] = words.size(main.difference.estimate)
        slots["range"] = signed_gap(main.difference, words)[1]
        for at, end in enumerate(("start", "end")):
            slots[end] = words.value(effect.variable, comparison.stops[at].value)
            slots[f"adjusted_{end}"] = comparison.text(at, False)
            slots[f"actual_{end}"] = comparison.text(at, True) if comparison.has_actual else "–"
    title, text = (
        catalogue.filled(each, lambda name: slots.get(name, "–"))
        for each in (style.title, style.sentence)
    )
    finding = replace(finding, title=title or finding.title)
    return replace(finding, detail=text, asides=()) if text else finding
