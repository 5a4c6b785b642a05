"""What was done to the rows and how the model was reached, for a reader who must repeat it."""

import math
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from formsel.data.fingerprints import fingerprint
from formsel.errors import listing
from formsel.inference import ties
from formsel.inference.contrasts.standardisation import MOST_ROWS
from formsel.inference.evidence import Evidence
from formsel.inference.influence import MOST_CLUSTERS
from formsel.inference.tables import ties_table
from formsel.pipeline import tidy
from formsel.pipeline.aspects import aspect_of
from formsel.pipeline.dependence import remarks
from formsel.pipeline.model import Model
from formsel.pipeline.penalties import has_one_step_folds, shrinkage
from formsel.pipeline.run import Run
from formsel.pipeline.shaping.search import ShapeSearch
from formsel.pipeline.study import TIME, UNIT
from formsel.results.messages import Columns, Joined, Message, Number
from formsel.results.results import SearchPath
from formsel.search.ranking import Ranking

_PACKAGES = ("formsel", "formulaic", "numpy", "pandas", "scipy")


def data_notes(run: Run) -> list[Message | str]:
    study = run.study
    sizes = Message("data.rows", read=Number(len(study.source)), used=Number(len(study.rows)))
    found: list[Message | str] = [sizes, *study.notes]
    for action in ("dropped", "filled"):
        if columns := [
            Message("data.column", name=Columns([each.column]), count=Number(each.rows))
            for each in study.gaps
            if each.action == action
        ]:
            found.append(Message(f"data.{action}", columns=Joined(columns, most=60)))
    if study.zero_weight_rows:
        found.append(Message("data.weightless", count=Number(study.zero_weight_rows)))
    if pooled := list(run.model.cleaning.pooled):
        fewest = str(study.options.min_level)
        found.append(Message("data.pooled", fewest=fewest, names=Columns(pooled, 20)))
    return [*found, *remarks(study.dependence, lambda name: Columns([name]))]


def path(evidence: Evidence) -> SearchPath:
    run, found, method = evidence.run, evidence.run.search, evidence.run.study.method
    description = [method.description()]
    if method.keep:
        description.append(Message("method.keep", terms=", ".join(method.keep)))
    if method.max_terms is not None:
        description.append(Message("method.max_terms", count=str(method.max_terms)))
    if not run.study.plan.has_directive:
        description.append(Message("method.default"))
    description += family_reasons(run)
    if found.ranking is not None:
        description.append(proof(found.ranking, method.score_name))
    start = None
    if not isinstance(found, ShapeSearch) and not found.is_cross_validated:
        start = float(found.score.shown(np.array(found.score.of_fit(found.start))))
    return SearchPath(
        description,
        method.score_name,
        start,
        tidy.steps(run),
        [term.label for term in run.model.spec.terms],
        tidy.top_models(run),
        tidy.ranked_models(run, run.best_by_size),
        ties_table(evidence),
        ties.score_name(run),
        shrinkage(run),
    )


def event_remark(model: Model) -> Message:
    """Says which value of the response the figures are about."""
    aspect = aspect_of(model)
    name = model.scale.label if aspect is None else aspect.column
    key = "event" if aspect is None or aspect.kind == "survival" else f"shown.{aspect.kind}"
    return Message(f"appendix.{key}", response=name, event=str(model.event))


def has_ridge(model: Model) -> bool:
    """Tells whether a weak penalty, and not Firth's, is what keeps separated estimates finite."""
    return model.spec.is_condensed or model.family.is_joint


def family_reasons(run: Run) -> list[Message]:
    """Says why `auto()` left the usual family, if it did."""
    is_chosen = isinstance(run.search, ShapeSearch) and run.search.has_chosen_family
    return [Message(f"method.family.{run.model.family.name}")] if is_chosen else []


def proof(ranking: Ranking, score: str) -> Message:
    key = "method.proven" if ranking.proven else "method.unproven"
    return Message(key, score=Message(f"scores.{score}"), gap=f"{ranking.optimality_gap:.3g}")


def facts(evidence: Evidence) -> dict[str, Any]:
    run, study, model = evidence.run, evidence.run.study, evidence.run.model
    parts: list[Any] = [
        Message("appendix.chosen_by", family=str(model.family), method=str(study.method))
    ]
    if model.event is not None:
        parts.append(event_remark(model))
    parts += [f"{role}: {name}" for role, name in study.roles.items()]
    found: dict[str, Any] = {
        "as_typed": study.plan.text,
        "as_fitted": model.formula,
        "model": Joined(parts, "; "),
    }
    found["fit"] = Joined(list(_metrics(run)), "; ")
    if run.separating:
        key = "appendix.ridge" if has_ridge(model) else "appendix.firth"
        found["separation"] = Message(key, terms=listing(run.separating))
    if aliased := run.shareable.aliased_names:
        found["aliased"] = Message("appendix.not_estimated", terms=listing(aliased, 20))
    if measures := evidence.accuracy:
        scores = [
            Message(
                f"appendix.measures.{key}",
                value=Number(measures[key], 3),
                baseline=Number(measures[f"baseline_{key}"], 3),
            )
            for key in ("r2", "rmse", "auc", "brier", "concordance")
            if key in measures
        ]
        key = f"appendix.validation.{measures['scheme']}"
        found["validation"] = Message(
            key, folds=str(measures["folds"]), scores=Joined(scores, "; ")
        )
    if approximations := list(_approximations(evidence)):
        found["sampled"] = Joined(approximations, " ")
    return found | {
        "data_hash": f"SHA-256 {_fingerprint(run)}",
        "seed": str(study.options.seed),
        "versions": ", ".join(f"{name} {version(name)}" for name in _PACKAGES),
    }


def _fingerprint(run: Run) -> str:
    """Covers the columns in use, and not those that were only looked at."""
    table, others = run.study.rows.drawn, {*run.study.witnesses, UNIT, TIME}
    sums = {name: each for name, each in run.subsample.checksums.items() if name not in others}
    return fingerprint(table.only(table.columns.keys() - others), sums)


def _metrics(run: Run) -> Iterator[Message]:
    metrics, parameters = tidy.metrics(run), run.model.family.parameters
    for name in ("deviance", "aic", "bic", *parameters, "sigma", "r2", "penalty"):
        if math.isfinite(metrics.get(name, math.nan)):
            key = (
                "parameter" if name in parameters else metrics["r2_kind"] if name == "r2" else name
            )
            yield Message(f"appendix.metrics.{key}", name=name, value=Number(metrics[name], 6))


def _approximations(evidence: Evidence) -> Iterator[Message]:
    run, rows = evidence.run, evidence.run.study.rows
    if rows.is_long:
        key = "fit" if isinstance(run.search, ShapeSearch) else "rows"
        yield Message(f"appendix.sampled.{key}", total=Number(len(rows)), drawn=len(rows.drawn))
        if run.study.cluster is not None:
            yield Message("appendix.sampled.clusters", most=Number(MOST_CLUSTERS))
        is_folded = run.search.is_cross_validated and not run.training.spec.absorbed
        if is_folded or run.study.method.tunes:
            yield Message("appendix.sampled.folds")
    if has_one_step_folds(run):
        yield Message("appendix.sampled.tuning")
    if len(rows) > MOST_ROWS:
        yield Message("appendix.sampled.averages", count=Number(MOST_ROWS))
    if orders := evidence.shares.orders:
        yield Message("appendix.sampled.orders", count=str(orders))
    yield from evidence.resampler.approximations()
