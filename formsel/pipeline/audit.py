"""What became of each column of the table, before any model is fitted."""

import numpy as np
import pandas as pd

from formsel.chunks.passes import Chunks, Held
from formsel.data.column import Column
from formsel.data.table import Table, joined
from formsel.data.value_counts import Distinct
from formsel.formula.syntax import names_in
from formsel.pipeline.study import Study
from formsel.support.cores import in_parallel

_MANY_ROWS = 20_000
_COLUMNS = ["column", "kind", "distinct", "gaps", "status", "note"]


def audit(study: Study) -> pd.DataFrame:
    gaps = {gap.column: gap for gap in study.gaps}
    notes: dict[str, list[str]] = {name: [] for name in study.source.names}
    for gap in study.gaps:
        notes.setdefault(gap.column, []).append(
            "gaps filled" if gap.action == "filled" else "rows with gaps dropped"
        )
    for doubt in study.doubts:
        notes[doubt.column].append(str(doubt))
    statuses = {
        **dict.fromkeys(study.variables, "candidate"),
        **study.other_roles,
        **dict.fromkeys(names_in(study.response), "response"),
    }
    rows, pilot, distinct = [], study.rows.pilot, _distinct(study.rows.chunks)
    for name in study.source.names:
        row: dict[str, object] = {"column": name, "status": statuses.get(name, "excluded")}
        row["note"] = "; ".join(notes[name])
        if name in study.held_out:
            row.update(status="held out", note=study.held_out[name].value)
        elif name in distinct and name not in study.witnesses:
            row["kind"] = pilot[name].kind.value
            row["gaps"] = gaps[name].rows if name in gaps else 0
            row["distinct"] = min(distinct[name], len(study.rows))
        rows.append(row)
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"distinct": "Int64", "gaps": "Int64"})


def _distinct(chunks: Chunks[Table]) -> dict[str, int]:
    if isinstance(chunks, Held):
        tables, names = chunks.chunks, list(chunks.chunks[0].columns)
        spread = in_parallel if sum(map(len, tables)) > _MANY_ROWS else map
        counts = spread(lambda name: _count(joined([t.only([name]) for t in tables])[name]), names)
        return dict(zip(names, counts, strict=True))
    found = chunks.gather(
        lambda table: {name: Distinct.of(each.present()) for name, each in table.columns.items()}
    )
    return {name: each.count for name, each in found.items()}


def _count(column: Column) -> int:
    if column.levels:
        return int(np.count_nonzero(column.counts()))
    return len(np.unique(column.present()))
