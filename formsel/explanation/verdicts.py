"""Fills the checks' wording with their numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from formsel.assessment.checks import Status, Verdict, verdicts
from formsel.assessment.diagnostics import Misshape
from formsel.assessment.evidence import Evidence
from formsel.errors import counted, listing
from formsel.explanation.check_wording import FORMS
from formsel.explanation.probe import Unit
from formsel.explanation.settings import variable_of
from formsel.explanation.vocabulary import Vocabulary, capitalised


@dataclass(frozen=True)
class Check:
    check: str
    status: str
    message: str
    action: str


def checks(evidence: Evidence, words: Vocabulary, names: Iterable[str] = FORMS) -> list[Check]:
    found = []
    for name, verdict in verdicts(evidence, names).items():
        texts = ("It does not apply to this model, or the {rows} are too few.", "")
        slots = {"row": words.row, "rows": words.rows, "outcome": words.outcome}
        if verdict.status is not Status.NOT_RUN:
            texts = FORMS[name][f"{verdict.status} {verdict.case}".strip()]
            slots.update(_slots(name, verdict, evidence, words))
        found.append(
            Check(
                name, verdict.status.value, *(capitalised(text.format(**slots)) for text in texts)
            )
        )
    return found


def accuracy_sentence(found: dict[str, Any], words: Vocabulary) -> str:
    if words.unit is Unit.POINTS:
        return (
            f"Given two unseen {words.rows}, one with {words.happening} and one without, the model "
            f"picked the right one {100 * found['auc']:.0f} times in 100, against 50 for a coin "
            "toss."
        )
    kind, miss, plain = typical_miss(found)
    return (
        f"On unseen {words.rows}, the model's {kind} miss was {words.level_of_outcome(miss)}, "
        f"against {words.level_of_outcome(plain)} for a plain guess that uses no factor."
    ) + " That counts large misses most; its typical miss was no smaller." * (kind != "typical")


def typical_miss(found: dict[str, Any]) -> tuple[str, float, float]:
    """The median, unless ties make it meaningless, as they do for small counts."""
    if found["typical_miss"] < found["baseline_typical_miss"] or found["r2"] <= 0:
        return "typical", found["typical_miss"], found["baseline_typical_miss"]
    return "overall", found["rmse"], found["baseline_rmse"]


def _slots(name: str, verdict: Verdict, evidence: Evidence, words: Vocabulary) -> dict[str, str]:
    facts = verdict.facts
    slots = {
        key: words.number(value) for key, value in facts.items() if isinstance(value, int | float)
    }
    slots["names"] = words.labels(facts.get("names", ()))
    match name:
        case "unseen accuracy" if evidence.accuracy:
            slots["accuracy"] = accuracy_sentence(evidence.accuracy, words)
        case "extreme rows" if evidence.extremes:
            slots.update(_extreme_slots(evidence, words))
        case "chance":
            slots["mean_terms"] = words.number(round(facts["mean_terms"], 1), 3)
            slots["terms"] = "term" if slots["mean_terms"] == "1" else "terms"
            slots["matched"] = str(round(facts["p_value"] * (facts["shuffles"] + 1)) - 1)
        case "shape" if facts["misshapes"]:
            slots.update(_shape_slots(facts["misshapes"], evidence, words))
        case "calibration":
            slots["actual"], slots["predicted"] = words.rates(facts["actual"], facts["predicted"])
        case "rows lost":
            slots.update(
                read=words.count(facts["read"]), lost=words.number(facts["lost"], 15), differ=""
            )
            if (gappy := facts["gappy"]) is not None and gappy.differs:
                means = map(words.level_of_outcome, (gappy.mean, gappy.others_mean))
                slots["differ"] = (
                    " Those with gaps differ: {} averaged {}, against {} for the rest.".format(
                        words.outcome, *means
                    )
                )
        case "stability":
            slots.update(
                lowest=str(round(facts["lowest"] * facts["resamples"])),
                resamples=str(facts["resamples"]),
            )
        case "uneven error":
            ends = ("highest", "lowest") if facts["ratio"] > 1 else ("lowest", "highest")
            slots.update(
                ratio=words.number(max(facts["ratio"], 1 / facts["ratio"])),
                larger=ends[0],
                smaller=ends[1],
            )
    return slots


def _extreme_slots(evidence: Evidence, words: Vocabulary) -> dict[str, str]:
    run, found = evidence.run, evidence.extremes
    assert found is not None
    named = []
    for row, actual in found.rows:
        name = f"row {row}"
        value = words.amount(words.response, actual, 7)
        named.append(name if words.unit is Unit.POINTS else f"{name} ({words.outcome} {value})")
    it, other = "it" if len(named) == 1 else "them", found.without
    refit = f"Without {it}, too little is left to fit."
    if other is not None:
        before, after = (
            {n for term in each.model.encoding.terms for n in term.variables}
            for each in (run, other)
        )
        changes = [
            f"{verb} "
            f"{words.labels(sorted(names)) if len(names) < 3 else counted(len(names), 'factor')}"
            for verb, names in (("drops", before - after), ("adds", after - before))
            if names
        ]
        old, new = (round(100 * max(each.fitted.r2, 0)) for each in (run, other))
        fit = f"stays at {old}" if old == new else f"goes from {old} to {new}"
        search = " and ".join(changes) or "keeps the same factors"
        refit = f"Without {it}, the search {search}, and the fit {fit} out of 100."
    return {"extremes": listing(named), "refit": refit}


def _shape_slots(found: list[Misshape], evidence: Evidence, words: Vocabulary) -> dict[str, str]:
    worst, excerpt = found[0], evidence.run.excerpt
    variable = variable_of(worst.variable, excerpt.table[worst.variable], excerpt.sample.cases, ())
    low, high = (words.value(variable, value) for value in (worst.low, worst.high))
    stretch = f"at {low}" if low == high else f"from {low} to {high}"
    return {
        "names": words.labels([each.variable for each in found]),
        "where": f"with {words.label(worst.variable)} {stretch}" if found[1:] else stretch,
        "actual": words.level_of_outcome(worst.actual, 3),
        "predicted": words.level_of_outcome(worst.predicted, 3),
    }
