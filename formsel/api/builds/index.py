"""The page that lists a build's segments, and its table of segments against variables."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from formsel.api.builds.crosstab import CommonComparison, Crosstab
from formsel.options.style import ReportOptions
from formsel.report.branding import look
from formsel.report.english import capitalised
from formsel.report.templating import render
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Difference, Unit
from formsel.results.messages import Value
from formsel.support.spreadsheets import as_text

_MOST_COLUMNS = 12


@dataclass(frozen=True)
class Entry:
    """One segment, as the index lists it."""

    label: str
    rows: int
    status: str
    text: str
    paths: Sequence[Path]
    changes: Sequence[Path]
    """These are the paths that hold its change reports."""


def index_page(
    path: Path,
    by: str,
    entries: Sequence[Entry],
    table: Crosstab | None,
    words: Vocabulary,
    options: ReportOptions,
) -> bytes:
    home = path.parent.absolute()
    shown = table.comparisons[:_MOST_COLUMNS] if table else []
    means = _means(table.means, words) if table else [""] * len(entries)
    rows = [
        {
            **vars(entry),
            "count": words.count(entry.rows),
            "mean": means[at],
            "gaps": [_cell(each.gaps[at], words) for each in shown],
            "links": [_link(each, entry, home, words) for each in entry.paths],
        }
        for at, entry in enumerate(entries)
    ]
    context = {
        **look(options),
        "say": words.say,
        "title": options.title or capitalised(words.label(words.response)),
        "by": words.label(by),
        "by_heading": capitalised(words.label(by)),
        "segments": rows,
        "comparisons": [_heading(each, words) for each in shown],
        "more": len(table.comparisons) - len(shown) if table else 0,
        "mean_heading": _mean_heading(words),
        "note": words.sentence(f"segments.note.{words.unit.name.lower()}"),
        "download": path.with_suffix(".csv").name,
        "full": False,
    }
    return render("index.html.j2", context, options.templates).encode()


def index_csv(by: str, entries: Sequence[Entry], table: Crosstab, words: Vocabulary) -> bytes:
    """Each variable has four columns: its gap, the ends of its range, and whether it is clear."""
    header = [capitalised(words.label(by)), capitalised(words.rows), _mean_heading(words)]
    style = words.style(words.response)
    times = 1 if words.unit is Unit.POINTS else style.times
    unit = {Unit.RESPONSE: style.unit, Unit.PERCENT: "%"}.get(words.unit, words.unit.value)
    for each in table.comparisons:
        label, comparison = _heading(each, words)
        header.append(f"{label}: {comparison}" + (f" ({unit})" if unit else ""))
        header += [words.say(f"segments.csv.{x}", name=label) for x in ("low", "high", "clear")]
    rows: list[list[Any]] = [list(map(as_text, header))]
    for at, (entry, mean) in enumerate(zip(entries, table.means, strict=True)):
        rows.append([as_text(entry.label), entry.rows, "" if mean is None else mean * times])
        for gap in (each.gaps[at] for each in table.comparisons):
            rows[-1] += _figures(gap, times if words.unit is Unit.RESPONSE else 1, words)
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return content.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses a code page


def _link(path: Path, entry: Entry, home: Path, words: Vocabulary) -> tuple[str, str]:
    name = path.suffix[1:].upper()
    name = words.say("segments.changes", format=name) if path in entry.changes else name
    return name, quote(Path(os.path.relpath(path.absolute(), home)).as_posix())


def _figures(gap: Difference | None, times: float, words: Vocabulary) -> list[Any]:
    if gap is None:
        return [""] * 4
    mark = words.say("segments.clear" if gap.is_clear else "segments.unclear")
    return [*(each * times for each in (gap.estimate, gap.low, gap.high)), as_text(mark)]


def _heading(comparison: CommonComparison, words: Vocabulary) -> tuple[str, str]:
    variable = comparison.variable
    start, end = Value(variable, comparison.start), Value(variable, comparison.end)
    text = words.say("segments.comparison", start=start, end=end)
    return capitalised(words.label(variable.name)), text


def _mean_heading(words: Vocabulary) -> str:
    return words.sentence("segments.rate" if words.unit is Unit.POINTS else "segments.average")


def _means(means: Sequence[float | None], words: Vocabulary) -> list[str]:
    place = words.place_of_means([each for each in means if each is not None] or [0])
    return ["" if each is None else words.mean(each, place) for each in means]


def _cell(gap: Difference | None, words: Vocabulary) -> dict[str, Any] | None:
    if gap is None:
        return None
    low, high = words.signed(gap.low), words.signed(gap.high)
    span = words.say("phrases.span", low=low, high=high)
    return {"gap": words.signed(gap.estimate), "range": span, "is_clear": gap.is_clear}
