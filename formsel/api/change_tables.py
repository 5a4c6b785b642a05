"""A change as a mapping and a frame."""

import math
from typing import Any

import pandas as pd

from formsel.results.changes import ChangeResults

COMMON = "(all rows)"
_COLUMNS = "variable change mix rate level old new start end old_gap new_gap unit"


def level_of(results: ChangeResults) -> dict[str, float]:
    figures = ("change", "mix", "rate", "low", "high", "p_value")
    means = {"old": results.old.mean, "new": results.new.mean}
    return means | {name: getattr(results, name) for name in figures}


def variables_table(results: ChangeResults) -> pd.DataFrame:
    rows = []
    for each in results.variables:
        row: dict[str, Any] = {"variable": each.name, "change": each.change.value}
        row.update(mix=each.mix, rate=each.rate)
        if (makeup := each.makeup) is not None:
            row.update(old=makeup.old, new=makeup.new)
            if makeup.level is not None:
                row["level"] = makeup.variable.as_given(makeup.level)
            elif makeup.variable.is_date:
                row["old"], row["new"] = (makeup.variable.as_given(row[k]) for k in ("old", "new"))
        if (gaps := each.gaps) is not None:
            row["start"], row["end"] = map(gaps.variable.as_given, (gaps.start, gaps.end))
            row["old_gap"], row["new_gap"] = (
                math.nan if gap is None else gap for gap in (gaps.old, gaps.new)
            )
            row["unit"] = results.naming.unit.value
        rows.append(row)
    rows.append({"variable": COMMON, "change": "", "mix": 0.0, "rate": results.common_rate})
    return pd.DataFrame(rows, columns=_COLUMNS.split()).set_index("variable")
