"""Whether a few rows sway the fit, by Cook's distance, and what the search finds without them."""

import numpy as np

from formsel.data.table import Table
from formsel.inference.evidence import Evidence
from formsel.pipeline.run import Run
from formsel.results.messages import Cases, Columns, Joined, Message, Response
from formsel.results.verdicts import Status, Verdict

RANK = 30
_MUCH = 0.1
_KEY = "checks.extreme_rows"


def check(evidence: Evidence) -> Verdict:
    whole, found, without = evidence.run, evidence.extremes, evidence.without_extremes
    if not found:
        return Verdict(Status.PASS)
    positions = [each.position for each in found]
    names = whole.study.rows.chunks.only([]).gather(
        lambda table: {at: _shareable_name(table, at) for at in positions if at in table.positions}
    )
    key = f"{_KEY}.row" if whole.model.family.predicts_probability else f"{_KEY}.row_with_value"
    listed = [Message(key, name=names[x.position], value=Response(x.actual, 7)) for x in found]
    refit = _refit(whole, without, "one" if len(found) == 1 else "several")
    if without is None or _differs(evidence, without):
        return Verdict(
            Status.CAUTION, extremes=Joined(listed), refit=refit, cases=Cases(len(found))
        )
    return Verdict(Status.PASS, "slight", extremes=Joined(listed), refit=refit)


def _differs(evidence: Evidence, without: Run) -> bool:
    """Tells whether a leading variable goes, or the fit or most predictions move much."""
    whole, table = evidence.run, evidence.run.study.rows.drawn
    if any(
        set(whole.near_copies.group(x)).isdisjoint(without.model.spec.subjects)
        for x in evidence.leading
    ):
        return True
    before, after = (
        each.mean(each.linear(each.cleaning.apply(table), allow_unseen=True))
        for each in (whole.model, without.model)
    )
    moved = np.median(np.abs(after - before)) > _MUCH * 2 * np.median(
        np.abs(before - np.median(before))
    )
    return bool(moved) or abs(whole.fitted.r2 - without.fitted.r2) > _MUCH / 2


def _refit(whole: Run, without: Run | None, number: str) -> Message:
    if without is None:
        return Message(f"{_KEY}.nothing_left.{number}")
    before, after = (
        {name for term in each.model.spec.terms for name in term.variables}
        for each in (whole, without)
    )
    changes = [
        Message(f"{_KEY}.{verb}", names=Columns(sorted(names)))
        if len(names) < 3
        else Message(f"{_KEY}.{verb}_many", count=str(len(names)))
        for verb, names in (("drops", before - after), ("adds", after - before))
        if names
    ]
    old, new = (str(round(100 * max(each.fitted.r2, 0))) for each in (whole, without))
    key = f"{_KEY}.{'same_fit' if old == new else 'other_fit'}.{number}"
    return Message(key, change=Joined(changes or [Message(f"{_KEY}.keeps")]), old=old, new=new)


def _shareable_name(table: Table, position: int) -> str:
    """A frame may be indexed by e-mail addresses, which must not reach a report."""
    name = table.row_name(position)
    return f"number {position + 1:,}" if "@" in name else name
