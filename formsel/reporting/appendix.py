"""What a statistician needs in order to check and repeat the work."""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from formsel.assessment.influence import MOST_CLUSTERS
from formsel.errors import listing
from formsel.explanation.account import Account
from formsel.explanation.probe import MOST_ROWS
from formsel.procedure import tidy
from formsel.reporting.grids import figure
from formsel.tables.fingerprints import fingerprint

_PACKAGES = ("formsel", "formulaic", "numpy", "pandas", "scipy")
_SCHEMES = {
    "random": "random folds",
    "stratified": "folds stratified by the outcome",
    "group": "folds of whole groups",
    "time": "later periods, each predicted from all earlier rows",
}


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
    if aliased := run.shareable.aliased_names:
        yield "Aliased", f"Not estimated: {listing(aliased, 20)}"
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
    yield "Data hash", f"SHA-256 {fingerprint(study.rows.drawn, run.excerpt.checksums)}"
    yield "Seed", str(study.options.seed)
    yield "Versions", ", ".join(f"{name} {version(name)}" for name in _PACKAGES)


def _approximations(account: Account) -> Iterator[str]:
    evidence, run, words = account.evidence, account.run, account.words
    rows, by_blocks = run.study.rows, evidence.reruns.by_blocks
    if rows.is_long:
        yield (
            f"The search, the estimates and their errors use all {words.whole(len(rows))} rows. "
            "The screen, charts, medians and accuracy on unseen rows use about "
            f"{words.number(len(rows.drawn))} "
            "drawn at random, and weighted to stand for the rest"
        )
    if rows.is_long and "cluster" in run.study.roles:
        yield f"Ranges pool the clusters at random into at most {words.whole(MOST_CLUSTERS)}"
    if rows.is_long and run.study.plan.directive.score == "cv":
        yield "The search's own folds are sums of random blocks of rows"
    if len(rows) > MOST_ROWS:
        yield f"Comparisons are averaged over {words.whole(MOST_ROWS)} rows drawn at random"
    if evidence.shares.orders:
        yield f"Shapley shares are averaged over {evidence.shares.orders} orders of entry"
    if by_blocks:
        step = (
            ""
            if run.model.family.is_least_squares
            else ", by one scoring step from the final model"
        )
        yield f"Reruns resample whole random blocks of rows{step}, and shuffles are simulated"
