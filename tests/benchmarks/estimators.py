"""The scikit-learn estimators."""

from functools import partial

import numpy as np

import formsel
from tests.benchmarks import answers
from tests.benchmarks.peers import selectors
from tests.benchmarks.peers.running import InPython
from tests.benchmarks.races import Heat, race
from tests.benchmarks.workloads import split


def forward_to(size):
    return f". | forward(score='r2', max_terms={size})"


def regressor(frame, folder, size):
    x, y = split(frame)
    ours, theirs = (
        formsel.sklearn.FormulaRegressor(forward_to(size)),
        selectors.forward_pipeline(size),
    )
    yield _both("`fit`", ours, theirs, lambda each: each.fit(x, y), lambda fit: fit.predict(x))
    yield _both("`predict`", ours, _fitted(theirs, x, y), lambda each: each.predict(x))


def cross_validated(frame, folder, size):
    from sklearn.model_selection import cross_val_predict

    x, y = split(frame)
    ours, theirs = (
        formsel.sklearn.FormulaRegressor(forward_to(size)),
        selectors.forward_pipeline(size),
    )
    yield _both("in `cross_val_predict`", ours, theirs, partial(cross_val_predict, X=x, y=y))


def classifier(frame, folder, size):
    from sklearn.linear_model import LogisticRegression

    x, y = split(frame)
    plain = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)
    ours = formsel.sklearn.FormulaClassifier(forward_to(size))
    theirs = selectors.forward_pipeline(size, plain, "neg_log_loss")
    yield _both(
        "`fit`", ours, theirs, lambda each: each.fit(x, y), lambda fit: fit.predict_proba(x)
    )
    yield _both("`predict_proba`", ours, _fitted(theirs, x, y), lambda each: each.predict_proba(x))


def selector(frame, folder, size):
    yield Heat(
        "`TermSelector` `fit`",
        partial(formsel.sklearn.TermSelector(forward_to(size)).fit, *split(frame)),
        [selectors.mlxtend(frame, size)],
        lambda fit: {"kept": fit.get_feature_names_out()},
    )


def _fitted(pipeline, x, y):
    """The race to fit it may have been stopped."""
    return pipeline if hasattr(pipeline[-1], "coef_") else pipeline.fit(x, y)


def _both(title, ours, theirs, work, predictions=lambda result: result):
    def answer(result):
        return {"predictions": predictions(result)}

    check = partial(answers.exact, tolerance=1e-5)  # as far as its logistic solver goes
    peer = InPython("scikit-learn", partial(work, theirs), answer, check=check)
    return Heat(f"`{type(ours).__name__}` {title}", partial(work, ours), [peer], answer)


RACES = {
    "regressor-small": race("boston", regressor, 5),
    "regressor-large": race("long", regressor, 4),
    "regressor-folds": race("boston", cross_validated, 5),
    "classifier-small": race("pima", classifier, 3),
    "classifier-large": race("logistic-50", classifier, 4),
    "selector-small": race("boston", selector, 5),
    "selector-large": race("step-100", selector, 5),
}
