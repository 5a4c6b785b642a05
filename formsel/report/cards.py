"""The notes beside a variable's chart."""

import math

from formsel.report.document import (
    Remark,
)
from formsel.report.vocabulary import Vocabulary, capitalised
from formsel.results.effects import Contrast, Difference, Effect, Unit
from formsel.results.messages import Cases, Columns, Message, Number, Response, Value
from formsel.results.results import Detail, Details, Results
from formsel.results.variables import FEWEST_QUOTED


def remarks(
    results: Results, effect: Effect, form: str, detail: Detail, words: Vocabulary
) -> list[Remark]:
    assert results.details is not None
    main, found = effect.main, list[tuple[str, Message]]()
    if main is not None and form not in ("sparse", "unclear"):
        found.append(("example", _example(results, results.details, effect, main, words)))
    found.append(("why", _why_kept(results, results.details, effect, words)))
    if main is not None and detail.unadjusted is not None and form != "sparse":
        found.append(_unadjusted(main.difference, detail.unadjusted, words))
    if covered := [
        name
        for omission in results.details.omissions
        if omission.detail == "closely" and omission.related == ((effect.variable.name,),)
        for name in omission.variables
    ]:
        found.append(("stands_in", Message("cards.stands_in", names=Columns(covered))))
    found.append(("scope", _scope(effect, words)))
    return [
        Remark(words.say(f"cards.headings.{key}"), capitalised(words.written(message)))
        for key, message in found
    ]


def _example(
    results: Results, details: Details, effect: Effect, main: Contrast, words: Vocabulary
) -> Message:
    variable, difference = effect.variable, main.difference
    start, end = (Value(variable, value) for value in (main.start, main.end))
    slots = {"name": words.label(variable.name), "start": start, "end": end}
    if words.unit is Unit.POINTS:
        before, after = (words.whole(1000 * rate) for rate in (difference.before, difference.after))
        return Message(
            "cards.example.rates", cases=Cases(1000), before=before, after=after, **slots
        )
    if words.unit is Unit.PERCENT and results.overview.scale != "deviance":
        median = details.median_response
        worth = words.amount(words.response, abs(median * difference.estimate / 100))
        size = words.size(difference.estimate)
        return Message("cards.example.percent", median=Response(median, 3), size=size, worth=worth)
    figures = next(
        (n for n in range(3, 9) if f"{difference.before:.{n}g}" != f"{difference.after:.{n}g}"), 3
    )
    means = {
        "before": Response(difference.before, figures),
        "after": Response(difference.after, figures),
    }
    return Message("cards.example.amounts", **slots, **means)


def _why_kept(results: Results, details: Details, effect: Effect, words: Vocabulary) -> Message:
    key = "cards.share" if results.effects[1:] else "cards.only_factor"
    share = Message(key, share=words.percent(effect.share * results.overview.r2))
    if not results.overview.is_selected:
        return Message("cards.all_kept", share=share)
    if effect.is_forced:
        return Message("cards.required", share=share)
    if effect.stability is None:
        return share
    chosen = str(round(effect.stability * details.resamples))
    return Message("cards.chosen_again", share=share, chosen=chosen, reruns=str(details.resamples))


def _unadjusted(difference: Difference, alone: float, words: Vocabulary) -> tuple[str, Message]:
    ratio, change = (
        alone / difference.estimate if difference.estimate else math.inf,
        words.change(alone),
    )
    if not difference.is_clear:
        return "alone", Message("cards.alone.unclear", change=change)
    if 0.8 <= ratio <= 1.25:
        return "alone", Message("cards.alone.same", change=change)
    heading = "reversed" if ratio < 0 else "bigger" if ratio > 1 else "smaller"
    return heading, Message("cards.alone.different", change=change)


def _scope(effect: Effect, words: Vocabulary) -> Message:
    if not effect.levels:
        low, high = (words.value(effect.variable, value, 3) for value in effect.variable.bulk)
        return Message("cards.scope.numeric", low=low, high=high)
    if effect.unlisted:
        count = Number(len(effect.levels) + effect.unlisted)
        return Message("cards.scope.many", groups=count, fewest=FEWEST_QUOTED)
    groups, small = str(len(effect.levels)), sum(not each.is_quotable for each in effect.levels)
    if not small:
        fewest = Cases(min(level.cases for level in effect.levels))
        return Message("cards.scope.levels", groups=groups, fewest=fewest)
    return Message("cards.scope.small", groups=groups, fewest=FEWEST_QUOTED, small=str(small))
