"""The report's plain tables, as text."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from formsel.errors import listing
from formsel.report.document import Grid
from formsel.report.english import capitalised
from formsel.report.vocabulary import Vocabulary
from formsel.results.accuracy import Fifths
from formsel.results.effects import Unit
from formsel.results.messages import Message, Number


def _grid(
    key: str,
    columns: str,
    rows: Iterable[Sequence[Any]],
    text: Sequence[int],
    words: Vocabulary,
    most: int = 60,
    score: str = "",
) -> Grid:
    """`columns` holds the keys of the headings, and `text` the positions that hold no numbers."""
    slots = {"score": capitalised(score), "rows": capitalised(words.rows)}
    header = [words.say(f"grids.columns.{name}", **slots) for name in columns.split()]
    listed = list(rows)
    note = ""
    if len(listed) > most:
        note = words.say("grids.shortened", count=words.whole(len(listed) - most))
        listed = listed[:most]
    cells: list[Sequence[str]] = [list(map(words.written, row)) for row in listed]
    return Grid(words.say(f"grids.{key}"), header, cells, text, note)


def _p_value(p: float, words: Vocabulary) -> str:
    return f"<{words.number(0.001)}" if p < 0.001 else words.number(p)


def fifths_grid(groups: Fifths, words: Vocabulary) -> Grid:
    names = ["lowest", *["middle"] * (len(groups.cases) - 2), "highest"]
    if len(groups.cases) == 5:
        names = ["lowest_fifth", "second", "middle", "fourth", "highest_fifth"]
    columns = ["predictions", "rows", "predicted", "actual", "miss"]
    width = 4 if words.unit is Unit.POINTS else 5
    place = words.place_of_means([groups.predicted.min(), groups.predicted.max()])
    rows = (
        (
            Message(f"grids.groups.{name}"),
            words.whole(n),
            *(words.mean(each, place) for each in (x, y, miss)),
        )
        for name, n, x, y, miss in zip(
            names, groups.cases, groups.predicted, groups.actual, groups.miss, strict=False
        )
    )
    return _grid("fifths", " ".join(columns[:width]), (row[:width] for row in rows), [0], words)


def steps_grid(steps: pd.DataFrame, score: str, words: Vocabulary) -> Grid:
    rows = (
        (
            str(number),
            Message(f"grids.{step['action']}"),
            step["term"],
            str(step["df"]),
            Number(step["statistic"], 4),
            _p_value(step["p_value"], words),
            Number(step["score"], 6),
        )
        for number, step in enumerate(steps.to_dict("records"), 1)
    )
    return _grid(
        "steps", "step move term df statistic p score", rows, [0, 1, 2], words, score=score
    )


def ties_grid(ties: pd.DataFrame, score: str, words: Vocabulary) -> Grid:
    rows = (
        (tie["without"] or "–", tie["with"] or "–", Number(round(tie["behind"], 1), 3))
        for tie in ties.to_dict("records")
    )
    return _grid("ties", "without with behind", rows, [0, 1], words, score=score)


def models_grid(
    key: str, models: pd.DataFrame, kept: Sequence[str], score: str, words: Vocabulary
) -> Grid:
    """Each model is given by how it differs from the chosen one, unless listing it is shorter."""

    def described(terms: list[str]) -> str:
        more = [term for term in terms if term not in kept]
        fewer = [term for term in kept if term not in terms]
        if (more or fewer) and len(terms) <= len(more) + len(fewer):
            return listing(terms, 12) or words.say("grids.models.empty")
        if more and fewer:
            change = "swapped"
        elif more:
            change = "larger"
        else:
            change = "smaller" if fewer else "same"
        return words.say(f"grids.models.{change}", more=listing(more, 8), fewer=listing(fewer, 8))

    rows = (
        (
            str(model["size"]),
            described(model["terms"]),
            Number(model["score"], 6),
            Message("grids.proven" if model["proven"] else "grids.unproven"),
        )
        for model in models.to_dict("records")
    )
    return _grid(key, "size terms score exhaustive", rows, [0, 1, 3], words, 40, score)


def coefficients_grid(table: pd.DataFrame, words: Vocabulary) -> Grid:
    figures = ["estimate", "std_error", "low", "high"]
    if "hazard_ratio" in table:
        ends = {f"ratio_{end}": np.exp(table[end].clip(upper=700)) for end in ("low", "high")}
        table = table.assign(**ends)
        figures = ["estimate", "std_error", "hazard_ratio", *ends]
    rows = (
        (name, *(Number(row[key], 4) for key in figures), _p_value(row["p_value"], words))
        for name, row in zip(table.index, table.to_dict("records"), strict=True)
    )
    return _grid("coefficients", f"term {' '.join(figures)} p", rows, [0], words, 80)
