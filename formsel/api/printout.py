"""A selection as plain text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from formsel.errors import counted, listing, printable
from formsel.inference.provenance import event_remark, family_reasons, has_ridge, proof
from formsel.pipeline import tidy
from formsel.pipeline.dependence import remarks
from formsel.pipeline.model import Model
from formsel.pipeline.run import Run
from formsel.pipeline.shapes import shapes
from formsel.pipeline.study import Study
from formsel.report.english import capitalised
from formsel.results.catalogue import said, standard
from formsel.results.labels import label_of
from formsel.support.layout import grid, paragraph


def selection_text(run: Run) -> str:
    study = run.study
    metrics = tidy.metrics(run)
    plan = study.plan
    typed = f"{plan.response.place.text} ~ {plan.predictors.place.text} | {plan.method}"
    if not plan.has_directive:
        typed += "  (the default method)"
    blocks = [[printable(typed), *row_lines(run)], _steps(run), _kept(run, metrics), _dropped(run)]
    return "\n\n".join("\n".join(lines) for block in blocks if (lines := list(block)))


def p_text(p: float) -> str:
    if p < 1e-300:
        return "<1e-300"
    return f"{p:.2g}" if p < 0.001 else f"{p:.4f}"


def model_lines(model: Model, forms: pd.DataFrame, coefficients: pd.DataFrame) -> list[str]:
    """Gives the coefficients that can be read one by one, after the shapes if some cannot."""
    spec = model.spec
    if not spec.is_condensed:
        return _coefficient_lines(coefficients)
    cells = [
        (
            ", ".join(row["terms"]),
            row["shape"],
            f"{row['df']:.1f}",
            ", ".join(map(label_of, row["turns"])),
        )
        for row in forms.to_dict("records")
    ]
    lines = grid(("term", "shape", "df", "turns"), cells, right=(2,), most=len(cells))
    condensed = [*spec.penalised_terms, *spec.owners[list(spec.absorbed.values())]]
    plain = np.flatnonzero(~np.isin(model.printed_terms, [-1, *condensed]))
    return [*lines, "", *_coefficient_lines(coefficients.iloc[plain])] if len(plain) else lines


def _coefficient_lines(table: pd.DataFrame) -> list[str]:
    rows = zip(table.index, table["estimate"], table["std_error"], table["p_value"], strict=True)
    cells = [(name, f"{value:.6g}", f"{error:.4g}", p_text(p)) for name, value, error, p in rows]
    return grid(("term", "estimate", "std error", "p"), cells, right=(1, 2, 3))


def row_lines(run: Run) -> Iterator[str]:
    study = run.study
    used = f"{run.model.family} on {counted(len(run.study.rows), 'row')}"
    read = len(study.source)
    yield used + (f" of {read:,}." if read > len(run.study.rows) else ".")
    yield from map(said, family_reasons(run))
    if run.model.event is not None:
        yield printable(f"{capitalised(said(event_remark(run.model)))}.")
    yield from _reading(study)
    yield from (paragraph(said(each)) for each in remarks(study.dependence, str))


def _reading(study: Study) -> Iterator[str]:
    yield from map(paragraph, study.notes)
    if study.no_answers:
        yield "If those are real values, use screen=False."
    for action, heading in (("dropped", "Rows dropped for gaps in"), ("filled", "Gaps filled in")):
        if gaps := [f"{gap.column} ({gap.rows:,})" for gap in study.gaps if gap.action == action]:
            yield paragraph(f"{heading} {listing(gaps, 30)}.")
    if study.zero_weight_rows:
        yield f"Rows dropped for a weight of zero: {study.zero_weight_rows:,}."


def _steps(run: Run) -> Iterator[str]:
    score_name, ranking = run.study.method.score_name, run.search.ranking
    name = standard()[f"scores.{score_name}"]
    if ranking is not None:
        yield paragraph(said(proof(ranking, score_name)))
        if ranking.entries[1:]:
            table = tidy.top_models(run)
            models = [
                (f"{score:.6g}", ", ".join(terms) or "(none)")
                for score, terms in zip(table["score"], table["terms"], strict=True)
            ]
            yield from grid((name, "terms"), models, right=(0,))
    if (steps := tidy.steps(run)).empty:
        return
    rows = [
        (
            str(number),
            s["action"],
            s["term"],
            f"{s['statistic']:.4g}",
            p_text(s["p_value"]),
            f"{s['score']:.6g}",
        )
        for number, s in enumerate(steps.to_dict("records"), 1)
    ]
    yield "Steps"
    yield from grid(("", "action", "term", "statistic", "p", name), rows, right=(0, 3, 4, 5))


def _kept(run: Run, metrics: Mapping[str, Any]) -> Iterator[str]:
    study = run.study
    forced = {study.terms[at].entry for at in np.flatnonzero(study.required)}
    kept = [f"{each} (forced)" if each in forced else each for each in run.model.entries]
    yield paragraph(
        f"Kept {len(kept)} of {len(study.entries)}: {', '.join(kept) or 'nothing qualified'}"
    )
    yield from model_lines(run.model, shapes(run.model, run.term_df), tidy.coefficients(run.model))
    if aliased := run.model.aliased_names:
        yield paragraph(f"Aliased, so not estimated: {listing(aliased, 10)}", "  ")
    if run.separating:
        remedy = "a weak penalty" if has_ridge(run.model) else "Firth's correction"
        yield paragraph(
            f"Separation: {listing(run.separating)} predicts some rows perfectly, so plain "
            f"estimates would be infinite. These have {remedy}.",
            "  ",
        )
    yield "  " + ", ".join(_measures_of_fit(run.model, metrics))
    if "penalty" in metrics:
        origin = "Cross-validation chose" if study.method.tunes else "The terms are those at"
        yield f"  {origin} a penalty of {metrics['penalty']:.4g}. These estimates have no penalty."
    if (run.kept & ~study.required).any() and study.method.selects:
        origin = "take the model as given" if run.model.spec.penalised else "are as R prints them"
        yield f"  These p-values {origin}: they do not allow for the selection."


def _measures_of_fit(model: Model, metrics: Mapping[str, Any]) -> Iterator[str]:
    family = model.family
    r2 = "R²" if family.is_least_squares else "Deviance R²"
    if not family.is_row_sum:
        r2 = "Royston's R²"
    if metrics["r2_kind"] != "centred":
        r2 = f"Uncentred {r2}"
    yield f"{r2} {metrics['r2']:.4f}"
    for name in ("qaic", "qbic") if "qaic" in metrics else ("aic", "bic"):
        yield f"{name.upper()} {metrics[name]:.6g}"
    for name, value in family.parameters.items():
        yield f"{name} {value:.4g}"
    if family.estimates_dispersion and not family.is_least_squares:
        yield f"dispersion {metrics['dispersion']:.4g}"


def _dropped(run: Run) -> Iterator[str]:
    labels = [term.label for term in run.study.terms]
    weak = [label for at, label in enumerate(labels) if not run.kept[at] and at not in run.aliased]
    weak = [label for label in weak if label not in run.model.entries]
    if weak:
        yield paragraph(f"Dropped: {listing(weak, 100)}")
    aliased = [
        f"{labels[term]} (by {listing(labels[part] for part in parts) or 'the intercept'})"
        for term, parts in run.aliased.items()
    ]
    if aliased:
        yield paragraph(f"Set aside as aliased: {listing(aliased, 30)}")
    if held := [f"{name} ({why})" for name, why in run.study.held_out.items()]:
        yield paragraph(f"Held out: {listing(held, 30)}")
    for doubt in run.study.doubts[:10]:
        yield paragraph(f"Check {doubt.column}: {doubt}.")
