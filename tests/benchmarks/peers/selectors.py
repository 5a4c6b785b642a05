"""Python's ways to select columns. Each takes a frame of numbers whose response is y.

Their packages are optional, so each is imported where it is used.
"""

from functools import partial

import numpy as np

from tests.benchmarks import answers
from tests.benchmarks.peers.running import InPython
from tests.benchmarks.peers.statsmodels_loop import eliminate, refit, select_forward
from tests.benchmarks.workloads import split


def statsmodels_loop(frame, method, family="gaussian"):
    loop = {"all_in": refit, "backward": eliminate, "forward": select_forward}[method]
    return InPython(
        "statsmodels" if method == "all_in" else "statsmodels loop",
        partial(loop, *split(frame), family),
        lambda fit: {
            "deviance": fit.ssr if family == "gaussian" else fit.deviance,
            "kept": list(fit.params.index[1:]),
        },
        ["statsmodels.api"],
    )


def mlxtend(frame, size, forward=True):
    def select():
        from mlxtend.feature_selection import SequentialFeatureSelector
        from sklearn.linear_model import LinearRegression

        selector = SequentialFeatureSelector(LinearRegression(), size, forward, scoring="r2", cv=0)
        return {"kept": selector.fit(*split(frame)).k_feature_names_}

    return InPython("mlxtend", select, needs=["mlxtend.feature_selection"])


def mlxtend_exhaustive(frame, size):
    def select():
        from mlxtend.feature_selection import ExhaustiveFeatureSelector
        from sklearn.linear_model import LinearRegression

        selector = ExhaustiveFeatureSelector(
            LinearRegression(), size, size, print_progress=False, scoring="r2", cv=0
        )
        return {"kept": selector.fit(*split(frame)).best_feature_names_}

    return InPython("mlxtend", select, needs=["mlxtend.feature_selection"])


class _AllRows:
    """In place of folds, so that scikit-learn ranks columns by their fit, as formsel does."""

    def split(self, x, y=None, groups=None):
        yield np.arange(len(x)), np.arange(len(x))

    def get_n_splits(self, *_, **__):
        return 1


def forward_pipeline(size, model=None, scoring="r2"):
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline

    model = LinearRegression() if model is None else model
    options = {"n_features_to_select": size, "scoring": scoring, "cv": _AllRows()}
    return make_pipeline(SequentialFeatureSelector(model, **options), model)


def abess(frame, score, size=None):
    """By AIC or BIC, or by the deviance at one size. Its choice is refitted to get the score."""
    x, y = split(frame)

    def select():
        from abess import LinearRegression

        sizes = {"ic_type": score} if size is None else {"support_size": [size]}
        return LinearRegression(**sizes).fit(x.to_numpy(), y.to_numpy())

    def answer(model):
        fit = refit(x.loc[:, model.coef_ != 0], y, "gaussian")
        # R, and so formsel, counts the variance as a parameter.
        scores = {"aic": fit.aic + 2, "bic": fit.bic + np.log(len(y)), "deviance": fit.ssr}
        return {score: scores[score]}

    return InPython("abess", select, answer, ["abess"], answers.heuristic)


def gram_schmidt(frame, size):
    """Forward selection with no checks of any kind: about the least that numpy can do."""

    def select():
        x, y = (np.array(each - each.mean()) for each in split(frame))
        for _ in range(size):
            squares = np.einsum("ij,ij->j", x, x)
            best = np.argmax((y @ x) ** 2 / np.maximum(squares, 1e-9))
            unit = x[:, best] / np.sqrt(squares[best])
            x -= np.outer(unit, unit @ x)
            y -= unit * (unit @ y)
        return {"deviance": y @ y}

    return InPython("numpy loop", select)
