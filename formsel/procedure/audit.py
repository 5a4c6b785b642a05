"""What became of each column of the table, before any model is fitted."""

import numpy as np
import pandas as pd

from formsel.arrays import Floats
from formsel.chunks.passes import Chunks, Held
from formsel.formula.syntax import names_in
from formsel.procedure.study import Study
from formsel.tables.table import Table
from formsel.tables.tallies import Distinct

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
        elif name in distinct:
            row["kind"], row["gaps"] = (
                pilot[name].kind.value,
                gaps[name].rows if name in gaps else 0,
            )
            row["distinct"] = distinct[name]
        rows.append(row)
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"distinct": "Int64", "gaps": "Int64"})


def _distinct(chunks: Chunks[Table]) -> dict[str, int]:
    def present(table: Table) -> dict[str, Floats]:
        return {name: each.values[~each.gaps()] for name, each in table.columns.items()}

    if isinstance(chunks, Held) and len(chunks.chunks) == 1:
        return {name: len(np.unique(each)) for name, each in chunks.first(present).items()}
    found = chunks.gather(lambda t: {name: Distinct.of(each) for name, each in present(t).items()})
    return {name: each.count for name, each in found.items()}
