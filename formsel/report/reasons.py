"""Words the reason why each term or column is not in the model."""

from collections.abc import Sequence

from formsel.report.comparisons import Slots
from formsel.report.document import LeftOut
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.messages import Cases, Columns, Message, Value
from formsel.results.omissions import Omission, Reason
from formsel.results.variables import Shape

_MOST_SENTENCES, _MOST_NOTES = 8, 70


def left_out(omissions: Sequence[Omission], words: Vocabulary) -> list[LeftOut]:
    is_brief = len(omissions) > _MOST_SENTENCES
    wording = _note if is_brief else reason
    # The longer the list, the fewer columns of each group get a note, to keep the section short.
    most = max(_MOST_NOTES**2 // max(len(omissions), _MOST_NOTES), _MOST_SENTENCES)
    return [
        LeftOut(
            words.say(f"reasons.headings.{why.name.lower()}"),
            [(_label(each, words), wording(each, words)) for each in group[:most]],
            [_label(each, words) for each in group[most:]],
            is_brief,
        )
        for why in Reason
        if (group := [each for each in omissions if each.reason is why])
    ]


def _label(omission: Omission, words: Vocabulary) -> str:
    label = capitalised(words.labels(omission.variables))
    return f"{label} ({omission.label})" if omission.is_form else label


def _key(omission: Omission) -> str:
    detail = omission.detail
    if omission.has_link:
        detail = "linked"
    elif omission.reason is Reason.ALIASED and not omission.related:
        detail = "constant"
    return f"{omission.reason} {detail}".strip().replace(" ", "_")


def _slots(omission: Omission) -> Slots:
    related = Columns([name for names in omission.related for name in names])
    return {"related": related, "cases": Cases(omission.cases)}


def reason(omission: Omission, words: Vocabulary) -> str:
    limits = _limits(omission, "reasons", words)
    key = f"reasons.{_key(omission)}{'_within' if limits else ''}"
    be = words.verb("is", words.labels(omission.variables) if not omission.variables[1:] else "")
    return words.sentence(key, name=_subject(omission), limits=limits, be=be, **_slots(omission))


def _note(omission: Omission, words: Vocabulary) -> str:
    if limits := _limits(omission, "notes", words):
        return words.written(limits)
    keys = (f"notes.{_key(omission)}", f"notes.{omission.reason.name.lower()}")
    return next((words.say(x, **_slots(omission)) for x in keys if x in words.sentences), "")


def _subject(omission: Omission) -> Message | Columns:
    if omission.is_form:
        return Message("reasons.term", term=omission.label)
    names = Columns(omission.variables)
    return Message("reasons.combination", names=names) if omission.variables[1:] else names


def _limits(omission: Omission, table: str, words: Vocabulary) -> Message | None:
    variable, values, limits = omission.variable, omission.values, omission.limits
    if variable is None or values is None or limits is None:
        return None
    place = words.place_of(max(limits, key=abs), *limits)
    if table == "notes":
        low, high = (words.signed(each, place) for each in limits)
        high = words.say("phrases.points", count=high) if words.is_in_points else high
    else:
        low, high = (words.change(each, place) for each in limits)
    has_many = (
        variable.shape is Shape.LEVELS
        and (len(variable.levels) > 2 or not variable.levels)
        and not variable.is_flag
    )
    start, end = (Value(variable, each) for each in values)
    return Message(
        f"{table}.{'levels' if has_many else 'two'}", start=start, end=end, low=low, high=high
    )
