"""Cross-validation of a whole selection, and the other assessments."""

import numpy as np

import formsel
from tests.benchmarks.peers import selectors
from tests.benchmarks.peers.running import InPython, InR
from tests.benchmarks.races import Heat, race
from tests.benchmarks.workloads import split

MEMBERS = ("coefficients", "validation", "stability", "near_ties", "effects", "checks")


def validating(frame, folder, size, with_sklearn=False):
    # Ten groups fix the ten folds, so that every side holds out the same rows.
    grouped = frame.assign(fold=np.arange(len(frame)) % 10)
    formula = f"y ~ . | forward(score='r2', max_terms={size})"

    def by_sklearn():
        from sklearn.model_selection import PredefinedSplit, cross_val_predict

        x, y = (each.to_numpy() for each in split(frame))
        folds = PredefinedSplit(grouped["fold"])
        misses = y - cross_val_predict(selectors.forward_pipeline(size), x, y, cv=folds)
        return {"rmse": np.sqrt(np.mean(misses**2))}

    peers = [InR("leaps loop", grouped, {"size": size})]
    if with_sklearn:
        peers.append(InPython("scikit-learn", by_sklearn, needs=["sklearn.feature_selection"]))
    yield Heat(
        f"`{formula}` and `validation`",
        lambda: formsel.select(formula, grouped, group="fold").validation,
        peers,
        dict,
    )


def assessed(formula, frame, **options):
    fit = formsel.select(formula, frame, **options)
    for member in MEMBERS:
        getattr(fit, member)
    return fit


def everything(ames, folder):
    yield Heat(
        "Every assessment, with 100 resamples",
        lambda: assessed("log(price) ~ . | bidirectional(score='bic')", ames, resamples=100),
        fewest_runs=1,
    )


RACES = {
    "validation-small": race("boston", validating, 5, with_sklearn=True),
    "validation-large": race("long", validating, 6),
    "assessments-ames": race("ames", everything),
}
