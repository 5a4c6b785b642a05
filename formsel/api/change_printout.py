"""A change between two models as plain text, which is what printing `diff` shows."""

import math

import pandas as pd

from formsel.errors import listing
from formsel.results.changes import ChangeResults
from formsel.results.effects import Unit
from formsel.results.labels import label_of
from formsel.support.layout import figure, grid, paragraph


def changes_text(
    results: ChangeResults, parts: pd.DataFrame, table: pd.DataFrame, metrics: pd.DataFrame
) -> str:
    shares = [
        (str(name), change, _signed(mix), _signed(rate))
        for name, change, mix, rate in parts[["change", "mix", "rate"]].itertuples()
    ]
    totals = [(str(name), _shown(old), _shown(new)) for name, old, new in metrics.itertuples()]
    return "\n".join(
        [
            *map(paragraph, level_lines(results)),
            "",
            *grid(("variable", "change", "mix", "rate"), shares, (2, 3)),
            "",
            *_term_lines(table),
            "",
            *grid(("", "old", "new"), totals, (1, 2)),
        ]
    )


def level_lines(results: ChangeResults) -> list[str]:
    naming, old, new = results.naming, results.old.mean, results.new.mean
    name = naming.response if naming.event is None else f"{naming.response} = {naming.event}"
    if (aspect := naming.aspect) is not None and aspect.kind != "class":
        name = f"{name} or above" if aspect.classes else f"survival to {label_of(aspect.horizon)}"
    kind = "rate" if naming.unit is Unit.POINTS else "mean"
    # The two means get as many digits as it takes to tell them apart.
    digits = next((n for n in range(3, 12) if _long(old, n) != _long(new, n)), 3)
    ratio = f" ({new / old - 1:+.1%})" if old > 0 and new >= 0 else ""
    ends = f"from {_long(old, digits)} to {_long(new, digits)}{ratio}"
    change = f"The change is {_signed(results.change)}"
    if not math.isnan(results.low):
        verdict = _against_chance(results.is_clear)
        change += f" (95% range {_signed(results.low)} to {_signed(results.high)}), {verdict}"
    lines = [
        f"The {kind} of {name} went {ends}.",
        f"{change}.",
        f"Mix (other rows) accounts for {_signed(results.mix)}, and rate (like for like) for "
        f"{_signed(results.rate)}.",
    ]
    if results.is_rough:
        lines.append("A model was saved by an earlier release, so this split is rough.")
    return lines


def _against_chance(is_clear: bool) -> str:
    return "more than chance" if is_clear else "within chance"


def _long(value: float, digits: int) -> str:
    return figure(value) if digits == 3 else f"{value:,.{digits}g}"


def _signed(value: float) -> str:
    return f"+{figure(value)}" if value > 0 else figure(value + 0.0)


def _shown(value: float) -> str:
    return "" if pd.isna(value) else figure(value)


def _term_lines(table: pd.DataFrame) -> list[str]:
    rows = [
        (
            row["change"],
            row["term"],
            "coefficient" if row["measure"] == row["term"] else row["measure"],
            *(_shown(row[key]) for key in ("old", "new")),
            "" if pd.isna(row["z"]) else _against_chance(row["beyond_chance"]),
        )
        for row in table.to_dict("records")
    ]
    counts = (
        f"{table['term'][table['change'] == change].nunique()} {change}"
        for change in ("entered", "left", "moved")
    )
    lines = grid(
        ("change", "term", "measure", "old", "new", ""),
        sorted(rows, key=lambda row: row[0] == "steady"),
        (3, 4),
        most=len(rows),
    )
    legend = paragraph(
        "Strength is about the partial correlation. 'Within chance' means not shown to "
        "differ, at 5% over all these comparisons."
    )
    return [f"Terms: {listing(counts)}.", "", *lines, legend]
