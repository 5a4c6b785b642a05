"""scikit-learn estimators. docs/scikit-learn.md has examples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd

from formsel.arrays import Floats, Mask
from formsel.errors import FormselError
from formsel.extras import optional
from formsel.formula.lexer import tokenize
from formsel.formula.plan import parse
from formsel.formula.syntax import names_in, quote
from formsel.options import ReadOptions
from formsel.saved import Predictor
from formsel.selection import select
from formsel.tables.reading.frames import read_frame

optional("sklearn", "formsel.sklearn", "scikit-learn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402


class InputError(FormselError, ValueError):
    """scikit-learn expects a ValueError for bad input."""


@contextmanager
def _as_value_errors() -> Iterator[None]:
    try:
        yield
    except FormselError as error:
        raise InputError(str(error)) from error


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
        """`sample_weight` counts rows, as it does throughout scikit-learn."""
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
        if (
            weights is not None
            and weights.shape == target.shape
            and len(np.unique(target[weights > 0])) == 1
        ):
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
            self.selection_ = select(
                formula, frame.assign(**{name: target}), frequencies=weights, **options
            )
        self.kept_ = self.selection_.kept
        return self

    def _target(self, y: Any) -> Any:
        if y.dtype.kind == "f" and not np.isfinite(y).all():
            raise InputError("Input y contains NaN or infinity. Remove those rows.")
        return y

    def _whole_formula(self, columns: list[str]) -> tuple[str, str]:
        """The left side may be absent; if given, its one name stands for y."""
        kinds = [token.kind for token in tokenize(str(self.formula))]
        if "~" in kinds[1:]:
            names = names_in(parse(self.formula).response)
            if len(names) != 1:
                raise InputError("The left side must use one name, which stands for y: log(y) ~ .")
            return self.formula, names[0]
        name = next(each for n in range(len(columns) + 1) if (each := "y" + "_" * n) not in columns)
        return f"{quote(name)} {'' if kinds[0] == '~' else '~ '}{self.formula}", name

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

    def _predict(self, X: Any, scale: str = "response") -> Floats:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        with _as_value_errors():
            return self.selection_.predict(frame, scale=scale, unseen=self.unseen).to_numpy(
                copy=True
            )


class FormulaRegressor(RegressorMixin, _FormulaEstimator):  # type: ignore[misc]
    """Selects terms and predicts an amount or a count. `selection_` is the full result."""

    def _target(self, y: Any) -> Any:
        return super()._target(np.asarray(y, dtype=float))

    def predict(self, X: Any) -> Floats:
        return self._predict(X)


class FormulaClassifier(ClassifierMixin, _FormulaEstimator):  # type: ignore[misc]
    """Selects terms and predicts one of two classes. The event is `classes_[1]`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _target(self, y: Any) -> Any:
        check_classification_targets(super()._target(y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} "
                "class(es)."
            )
        return codes

    def predict_proba(self, X: Any) -> Floats:
        probability = self._predict(X)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> Any:
        is_event = self._predict(X) > 0.5
        return self.classes_[is_event.astype(int)]


class TermSelector(SelectorMixin, _FormulaEstimator):  # type: ignore[misc]
    """Passes on the columns that the kept terms use."""

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.isin(self._names(), list(self.selection_.model.kinds))
