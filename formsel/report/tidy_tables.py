"""The tidy tables that hold sentences."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from formsel.report.findings import findings
from formsel.report.reasons import reason
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Effect
from formsel.results.omissions import Omission
from formsel.results.results import Overview

_EFFECT_COLUMNS = (
    "variable comparison estimate low high share stability sentence unit start end together raw"
)


def effects_table(effects: Sequence[Effect], facts: Overview, words: Vocabulary) -> pd.DataFrame:
    rows = []
    for effect, found in zip(effects, findings(effects, facts, words), strict=True):
        row: dict[str, Any] = {
            "variable": effect.variable.name,
            "unit": facts.unit.value,
            "comparison": found.comparison,
            "sentence": found.sentence,
        }
        row["share"] = effect.share
        row["together"] = list(effect.together)
        row["stability"] = np.nan if effect.stability is None else effect.stability
        if (main := effect.main) is not None:
            row.update(vars(main.difference), raw=main.raw(facts.unit))
            if not effect.has_private_end:
                row["start"], row["end"] = map(effect.variable.as_given, (main.start, main.end))
        rows.append(row | {"class": effect.event})
    columns = _EFFECT_COLUMNS.split()
    if facts.aspect is not None and facts.aspect.kind == "class":
        columns.append("class")
    return pd.DataFrame(rows, columns=columns)


def dropped_table(omissions: Sequence[Omission], words: Vocabulary) -> pd.DataFrame:
    rows = [(each.label, each.reason.value, reason(each, words)) for each in omissions]
    return pd.DataFrame(rows, columns=["term", "reason", "sentence"])
