"""The questions that follow a selection: who stands out, and is there a gap?"""

from typing import Any

import pandas as pd

from formsel.api.stages import Stages
from formsel.inference.gains import gains
from formsel.report.rules import rule_text
from formsel.report.vocabulary import Vocabulary
from formsel.results.focus import Bridge, Step
from formsel.results.segments import Gains, Segment
from formsel.support.caching import cached_property
from formsel.support.cores import one_blas_thread

_SEGMENT_FIGURES = "rows share actual expected outcome_share unseen_rows unseen_actual"
_GAIN_FIGURES = "rows share reached reached_share rate"
_FOCUS_COLUMNS = "step estimate low high unit kind start end before after"


class Questions(Stages):
    """The members of `Selection` that give its segments, its gains and the gap of its focus."""

    @cached_property
    @one_blas_thread()
    def segments(self) -> pd.DataFrame:
        """The groups that stand out and that unseen rows confirm, the most notable first.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Class ~ int_rate + term", "examples/loans.csv", event="bad")
        >>> bool(fit.segments["actual"][0] > 2 * fit.segments["expected"][0])
        True
        """
        return segments_table(self._analysis.segments, self._words)

    @cached_property
    @one_blas_thread()
    def gains(self) -> pd.DataFrame:
        """What round numbers of the highest-ranked rows hold, by out-of-fold predictions.

        Examples
        --------
        >>> import formsel
        >>> fit = formsel.select("Class ~ int_rate + term", "examples/loans.csv", event="bad")
        >>> top = fit.gains.set_index("rows").loc[500]
        >>> bool(top["reached_share"] > 2 * top["share"])
        True
        """
        return gains_table(gains(self._analysis.evidence))

    @cached_property
    @one_blas_thread()
    def focus(self) -> pd.DataFrame:
        """The raw gap of the column in `focus=`, what each factor accounts for, and what is left.

        It is empty without that option.

        Examples
        --------
        >>> import formsel
        >>> formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | all_in()"
        >>> fit = formsel.select(formula, "examples/homes.csv", focus="Central_Air")
        >>> list(fit.focus["step"])
        ['raw gap', 'Year_Built', 'Gr_Liv_Area', 'adjusted gap']
        """
        return focus_table(self._analysis.bridge)


def segments_table(found: tuple[Segment, ...], words: Vocabulary) -> pd.DataFrame:
    table = pd.DataFrame(map(vars, found), columns=_SEGMENT_FIGURES.split()).astype(float)
    rules = [rule_text(each.conditions, words) for each in found]
    table.insert(0, "rule", pd.Series(rules, dtype="str"))
    return _with_whole_counts(table, "rows", "unseen_rows")


def gains_table(found: Gains | None) -> pd.DataFrame:
    rows = map(vars, found.at_round_numbers if found else ())
    table = pd.DataFrame(rows, columns=_GAIN_FIGURES.split()).astype(float)
    return _with_whole_counts(table, "rows")


def _with_whole_counts(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    return table.assign(**{name: table[name].round().astype("int64") for name in names})


def focus_table(found: Bridge | None) -> pd.DataFrame:
    if found is None:
        return pd.DataFrame(columns=_FOCUS_COLUMNS.split())
    start, end, given = found.start, found.end, found.variable.as_given
    shared = {"unit": found.unit.value, "start": given(start.value), "end": given(end.value)}

    def row(name: str, kind: str, step: Step, **means: float) -> dict[str, Any]:
        return {"step": name, "kind": kind, **vars(step), **shared, **means}

    rows = [
        row("raw gap", "raw", found.raw, before=start.actual, after=end.actual),
        *(row(each.variable.name, "factor", each.step) for each in found.parts),
        *([row("remainder", "remainder", found.remainder)] if found.remainder else []),
        row("adjusted gap", "adjusted", found.adjusted, before=start.adjusted, after=end.adjusted),
    ]
    return pd.DataFrame(rows, columns=_FOCUS_COLUMNS.split())
