"""Words the reason why each term or column is not in the model."""

from collections.abc import Sequence

from formsel.report.document import (
    LeftOut,
)
from formsel.report.vocabulary import Vocabulary
from formsel.results.messages import Cases, Columns, Message, Value
from formsel.results.omissions import Omission, Reason
from formsel.results.variables import Shape

_MOST_SENTENCES = 70


def left_out(omissions: Sequence[Omission], words: Vocabulary) -> list[LeftOut]:
    most = _MOST_SENTENCES if len(omissions) <= 2 * _MOST_SENTENCES else _MOST_SENTENCES // 3
    return [
        LeftOut(
            words.say(f"reasons.headings.{why.name.lower()}"),
            [(each.label, reason(each, words)) for each in group[:most]],
            [each.label for each in group[most:]],
        )
        for why in Reason
        if (group := [each for each in omissions if each.reason is why])
    ]


def reason(omission: Omission, words: Vocabulary) -> str:
    detail = omission.detail
    if omission.has_link:
        detail = "linked"
    elif omission.reason is Reason.ALIASED and not omission.related:
        detail = "constant"
    limits = _limits(omission, words)
    key = f"{omission.reason} {detail}".strip() + (" within" if limits else "")
    return words.sentence(
        f"reasons.{key.replace(' ', '_')}",
        name=_subject(omission),
        related=Columns([name for names in omission.related for name in names]),
        cases=Cases(omission.cases),
        limits=limits,
    )


def _subject(omission: Omission) -> Message | Columns:
    if omission.is_form:
        return Message("reasons.term", term=omission.label)
    names = Columns(omission.variables)
    return Message("reasons.combination", names=names) if omission.variables[1:] else names


def _limits(omission: Omission, words: Vocabulary) -> Message | None:
    variable, values, limits = omission.variable, omission.values, omission.limits
    if variable is None or values is None or limits is None:
        return None
    low, high = map(words.change, sorted(limits, key=abs) if limits[1] < 0 else limits)
    if variable.shape is Shape.LEVELS:
        return Message("reasons.levels", level=Value(variable, values[0]), low=low, high=high)
    return Message("reasons.numeric", step=words.step(variable, *values), low=low, high=high)
