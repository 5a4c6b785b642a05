"""How many rows could not be used, and whether incomplete rows differ from the rest."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from formsel.data.missing import complete_cases, incomplete_rows
from formsel.data.table import Table
from formsel.errors import FormselError
from formsel.families.base import Responses
from formsel.formula.syntax import names_in
from formsel.inference.evidence import Evidence
from formsel.pipeline.joint_outcomes import SurvivalOutcome
from formsel.pipeline.model import Model
from formsel.pipeline.outcome import Outcome
from formsel.pipeline.run import Run
from formsel.pipeline.spells import in_one_piece
from formsel.results.messages import Cases, Message, Number, Response
from formsel.results.verdicts import Status, Verdict, caution_if
from formsel.support.arrays import Floats

RANK = 80


def check(evidence: Evidence) -> Verdict:
    study, found = evidence.run.study, _incomplete_rows(evidence.run)
    read, lost = len(study.source), len(study.source) - len(study.rows)
    slots: dict[str, object] = {"read": Cases(read), "lost": Number(lost), "differ": ""}
    if found is not None and found.differs:
        means = {
            "mean": Response(found.mean, beside=(found.others_mean,)),
            "others": Response(found.others_mean, beside=(found.mean,)),
        }
        slots["differ"] = Message("checks.rows_lost.differ", **means)
        if study.missing_rule == "drop":
            return Verdict(Status.CAUTION, "differ", **slots)
    if not lost:
        return Verdict(Status.PASS, "filled" if study.gaps else "none", **slots)
    return caution_if(lost - study.zero_weight_rows > 0.1 * read, **slots)


@dataclass(frozen=True)
class IncompleteRows:
    """Rows that have a response but lack something else, against the complete ones."""

    count: int
    mean: float
    others_mean: float
    differs: bool


def _incomplete_rows(whole: Run) -> IncompleteRows | None:
    study = whole.study
    if not study.gaps:
        return None
    names = [*whole.encoded.preprocessor.needs, *(gap.column for gap in study.gaps)]
    try:
        read = study.rows_read.only(names)
        found = (read if whole.model.family.is_row_sum else in_one_piece(read)).gather(
            partial(_by_completeness, study.outcome, whole.model, float(whole.drawn.batch.y[0]))
        )
    except FormselError:
        return None
    (count, _, _, own), (others, _, _, others_own), (rows, total, squares, _) = *found, found.sum(0)
    if not count or not others:
        return None
    shift = abs(found[0, 1] / count - found[1, 1] / others)
    spread = math.sqrt(max(squares / rows - (total / rows) ** 2, 0))
    differs = shift > spread * max(0.1, 2.6 * math.sqrt(1 / count + 1 / others))
    return IncompleteRows(int(count), float(own / count), float(others_own / others), bool(differs))


def _by_completeness(outcome: Outcome, model: Model, origin: float, table: Table) -> Floats:
    """Counts the rows with gaps and those without, and sums y, y² and the actual value."""
    table = complete_cases(table, names_in(outcome.node))
    if not len(table):
        return np.zeros((2, 4))
    gappy = incomplete_rows(table, table.columns)
    with np.errstate(all="ignore"):
        y = np.nan_to_num(outcome.values(table, model.spec.evaluator)[0])
        terms = np.array([np.ones(len(y)), y - origin, (y - origin) ** 2, model.scale.restore(y)])
        found = np.array([terms[:, rows].sum(axis=1) for rows in (gappy, ~gappy)])
    if isinstance(outcome, SurvivalOutcome):
        ones = np.ones(len(y))
        whole = Responses(y, ones, ones, outcome.detail(table, model.spec.evaluator, ()), ones)
        for sums, rows in zip(found, (gappy, ~gappy), strict=True):
            sums[3] = sums[0] and sums[0] * outcome.family.observed(whole.take(rows))[0]
    return found
