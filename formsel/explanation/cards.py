"""The notes beside a variable's chart."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from formsel.arrays import weighted_quantile
from formsel.explanation.account import Account
from formsel.explanation.effects import Comparison, Effect
from formsel.explanation.findings import Finding
from formsel.explanation.probe import Probe, Unit
from formsel.explanation.settings import FEWEST_QUOTED
from formsel.explanation.vocabulary import capitalised


@dataclass(frozen=True)
class Note:
    heading: str
    text: str


def notes(account: Account, effect: Effect, finding: Finding, raw: Probe | None) -> list[Note]:
    """`raw` is the model of this variable alone."""
    found = []
    if effect.main is not None and finding.form not in ("sparse", "unclear"):
        found.append(Note("For example", _example(account, effect, effect.main)))
    found.append(Note("Why it was kept", _why_kept(account, effect)))
    if effect.main is not None and raw is not None and finding.form != "sparse":
        found.append(_raw_note(account, effect, effect.main, raw))
    return [
        *found,
        *_stands_in_for(account, effect),
        Note("Where it holds", _scope(account, effect)),
    ]


def _example(account: Account, effect: Effect, main: Comparison) -> str:
    words, variable, gap = account.words, effect.variable, main.gap
    start, end = (words.value(variable, value) for value in (main.start, main.end))
    name = words.label(variable.name)
    if words.unit is Unit.POINTS:
        before, after = (words.whole(1000 * rate) for rate in (gap.before, gap.after))
        return (
            f"Of {words.count(1000)} with {name} {start}, expect about {before} with "
            f"{words.happening}; with {end}, about {after}."
        )
    excerpt = account.run.excerpt
    median = float(weighted_quantile(excerpt.actual, excerpt.sample.cases, 0.5))
    if words.unit is Unit.PERCENT and account.run.model.family.is_least_squares:
        worth = words.amount(words.response, abs(median * gap.estimate / 100))
        return (
            f"At the median {words.outcome}, {words.level_of_outcome(median, 3)}, a gap of "
            f"{words.size(gap.estimate)} comes to about {worth}."
        )
    figures = next((n for n in range(3, 9) if f"{gap.before:.{n}g}" != f"{gap.after:.{n}g}"), 3)
    before, after = (words.level_of_outcome(each, figures) for each in (gap.before, gap.after))
    return (
        f"With {name} {start}, expect about {before} in {words.outcome} on average; with {end}, "
        f"about {after}."
    )


def _why_kept(account: Account, effect: Effect) -> str:
    run, words, name = account.run, account.words, effect.variable.name
    held = words.percent(account.evidence.shares.of[name] * max(run.fitted.r2, 0))
    share = f"It accounts for {held} of the variation."
    if len(account.effects) == 1:
        share = "It is the only factor in the model."
    if run.study.plan.directive.method == "all_in":
        return f"The author kept every candidate. {share}"
    if any(
        name in run.study.terms[term].variables for term in np.flatnonzero(run.study.space.forced)
    ):
        return f"The author required it. {share}"
    stability = account.evidence.stability
    if stability is None:
        return share
    reruns = len(stability.chosen)
    chosen = round((account.evidence.stability_of(name) or 0) * reruns)
    return f"{share} It was chosen again in {chosen} of {reruns} reruns."


def _raw_note(account: Account, effect: Effect, main: Comparison, raw: Probe) -> Note:
    words = account.words
    alone = raw.gaps(effect.variable.name, main.start, np.array([main.end]))[0].estimate
    ratio = alone / main.gap.estimate if main.gap.estimate else np.inf
    if not main.gap.is_clear:
        return Note(
            "Taken alone",
            f"Without holding the other factors alike, the gap is {words.change(alone)}.",
        )
    if 0.8 <= ratio <= 1.25:
        return Note("Taken alone", f"The raw gap is much the same: {words.change(alone)}.")
    heading = "Why the raw gap " + (
        "runs the other way" if ratio < 0 else "looks bigger" if ratio > 1 else "looks smaller"
    )
    return Note(
        heading,
        f"Taken alone it is {words.change(alone)}, since these {words.rows} also differ on the "
        "other factors.",
    )


def _stands_in_for(account: Account, effect: Effect) -> Iterator[Note]:
    names = [
        name
        for omission in account.omissions
        if omission.detail == "closely" and omission.related == ((effect.variable.name,),)
        for name in omission.variables
    ]
    if names:
        yield Note(
            "It also stands in for",
            f"{capitalised(account.words.labels(names))}, which we left out.",
        )


def _scope(account: Account, effect: Effect) -> str:
    words, variable = account.words, effect.variable
    if not effect.levels:
        low, high = (words.value(variable, value, 3) for value in variable.quantiles([0.05, 0.95]))
        return f"Nine in ten {words.rows} lay between {low} and {high}. It says little beyond that."
    small = sum(not level.is_quotable for level in effect.levels)
    if not small:
        fewest = words.count(min(level.cases for level in effect.levels))
        return f"For the {len(effect.levels)} groups in the data, each with {fewest} or more."
    return (
        f"Of its {len(effect.levels)} groups, we quote none with under {FEWEST_QUOTED} "
        f"{words.rows}, which leaves out {small}."
    )
