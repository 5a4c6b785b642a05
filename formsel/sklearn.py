"""scikit-learn estimators. docs/scikit-learn.md has examples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, Self

import numpy as np
import pandas as pd

from formsel.api.predictor import Predictor
from formsel.api.selection import select
from formsel.data.reading.frames import read_frame
from formsel.errors import FormselError, counted
from formsel.formula.lexer import tokenize
from formsel.formula.plan import parse
from formsel.formula.syntax import Name, Node, names_in, quote, replace_names, spell
from formsel.options.analysis import ReadOptions
from formsel.support.arrays import Floats, Mask
from formsel.support.extras import optional

optional("sklearn", "formsel.sklearn", "scikit-learn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402

_MOST_REPEATS = 10  # a wider ratio is a class weight, and counting it as rows would let noise in


class InputError(FormselError, ValueError):
    """scikit-learn expects a ValueError for bad input."""


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except FormselError as error:
        raise InputError(str(error)) from error


def _as_frequencies(weights: Floats | None) -> Floats | None:
    """Gives counts of rows that do not depend on the weights' scale."""
    if weights is None or not np.isfinite(weights).all() or not (weights > 0).any():
        return weights
    positive = weights[weights > 0]
    multiples = weights / positive.min()
    are_counts = (
        multiples.max() < _MOST_REPEATS + 0.5 and np.abs(multiples - multiples.round()).max() < 1e-7
    )
    return np.asarray(multiples.round() if are_counts else weights / positive.mean())


class _FormulaEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        formula: str = ".",
        *,
        family: str = "auto",
        link: str | None = None,
        missing: str = "fill",
        screen: bool = True,
        categorical: Sequence[str] = (),
        min_level: int = 1,
        dependence: bool = False,
        unseen: str = "average",
        seed: int = 0,
    ) -> None:
        self.formula = formula
        self.family = family
        self.link = link
        self.missing = missing
        self.screen = screen
        self.categorical = categorical
        self.min_level = min_level
        self.dependence = dependence
        self.unseen = unseen
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.target_tags.required = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A copy for another process keeps the model, and leaves the training rows behind."""
        state = dict(super().__getstate__())
        if "selection_" in state:
            state["selection_"] = Predictor(state["selection_"].model)
        return state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Only the ratios of `sample_weight` matter. Small whole multiples count rows."""
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        frame = self._frame(X, reset=True)
        target = self._target(column_or_1d(y, warn=True))
        if len(target) != len(frame) or len(frame) < 2:
            raise InputError(
                f"X has {len(frame)} sample(s) and y has {len(target)}. Give two or more, one y "
                "each."
            )
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if weights is not None and weights.ndim == 0:
            weights = np.full(len(frame), weights)
        is_weighted = weights is not None and weights.shape == target.shape
        used = target[weights > 0] if weights is not None and is_weighted else target
        if is_weighted and len(np.unique(used)) == 1:
            raise InputError(
                "The rows with a weight above zero have only one class or value. Weight others too."
            )
        options = {
            key: value
            for key, value in self.get_params().items()
            if key not in ("formula", "unseen")
        }
        # Without names, nothing tells a counter from a real column of 1, 2, 3.
        options["screen"] = self.screen and hasattr(self, "feature_names_in_")
        with _as_value_errors():
            formula, name = self._whole_formula(list(frame.columns))
            options |= {"frequencies": _as_frequencies(weights), "family": self._family(used)}
            self.selection_ = select(formula, frame.assign(**{name: target}), **options)
        self._check_response(name)
        self.kept_ = self.selection_.kept
        return self

    def _family(self, target: Any) -> str:
        """Chooses the family. `target` holds y for the rows whose weight is above zero."""
        return self.family

    def _left_side(self, response: Node, name: str) -> str:
        """Gives the left side with `name` for y."""
        if names_in(response) == (name,):
            return response.place.text
        return spell(replace_names(response, lambda old: Name(old.place, name)))

    def _check_response(self, name: str) -> None:
        """Does nothing here, since a selector makes no predictions."""

    def _target(self, y: Any) -> Any:
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise InputError("Input y contains NaN or infinity. Remove those rows.")
        return y

    def _whole_formula(self, columns: list[str]) -> tuple[str, str]:
        """The left side may be absent. Its one name stands for y, even if a feature has it too."""
        kinds = [token.kind for token in tokenize(str(self.formula))]
        typed = self.formula
        if "~" not in kinds[1:]:
            typed = f"y {typed}" if kinds[0] == "~" else f"y ~ {typed}"
        response = parse(typed).response
        if len(names := names_in(response)) != 1:
            raise InputError("The left side must use one name, which stands for y: log(y) ~ .")
        name = next(names[0] + "_" * n for n in count() if names[0] + "_" * n not in columns)
        tilde = next(token for token in tokenize(typed) if token.kind == "~")
        return f"{self._left_side(response, name)} {typed[tilde.place.start :]}", name

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            with _as_value_errors():
                frame = read_frame(X, ReadOptions()).frame
        else:
            dtype = None if np.asarray(X).dtype.kind in "US" else "numeric"
            frame = pd.DataFrame(
                validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite="allow-nan")
            )
        return frame.set_axis(self._names(), axis=1)

    def _names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{index}" for index in range(self.n_features_in_)]

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        with _as_value_errors():
            return self.selection_.predict(frame, unseen=self.unseen).to_numpy(copy=True)


class FormulaRegressor(RegressorMixin, _FormulaEstimator):  # type: ignore[misc]
    """Selects terms, and predicts an amount or a count.

    Parameters
    ----------
    formula : str, default "."
        The candidates and any method. The left side may be absent.
    family, link, missing, screen, categorical, min_level, dependence, seed
        The options of `formsel.select`. By default, gaps are filled and rows are independent.
    unseen : {"average", "error"}, default "average"
        What a level that the model has not seen gets.

    Attributes
    ----------
    selection_ : Selection
        The full result.
    kept_ : list of str
        The labels of the kept terms.

    Examples
    --------
    >>> import numpy as np
    >>> from formsel.sklearn import FormulaRegressor
    >>> rng = np.random.default_rng(0)
    >>> X, noise = rng.normal(size=(500, 3)), rng.normal(size=500)
    >>> FormulaRegressor().fit(X, X[:, 1] + noise).kept_
    ['x1']
    """

    def _target(self, y: Any) -> Any:
        return super()._target(np.asarray(y, dtype=float))

    def _family(self, target: Any) -> str:
        """A probability is an amount's mean only if its two values are 0 and 1."""
        is_amount = len(np.unique(target)) == 2 and not np.isin(target, (0, 1)).all()
        return "gaussian" if is_amount and self.family == "auto" else self.family

    def _check_response(self, name: str) -> None:
        model = self.selection_.model
        if model.scale.label != name or model.event not in (None, "1"):
            raise InputError(
                "This model's predictions would not be values of y. On the left, use y or a "
                "transform that can be undone, such as log(y). For classes, use FormulaClassifier."
            )

    def predict(self, X: Any) -> Floats:
        return self._predict(X)


class FormulaClassifier(ClassifierMixin, _FormulaEstimator):  # type: ignore[misc]
    """Selects terms, and predicts a class.

    Two classes get a binomial model, whose event is `classes_[1]`, and more a multinomial one. With
    `family="ordinal"`, they are taken to rise in the order of `classes_`.

    Parameters
    ----------
    formula : str, default "."
        The candidates and any method. The left side may be absent.
    family, link, missing, screen, categorical, min_level, dependence, seed
        The options of `formsel.select`. By default, gaps are filled and rows are independent.
    unseen : {"average", "error"}, default "average"
        What a level that the model has not seen gets.

    Attributes
    ----------
    selection_ : Selection
        The full result.
    kept_ : list of str
        The labels of the kept terms.

    Examples
    --------
    >>> import numpy as np
    >>> from formsel.sklearn import FormulaClassifier
    >>> rng = np.random.default_rng(0)
    >>> X, noise = rng.normal(size=(500, 3)), rng.normal(size=500)
    >>> FormulaClassifier().fit(X, X[:, 1] > noise).predict_proba(X).shape
    (500, 2)
    """

    def _target(self, y: Any) -> Any:
        check_classification_targets(super()._target(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. Give rows of two or more.")
        return codes

    def _family(self, target: Any) -> str:
        self._present = np.unique(target)  # a class may have no weight
        if len(self._present) > 2:
            return "multinomial" if self.family == "auto" else self.family
        return "binomial" if self.family in ("auto", "ordinal", "multinomial") else self.family

    def _left_side(self, response: Node, name: str) -> str:
        """The classes are those of y itself, whatever the left side makes of them."""
        return quote(name)

    def _check_response(self, name: str) -> None:
        """Of two codes, the event is otherwise the rarer unless they are 0 and 1."""
        model = self.selection_.model
        if not model.family.is_joint and model.event == str(self._present[0]):
            self._present = self._present[::-1]

    def predict_proba(self, X: Any) -> Floats:
        found = self._predict(X)
        chances = np.zeros((len(found), len(self.classes_)))
        chances[:, self._present] = (
            found if found.ndim == 2 else np.column_stack([1 - found, found])
        )
        return chances

    def predict(self, X: Any) -> Any:
        chances = self.predict_proba(X)
        if unknown := int(np.isnan(chances).any(axis=1).sum()):
            raise InputError(
                f"X has {counted(unknown, 'row')} with no probability, for a gap or a combination "
                'that never occurred. Use missing="fill" and unseen="average".'
            )
        return self.classes_[chances.argmax(axis=1)]


class TermSelector(SelectorMixin, _FormulaEstimator):  # type: ignore[misc]
    """Passes on the columns that the kept terms use.

    Parameters
    ----------
    formula : str, default "."
        The candidates and any method. The left side may be absent.
    family, link, missing, screen, categorical, min_level, dependence, seed
        The options of `formsel.select`. By default, gaps are filled and rows are independent.
    unseen : {"average", "error"}, default "average"
        What a level that the model has not seen gets.

    Attributes
    ----------
    selection_ : Selection
        The full result.
    kept_ : list of str
        The labels of the kept terms.

    Examples
    --------
    >>> import numpy as np
    >>> from formsel.sklearn import TermSelector
    >>> rng = np.random.default_rng(0)
    >>> X, noise = rng.normal(size=(500, 3)), rng.normal(size=500)
    >>> TermSelector().fit(X, X[:, 1] + noise).transform(X).shape
    (500, 1)
    """

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(self._names(), list(self.selection_.model.kinds))
