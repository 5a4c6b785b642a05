"""Settles whether the rows with missing values are dropped or filled."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from formsel.chunks.passes import Chunks
from formsel.data.column import Column
from formsel.data.missing import FixedRows, MissingValues, fix_rows, incomplete_rows
from formsel.data.no_answers import Codes, stated
from formsel.data.table import Table
from formsel.errors import DataError

_MOST_OF_CLASS, _FEWEST_LOST = 0.25, 10  # the share and the count of its rows that may be dropped


def settled_rows(
    rows: Chunks[Table],
    count: int,
    stages: Sequence[Sequence[str]],
    targets: Sequence[str],
    missing: str,
) -> FixedRows:
    """Applies the rule, but under "auto" fills the gaps if a rare outcome would lose its rows."""
    fixed = fix_rows(rows, count, stages, missing)
    if missing == "auto" and fixed.rule == "drop" and _loses_a_class(rows, targets, fixed.gaps):
        return fix_rows(rows, count, stages, "fill")
    return fixed


def rule_for_gaps(
    missing: str, no_answers: Codes, targets: Collection[str], columns: Mapping[str, Column]
) -> str:
    """To give no answer is an answer, so by default such rows stay, with a flag."""
    for name, codes in no_answers.items():
        if missing == "error":
            raise DataError(
                f"{stated(name, codes, columns[name].kind)} Complete the table, or use "
                'missing="fill" or missing="drop".'
            )
        if missing == "auto" and name not in targets:
            return "fill"
    return missing


def _loses_a_class(
    rows: Chunks[Table], targets: Sequence[str], gaps: Sequence[MissingValues]
) -> bool:
    """A few incomplete rows may be most of a rare outcome, and then they must stay."""
    names = [gap.column for gap in gaps if gap.column not in targets]
    if not names or targets[1:]:
        return False

    def tally(table: Table) -> dict[float, tuple[int, int]]:
        column, is_lost = table[targets[0]], incomplete_rows(table, names)
        values = np.unique(column.present())[:3].tolist()
        return {
            x: (int((is_lost & (column.values == x)).sum()), int((column.values == x).sum()))
            for x in values
        }

    classes = rows.only([*targets, *names]).gather(tally).values()
    return len(classes) == 2 and any(
        lost >= max(_MOST_OF_CLASS * n, _FEWEST_LOST) for lost, n in classes
    )
