"""The charts of a penalised search: its path, and the error by which its penalty was chosen."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from formsel.report.charts.kinds import ADJUSTED, Chart, LineChart, Mark, Scale, Series
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.results import Shrinkage
from formsel.support.arrays import Floats

_STYLES: tuple[Literal["line", "dashed"], ...] = ("line", "dashed")
_LOOKS = [(colour, style) for style in _STYLES for colour in (0, 2, 3, 1)]


def path_chart(path: Shrinkage, words: Vocabulary) -> LineChart | None:
    """Draws the terms that grow largest."""
    is_shown = path.penalties > 0
    if is_shown.sum() < 2 or not path.subjects:
        return None
    sizes = path.sizes[is_shown]
    x = _halvings(path.penalties[is_shown], words)
    order = np.argsort(-np.abs(sizes).max(axis=0), kind="stable")[: len(_LOOKS)].tolist()
    names = [path.labels[at] or capitalised(words.labels(path.subjects[at])) for at in order]
    series = [
        Series(x.values, sizes[:, at], name, *look)
        for at, name, look in zip(order, names, _LOOKS, strict=False)
    ]
    caption = words.say("charts.path")
    if hidden := len(path.subjects) - len(order):
        caption += " " + words.say("charts.path_hidden", count=words.whole(hidden))
    y = Scale(np.append(sizes[:, order], 0), partial(words.number, figures=6))
    return LineChart(caption, x, y, series, has_zero_line=True, labels_lines=True)


def tuning_chart(tuning: pd.DataFrame, words: Vocabulary) -> Chart | None:
    if len(tuning) < 2 or not (tuning := tuning[np.isfinite(tuning["error"])])["chosen"].any():
        return None
    x = _halvings(tuning["penalty"].to_numpy(), words)
    errors = tuning["error"].to_numpy()
    at = int(tuning["chosen"].to_numpy().argmax())
    # A model that fits noise can miss by so much that the rest of the curve would look flat.
    y = Scale(errors[errors <= 1.5 * errors[0]], partial(words.number, figures=6))
    mark = Mark(x.values[at], errors[at], words.say("charts.chosen"), ADJUSTED)
    return LineChart(words.say("charts.tuning"), x, y, [Series(x.values, errors)], [mark])


def _halvings(penalties: Floats, words: Vocabulary) -> Scale:
    label = partial(words.number, figures=3)
    title = words.say("charts.halvings", highest=words.number(penalties[0], 3))
    return Scale(np.log2(penalties[0] / penalties), label, title)
