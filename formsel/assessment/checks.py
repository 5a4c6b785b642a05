"""The checks: each turns measurements into a status. docs/assessment.md gives the limits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from scipy import special

from formsel.assessment import diagnostics
from formsel.assessment.evidence import Evidence

STABLE = 0.8
_CASES_PER_PARAMETER = 10
_HIGH_INFLATION = 10
_TOO_GOOD = 0.99


class Status(StrEnum):
    """Worst first."""

    STOP = "stop"
    CAUTION = "caution"
    PASS = "pass"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Verdict:
    status: Status
    case: str = ""
    """Which of a check's findings this is, where one status has several."""
    facts: dict[str, Any] = field(default_factory=dict)


_NOT_RUN = Verdict(Status.NOT_RUN)


def _caution_if(condition: object, **facts: Any) -> Verdict:
    return Verdict(Status.CAUTION if condition else Status.PASS, "", facts)


def _accuracy(evidence: Evidence) -> Verdict:
    if not evidence.run.kept.any():
        return Verdict(Status.STOP, "empty")
    if not evidence.accuracy:
        return Verdict(Status.STOP, "untested")
    if not evidence.beats_baseline:
        return Verdict(Status.STOP)
    if (found := evidence.accuracy).get("r2", 1) <= 0:
        is_closer = found["typical_miss"] < found["baseline_typical_miss"]
        return Verdict(Status.CAUTION, "big misses") if is_closer else Verdict(Status.STOP)
    return _caution_if(evidence.accuracy["model_scale_r2"] < 0.02)


def _chance(evidence: Evidence) -> Verdict:
    found = evidence.chance
    return _NOT_RUN if found is None else _caution_if(found.p_value > 0.05, **vars(found))


def _rows_lost(evidence: Evidence) -> Verdict:
    run = evidence.run
    read, gappy = len(run.study.source), diagnostics.gappy_rows(run)
    facts = {"read": read, "lost": read - len(run.study.rows), "gappy": gappy}
    if gappy is not None and gappy.differs and run.study.gap_rule == "drop":
        return Verdict(Status.CAUTION, "differ", facts)
    if facts["lost"] == 0:
        return Verdict(Status.PASS, "none" if not run.study.gaps else "filled", facts)
    return _caution_if(
        read - len(run.study.rows) - run.study.zero_weight_rows > 0.1 * read, **facts
    )


def _extreme_rows(evidence: Evidence) -> Verdict:
    return _caution_if(evidence.extremes)


def _rows_per_parameter(evidence: Evidence) -> Verdict:
    run, sample = evidence.run, evidence.run.drawn.sample
    cases, case = run.population.totals.repeats, ""
    if run.model.family.predicts_probability:
        cases, case = float(min(sample.cases @ sample.y, sample.cases @ (1 - sample.y))), "yes/no"
    if not len(run.columns):
        return _NOT_RUN
    each = cases / len(run.columns)
    return Verdict(
        Status.CAUTION if each < _CASES_PER_PARAMETER else Status.PASS, case, {"each": each}
    )


def _collinearity(evidence: Evidence) -> Verdict:
    run = evidence.run
    if run.kept.sum() < 2 or not run.model.estimates.has_intercept:
        return _NOT_RUN
    inflated = (
        term for term, factor in diagnostics.inflation(run).items() if factor > _HIGH_INFLATION
    )
    names = [run.study.terms[term].variables[0] for term in inflated]
    return _caution_if(names, names=names)


def _sign_flips(evidence: Evidence) -> Verdict:
    if evidence.run.kept.sum() < 2:
        return _NOT_RUN
    return _caution_if(evidence.sign_flips, names=evidence.sign_flips)


def _shape(evidence: Evidence) -> Verdict:
    found = (
        None
        if _is_perfect(evidence)
        else diagnostics.misshapes(evidence.run, evidence.influence.residuals)
    )
    return _NOT_RUN if found is None else _caution_if(found, misshapes=found)


def _uneven_error(evidence: Evidence) -> Verdict:
    applies = "uneven error" in evidence.run.model.family.checks and not _is_perfect(evidence)
    ratio = diagnostics.uneven_error(evidence.influence.residuals) if applies else None
    return _NOT_RUN if ratio is None else _caution_if(not 2 / 3 < ratio < 1.5, ratio=ratio)


def _calibration(evidence: Evidence) -> Verdict:
    groups = evidence.fifths
    if (
        groups is None
        or not evidence.run.model.family.predicts_probability
        or not evidence.run.kept.any()
    ):
        return _NOT_RUN
    gaps = groups.actual - groups.predicted
    z = gaps / np.sqrt(np.maximum(groups.predicted * (1 - groups.predicted), 1e-6) / groups.cases)
    is_off = (np.abs(z) > 3) & (np.abs(gaps) > np.minimum(0.05, groups.predicted / 2))
    worst = int(np.abs(z * is_off if is_off.any() else gaps).argmax())
    return _caution_if(is_off.any(), actual=groups.actual[worst], predicted=groups.predicted[worst])


def _overdispersion(evidence: Evidence) -> Verdict:
    model = evidence.run.model
    if "overdispersion" not in model.family.checks or model.event is not None:
        return _NOT_RUN
    if model.family.extra_parameters:
        return Verdict(Status.PASS, "estimated")
    df = evidence.run.population.totals.repeats - len(model.estimates.values)
    pearson = evidence.influence.sums.pearson
    is_over = pearson > 1.25 * df and special.chdtrc(df, pearson) < 0.01
    case = "yes/no" if is_over and model.family.predicts_probability else ""
    return Verdict(Status.CAUTION if is_over else Status.PASS, case, {"ratio": pearson / df})


def _separation(evidence: Evidence) -> Verdict:
    run = evidence.run
    if "separation" not in run.model.family.checks:
        return _NOT_RUN
    names = [name for term in run.fitted.separating for name in run.study.terms[term].variables]
    return _caution_if(names, names=names)


def _stability(evidence: Evidence) -> Verdict:
    run = evidence.run
    if not run.kept.any() or run.study.plan.directive.method == "all_in" or not evidence.stability:
        return _NOT_RUN
    shares = {name: evidence.stability_of(name) or 0.0 for name in evidence.shares.of}
    names = sorted((name for name in shares if shares[name] < STABLE), key=shares.__getitem__)
    return _caution_if(
        names, names=names, lowest=min(shares.values()), resamples=len(evidence.stability.chosen)
    )


def _leak(evidence: Evidence) -> Verdict:
    shares = evidence.shares.of
    if not shares:
        return _NOT_RUN
    copies = (
        each.column
        for each in evidence.run.study.doubts
        if each.kind == "near-copy of the response"
    )
    if names := [name for name in copies if name in shares]:
        return Verdict(Status.CAUTION, "copy", {"names": names})
    is_uncanny = max(evidence.accuracy.get(name, 0) for name in ("auc", "r2")) > _TOO_GOOD
    return _caution_if(is_uncanny, names=[max(shares, key=shares.__getitem__)])


def _likely_codes(evidence: Evidence) -> Verdict:
    names = [each.column for each in evidence.run.study.doubts if each.kind == "likely code"]
    return _caution_if(names, names=names)


def _proof(evidence: Evidence) -> Verdict:
    ranking = evidence.run.search.ranking
    return _NOT_RUN if ranking is None else _caution_if(not ranking.proven)


def _is_perfect(evidence: Evidence) -> bool:
    """Then the residuals are rounding noise, and any pattern in them means nothing."""
    return evidence.run.fitted.deviance < 1e-12 * evidence.run.fitted.null_deviance


_CHECKS: dict[str, Callable[[Evidence], Verdict]] = {
    "unseen accuracy": _accuracy,
    "suspected leak": _leak,
    "extreme rows": _extreme_rows,
    "overdispersion": _overdispersion,
    "chance": _chance,
    "shape": _shape,
    "calibration": _calibration,
    "rows lost": _rows_lost,
    "likely codes": _likely_codes,
    "stability": _stability,
    "rows per parameter": _rows_per_parameter,
    "collinearity": _collinearity,
    "sign flips": _sign_flips,
    "separation": _separation,
    "uneven error": _uneven_error,
    "exact search": _proof,
}


def verdicts(evidence: Evidence, names: Iterable[str]) -> dict[str, Verdict]:
    """Worst first, and within a status by how much it matters."""
    found = {name: _CHECKS[name](evidence) for name in names}
    return dict(sorted(found.items(), key=lambda item: list(Status).index(item[1].status)))
