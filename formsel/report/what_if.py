"""Words the "What if?" section, and packs the numbers that its script works from."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.report.what_if_script import as_json, control_data, model_data, script, script_hash
from formsel.results.effects import Unit
from formsel.results.labels import label_of
from formsel.results.variables import Variable
from formsel.results.what_if import MOST_CONTROLS, Control, WhatIf

_MOST_FIGURES = 8
_SCRIPT_SENTENCES = {
    "range": ("low", "high"),
    "span": ("low", "high"),
    "number": ("name", "value"),
    "level": ("name", "value"),
    "rare": ("settings",),
    "rare_pair": ("first", "second"),
    "more": ("count",),
    **dict.fromkeys(("no_range", "undefined", "not_estimable", "missing", "flat"), ()),
}


class Slider(NamedTuple):
    low: str
    high: str
    step: str
    value: str
    ends: tuple[str, str]
    """These are its ends as a reader sees them."""


@dataclass(frozen=True)
class Field:
    name: str
    """It is empty for a cycle, which only moves its date."""
    label: str
    text: str
    """It gives the starting value."""
    slider: Slider | None
    options: list[tuple[str, str]]
    start: int
    may_be_missing: bool
    notes: list[str]


@dataclass(frozen=True)
class WhatIfSection:
    prediction: str
    value: str
    """This is the prediction unrounded."""
    range: str
    doubt: str
    """It is empty if the model predicts unseen rows better than a plain guess."""
    rivals: list[tuple[str, str]]
    """For a choice, each other class with its chance."""
    fields: list[Field]
    held_note: str
    held: list[tuple[str, str]]
    data: Markup
    script: Markup
    script_hash: str
    """It is the source that the page's Content-Security-Policy must allow."""


def what_if_section(found: WhatIf, words: Vocabulary) -> WhatIfSection:
    estimate, low, high = found.prediction
    figures = _figures(found, words)
    span = words.say("what_if.not_estimable" if math.isnan(estimate) else "what_if.no_range")
    if math.isfinite(low + high):
        ends = {"low": _outcome(low, figures, words), "high": _outcome(high, figures, words)}
        span = words.say("what_if.range", **ends)
    data = {
        "controls": [
            control_data(each)
            | {"label": words.label(each.variable.name), "texts": _texts(each, words)}
            for each in found.controls
        ],
        **model_data(found),
        "format": _format(figures, words),
        "sentences": {
            key: words.say(f"what_if.{key}", **{slot: f"{{{slot}}}" for slot in slots})
            for key, slots in _SCRIPT_SENTENCES.items()
        },
    }
    return WhatIfSection(
        prediction=_outcome(estimate, figures, words),
        value=repr(estimate) if math.isfinite(estimate) else "",
        range=span,
        doubt="" if found.beats_baseline else words.say("what_if.doubt"),
        rivals=[
            (capitalised(words.level(words.response, x)), _outcome(chance, figures, words))
            for x, chance in found.rivals
        ],
        fields=[_field(each, found, words) for each in found.controls],
        held_note=words.say("what_if.held", count=str(len(found.held)), most=str(MOST_CONTROLS)),
        held=[(capitalised(words.label(x.name)), _text(x, at, words)) for x, at in found.held],
        data=as_json(data),
        script=script(),
        script_hash=script_hash(),
    )


def _field(control: Control, found: WhatIf, words: Vocabulary) -> Field:
    variable = control.variable
    values = control.values.tolist()
    slider = None
    options = []
    if control.step is None:
        options = [(label_of(variable.as_given(x)), _text(variable, x, words)) for x in values]
    else:
        ends = _text(variable, values[0], words), _text(variable, values[-1], words)
        numbers = values[0], values[-1], control.step, values[control.start]
        if variable.is_date and control.step < 1:  # an hour is no exact decimal of a day
            numbers = values[0], values[-1] + control.step / 100, *numbers[2:]
        low, high, step, value = (repr(each).removesuffix(".0") for each in numbers)
        slider = Slider(low, high, step, value, ends)
    notes = [words.say("what_if.hidden_gaps")] if control.hides_gaps else []
    if control.omitted_levels:
        notes.append(words.say("what_if.omitted", count=str(control.omitted_levels)))
    if control.date is not None:
        date = words.label(found.controls[control.date].variable.name)
        notes.append(words.say("what_if.cycle", date=date))
    return Field(
        name=variable.name if control.date is None else "",
        label=capitalised(words.label(variable.name)),
        text=_text(variable, values[control.start], words),
        slider=slider,
        options=options,
        start=control.start,
        may_be_missing=control.may_be_missing,
        notes=notes,
    )


def _text(variable: Variable, value: float, words: Vocabulary) -> str:
    if variable.levels:
        return words.level(variable.name, variable.levels[int(value)])
    return words.value(variable, value)


def _texts(control: Control, words: Vocabulary) -> list[str] | None:
    """Leaves the script to write a date that has too many positions to list."""
    if control.listed < len(control.values):
        return None
    return [_text(control.variable, each, words) for each in control.values.tolist()]


def _outcome(value: float, figures: int, words: Vocabulary) -> str:
    if not math.isfinite(value):
        return "–"
    if words.unit is Unit.POINTS:
        lowest, highest = _rate_limits(figures)
        sign = "<" if value < lowest else ">" if value > highest else ""
        return f"{sign}{words.number(100 * min(max(value, lowest), highest), figures)}%"
    return words.amount(words.response, value, figures)


def _rate_limits(figures: int) -> tuple[float, float]:
    """Keeps a rate from being rounded to a certainty."""
    return 1e-6, 1 - 10.0**-figures


def _figures(found: WhatIf, words: Vocabulary) -> int:
    """Gives enough figures to tell the starting prediction from the ends of its range."""

    def are_distinct(figures: int) -> bool:
        texts = {_outcome(each, figures, words) for each in found.prediction}
        return len(texts) == len(set(found.prediction))

    fewest = 2 if words.unit is Unit.POINTS else 3
    return next(filter(are_distinct, range(fewest, _MOST_FIGURES)), fewest)


def _format(figures: int, words: Vocabulary) -> dict[str, object]:
    """Finds what stands around the outcome's digits by having the vocabulary write an example."""
    is_rate = words.unit is Unit.POINTS
    times = 100 if is_rate else words.style(words.response).times
    examples = (_outcome(each / times, figures, words) for each in (7, -7))
    positive, negative = (each.partition("7")[::2] for each in examples)
    return {
        "locale": re.split("[.@]", words.numbers.locale)[0].replace("_", "-"),
        "figures": figures,
        "times": times,
        "is_money": not is_rate and words.is_money(words.response),
        "limits": _rate_limits(figures) if is_rate else None,
        "positive": positive,
        "negative": negative,
    }
