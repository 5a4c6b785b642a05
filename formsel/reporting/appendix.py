"""What a statistician needs in order to check and repeat the work."""

import hashlib
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

from formsel.chunks.draws import uniform
from formsel.errors import listing
from formsel.explanation.account import Account
from formsel.explanation.probe import MOST_ROWS
from formsel.procedure import tidy
from formsel.procedure.rows import Rows
from formsel.reporting.grids import figure
from formsel.tables.census import CENSUS_ROWS
from formsel.tables.column import Column
from formsel.tables.table import Table

_PACKAGES = ("formsel", "formulaic", "numpy", "pandas", "scipy")
_SCHEMES = {
    "random": "random folds",
    "stratified": "folds stratified by the outcome",
    "group": "folds of whole groups",
    "time": "later periods, each predicted from all earlier rows",
}


def data_hash(rows: Rows) -> str:
    """Of the values that were used, so it does not change with the file's format or its chunks."""
    digest = hashlib.sha256()
    for name, column in sorted(rows.drawn.columns.items()):
        digest.update(repr((name, column.kind.value, column.levels)).encode())
        digest.update(_bits(column).tobytes())
    if rows.is_long:
        sums = rows.chunks.gather(_checksums)
        digest.update(repr([sums[name] % 2**64 for name in sorted(sums)]).encode())
    return digest.hexdigest()


def _bits(column: Column) -> NDArray[np.uint64]:
    values = np.where(column.gaps(), np.inf, column.values) if column.has_gaps else column.values
    return values.astype("<f8", copy=False).view("<u8")


def _checksums(table: Table) -> dict[str, int]:
    odd = (uniform(table.positions, 8) * 2.0**52).astype(np.uint64) * np.uint64(2) + np.uint64(1)
    found = {}
    for name, column in table.columns.items():
        bits = _bits(column)  # whole numbers differ only in their high bits, so those fold down
        found[name] = int((bits ^ (bits >> np.uint64(32))) @ odd)
    return found


def facts(account: Account) -> Iterator[tuple[str, str]]:
    run, words, evidence = account.run, account.words, account.evidence
    study, metrics = run.study, tidy.metrics(run)
    yield "As typed", study.plan.text
    yield "As fitted", run.model.formula
    event = (
        ""
        if run.model.event is None
        else f"; the event is {run.model.scale.label} = {run.model.event}"
    )
    roles = "".join(f"; {role}: {name}" for role, name in study.roles.items())
    yield "Model", f"{run.model.family}, chosen by {study.plan.directive}{event}{roles}"
    names = {
        "deviance": "deviance",
        "aic": "AIC",
        "bic": "BIC",
        "theta": "theta",
        "sigma": "residual SD",
    }
    names["r2"] = f"{metrics['r2_kind']} R² on the model's scale"
    shown = (key for key in names if np.isfinite(metrics.get(key, np.nan)))
    yield "Fit", "; ".join(f"{names[key]} {figure(words, metrics[key], 6)}" for key in shown)
    if run.separating:
        yield "Separation", f"In {listing(run.separating)}. The estimates have Firth's correction."
    if run.aliased_columns:
        yield "Aliased", f"Not estimated: {listing(run.aliased_columns, 20)}"
    if found := evidence.accuracy:
        scores = [
            f"{name} {figure(words, found[key], 3)} (baseline "
            f"{figure(words, found[f'baseline_{key}'], 3)})"
            for key, name in (
                ("r2", "R²"),
                ("rmse", "RMSE"),
                ("auc", "AUC"),
                ("brier", "Brier score"),
            )
            if key in found
        ]
        yield (
            "Validation",
            f"The whole procedure, redone on {found['folds']} {_SCHEMES[found['scheme']]}: "
            f"{'; '.join(scores)}",
        )
    if approximations := list(_approximations(account)):
        yield "Sampled", ". ".join(approximations) + "."
    yield "Data hash", f"SHA-256 {data_hash(study.rows)}"
    yield "Seed", str(study.options.seed)
    yield "Versions", ", ".join(f"{name} {version(name)}" for name in _PACKAGES)


def _approximations(account: Account) -> Iterator[str]:
    evidence, run, words = account.evidence, account.run, account.words
    rows, by_blocks = run.study.rows, evidence.reruns.by_blocks
    if rows.is_long:
        yield (
            f"The search, the estimates and their errors use all {words.whole(len(rows))} rows. "
            "Charts, medians and accuracy on unseen rows use about "
            f"{words.number(len(rows.drawn))} "
            "drawn at random, and weighted to stand for the rest"
        )
    if len(rows) > CENSUS_ROWS and not rows.chunks.is_held and run.study.options.screen:
        yield f"The screen looked for copies and counters in {words.whole(CENSUS_ROWS)} rows"
    if len(rows) > MOST_ROWS:
        yield f"Comparisons are averaged over {words.whole(MOST_ROWS)} rows drawn at random"
    if evidence.shares.orders:
        yield f"Shapley shares are averaged over {evidence.shares.orders} orders of entry"
    if by_blocks:
        step = "" if run.model.family.is_linear else ", by one scoring step from the final model"
        yield f"Reruns resample whole random blocks of rows{step}, and shuffles are simulated"
