"""The finished description of a report: the context that docs/reports.md documents."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from formsel.assessment import ties
from formsel.assessment.tables import ties_table
from formsel.errors import DataError, listing
from formsel.explanation.account import Account
from formsel.explanation.cards import Note, notes
from formsel.explanation.effects import Effect
from formsel.explanation.findings import Finding
from formsel.explanation.method import SCORE_NAMES, describe, proof, score_name
from formsel.explanation.omissions import Reason
from formsel.explanation.probe import Unit
from formsel.explanation.profiles import profile
from formsel.explanation.reasons import HEADINGS, reason
from formsel.explanation.summary import summary
from formsel.explanation.verdicts import accuracy_sentence
from formsel.explanation.vocabulary import capitalised, tidy
from formsel.procedure import tidy as tables
from formsel.reporting import appendix, branding, grids, model_charts
from formsel.reporting.charts import Ladder, Plot, curve_chart, level_chart

MOST_CARDS = 8
_MOST_FACTOR_ROWS = 80
_MOST_SENTENCES = 70


@dataclass(frozen=True)
class Card:
    label: str
    finding: Finding
    chart: Plot | Ladder | None
    notes: list[Note]


@dataclass(frozen=True)
class LeftOut:
    heading: str
    sentences: list[tuple[str, str]]
    """Each with the term as the table names it."""
    others: list[str]
    """In a very long list, the terms that get no sentence."""


def first_page(account: Account) -> dict[str, Any]:
    style, run, words = account.style, account.run, account.words
    path = run.study.source.path
    return {
        "title": style.title
        or capitalised(tidy(path.name.split(".")[0]) if path else words.label(words.response)),
        **branding.look(style),
        "footer": (
            f"Based on {words.count(len(run.study.rows))}. These are patterns in past data; they "
            "do "
            "not show what a change would do."
        ),
        "notes": [note for note in style.notes.split("\n\n") if note.strip()],
        "summary": summary(account),
        "full": False,
    }


def full_report(account: Account) -> dict[str, Any]:
    page, run, words = first_page(account), account.run, account.words
    top = zip(account.effects[:MOST_CARDS], account.findings, strict=False)
    others = page["summary"].factors[MOST_CARDS:]
    coefficients = tables.coefficients(run.shareable, account.evidence.coefficient_ranges)
    return {
        **page,
        "full": True,
        "accuracy": _accuracy(account),
        "cards": [_card(account, *pair) for pair in top],
        "other_factors": others[:_MOST_FACTOR_ROWS],
        "minor_factors": [factor.label for factor in others[_MOST_FACTOR_ROWS:]],
        "left_out": _left_out(account),
        "checks": [check for check in account.checks if check.status != "not run"],
        "data_notes": _data_notes(account),
        "method": _method(account),
        "facts": list(appendix.facts(account)),
        "coefficients": grids.coefficients_grid(coefficients, words),
        "diagnostics": model_charts.residual_charts(account.evidence.influence.residuals, words)
        if account.effects
        else [],
    }


def _card(account: Account, effect: Effect, finding: Finding) -> Card:
    name, words = effect.variable.name, account.words
    raw = account.alone(name)
    chart: Plot | Ladder | None = None
    if effect.levels:
        chart = level_chart(effect, words)
    elif effect.main is not None:
        with suppress(
            DataError
        ):  # some value between the compared ones is outside a transform's range
            chart = curve_chart(effect, profile(account.probe, effect, raw), words)
    return Card(
        capitalised(words.label(name)), finding, chart, notes(account, effect, finding, raw)
    )


def _accuracy(account: Account) -> dict[str, Any] | None:
    evidence, words = account.evidence, account.words
    groups = evidence.fifths
    if evidence.unseen is None or groups is None or not account.effects:
        return None
    if words.unit is Unit.POINTS:
        at = int(np.abs(groups.actual - groups.predicted).argmax())
        predicted, actual = words.rates(groups.predicted[at], groups.actual[at])
        worst = f"Its rates were furthest out where it predicted {predicted}, against {actual}."
    else:
        at = int(groups.miss.argmax())
        centre, miss = (
            words.level_of_outcome(each[at]) for each in (groups.predicted, groups.miss)
        )
        worst = (
            f"It was least accurate for predictions around {centre}, where the typical miss was "
            f"{miss}."
        )
    return {
        "sentence": accuracy_sentence(evidence.accuracy, words),
        "how": (
            f"We held some {words.rows} back, redid all the work without them, choice of factors "
            f"included, and predicted them. We did that {evidence.unseen.folds} times."
        ),
        "worst": worst,
        "chart": model_charts.accuracy_chart(evidence.unseen, words),
        "grid": grids.fifths_grid(groups, words),
    }


def _left_out(account: Account) -> list[LeftOut]:
    groups = [[each for each in account.omissions if each.reason is why] for why in Reason]
    most = (
        _MOST_SENTENCES if len(account.omissions) <= 2 * _MOST_SENTENCES else _MOST_SENTENCES // 3
    )
    return [
        LeftOut(
            HEADINGS[group[0].reason],
            [(each.label, reason(each, account.words)) for each in group[:most]],
            [each.label for each in group[most:]],
        )
        for group in groups
        if group
    ]


def _data_notes(account: Account) -> list[str]:
    study, words = account.run.study, account.words
    found = [
        f"The table has {words.whole(len(study.source))} rows, and we used "
        f"{words.whole(len(study.rows))}.",
        *study.notes,
    ]
    forms = {
        "dropped": "Rows were left out for gaps in {}.",
        "filled": (
            "Gaps were filled in {}. A missing number got the median and a marker; a missing "
            "label became a group of its own."
        ),
    }
    for action, form in forms.items():
        if gaps := [
            f"{words.label(gap.column)} ({words.whole(gap.rows)})"
            for gap in study.gaps
            if gap.action == action
        ]:
            found.append(form.format(listing(gaps, 60)))
    if study.zero_weight_rows:
        found.append(
            f"Rows with a weight of zero were left out ({words.whole(study.zero_weight_rows)})."
        )
    if pooled := account.run.model.cleaning.pooled:
        found.append(
            f"Groups with under {study.options.min_level} rows were pooled in "
            f"{words.labels(pooled, 20)}."
        )
    return found


def _method(account: Account) -> dict[str, Any]:
    run, words = account.run, account.words
    directive, ranking = run.study.plan.directive, run.search.ranking
    score, steps = score_name(directive), tables.steps(run)
    text, found, chart = describe(directive), [], None
    if len(steps):
        scores = steps["score"].to_numpy()
        if directive.score != "cv":
            start = run.search.score.shown(np.array(run.search.score.of_fit(run.search.start)))
            scores = np.append(start, scores)
        positions = np.arange(len(steps) + 1.0)[-len(scores) :]
        chart = model_charts.score_chart(
            positions, scores, f"{capitalised(score)} after each step.", "Step", words
        )
        found.append(grids.steps_grid(steps, score, words))
    if ranking is not None:
        text += " " + proof(ranking, score)
        kept = [term.label for term in run.model.encoding.terms]
        sizes = tables.ranked_models(run, run.best_by_size)
        caption = "The leading combination of each size"
        chart = model_charts.score_chart(
            sizes["size"].to_numpy(float),
            sizes["score"].to_numpy(float),
            f"{capitalised(score)} of the leading combination of each size.",
            "Terms",
            words,
        )
        if ranking.entries[1:]:
            found.append(
                grids.models_grid(
                    "The leading combinations",
                    tables.ranked_models(run, [ranking]),
                    kept,
                    score,
                    words,
                )
            )
        found.append(grids.models_grid(caption, sizes, kept, score, words))
    if account.evidence.ties:
        found.append(
            grids.ties_grid(ties_table(account.evidence), SCORE_NAMES[ties.score_name(run)], words)
        )
    return {"text": text, "chart": chart, "grids": found}
