"""scikit-learn, other frames, notebooks and optional packages."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import formsel
from formsel.sklearn import FormulaClassifier, FormulaRegressor, TermSelector
from tests.commands import python
from tests.samples import mixed, noise, with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")


@parametrize_with_checks([FormulaRegressor(), FormulaClassifier(), TermSelector()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "formula", [". | backward()", "~ . | backward()", "sales ~ . | backward()"]
)
def test_the_regressor_is_select(formula):
    frame = mixed(1, 200)
    expected = formsel.select("y ~ . | backward()", frame)
    model = FormulaRegressor(formula).fit(frame.drop(columns="y"), frame.y)
    assert model.kept_ == expected.kept
    assert_allclose(
        pickle.loads(pickle.dumps(model)).predict(frame.drop(columns="y")), expected.predict(frame)
    )
    assert model.selection_.metrics == expected.metrics


def test_a_feature_named_y_and_a_logged_target():
    frame = noise(100, 1)
    target = np.exp(frame.y + 0.1 * frame.x1)
    assert FormulaRegressor().fit(frame, target).kept_[-1] == "y"
    assert FormulaRegressor("log(t) ~ y").fit(frame, target).score(frame, target) > 0.95


def test_pipelines_and_grid_searches():
    frame = noise(200, 8).assign(y=lambda f: f.y + f.x1 * f.x2 * 3 + f.x1 + f.x2)
    x, y = frame.drop(columns="y"), frame.y
    search = GridSearchCV(FormulaRegressor(), {"formula": [".", "x1 * x2 | all_in()"]}, cv=3).fit(
        x, y
    )
    assert search.best_params_ == {"formula": "x1 * x2 | all_in()"}
    pipeline = make_pipeline(StandardScaler(), TermSelector(), Ridge()).set_output(
        transform="pandas"
    )
    assert list(clone(pipeline).fit(x, y)[:-1].get_feature_names_out()) == ["x1", "x2"]
    labelled = with_outcome(mixed(1, 400), "binomial", strength=2)
    scores = cross_val_score(
        FormulaClassifier(),
        labelled.drop(columns="y"),
        labelled.y.map({0: "a", 1: "b"}),
        scoring="roc_auc",
    )
    assert scores.mean() > 0.7


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_frames(convert):
    frame = mixed(1)
    fit, expected = formsel.select("y ~ .", convert(frame)), formsel.select("y ~ .", frame)
    assert_allclose(fit.predict(convert(frame)), expected.predict(frame))


def test_the_notebook_display_escapes_names():
    frame = noise(50, 1).assign(y=lambda f: f.y + 2 * f.x1).rename(columns={"x1": "<i>x"})
    html = formsel.select("y ~ .", frame)._repr_html_()
    assert "<td>&lt;i&gt;x</td>" in html
    assert "<i>" not in html


def test_the_notebook_display_says_that_a_long_table_is_cut_short():
    html = formsel.select("y ~ . | all_in()", noise(200, 90))._repr_html_()
    assert "The last 11 rows are not shown." in html


def test_a_missing_package_gives_its_install_line():
    done = python("-c", "import sys; sys.modules['sklearn'] = None; import formsel.sklearn")
    assert "pip install scikit-learn" in done.stderr


@pytest.mark.parametrize("formula", ["y ~ .", "log(y + 50) ~ x1 + y"])
def test_the_left_sides_name_hides_no_feature(formula):
    features = noise(200, 1)
    target = features.x1 + 3 * features.y + noise(200, 0, seed=1).y
    assert FormulaRegressor(formula).fit(features, target).kept_ == ["x1", "y"]


@pytest.mark.parametrize(
    "weights", [np.ones(200), np.resize([1, 2, 0, 5], 200), np.linspace(0.3, 2, 200)]
)
def test_the_scale_of_sample_weights_changes_nothing(weights):
    features = mixed(1, 200)
    target = features.pop("y")
    usual, *scaled = (
        FormulaRegressor().fit(features, target, each * weights) for each in (1, 1e-4, 777.7)
    )
    for model in scaled:
        assert_allclose(model.predict(features), usual.predict(features))


def test_the_regressor_predicts_y_itself():
    features = noise(40, 1)
    assert FormulaRegressor("1").fit(features, [3, 7] * 20).predict(features)[0] == pytest.approx(5)
    with pytest.raises(ValueError, match="would not be values of y"):
        FormulaRegressor("(t == 0) ~ .").fit(features, [0, 1] * 20)


def test_the_classifiers_event_is_its_second_class_and_a_nan_is_no_class():
    features = with_outcome(noise(300, 1).assign(y=lambda f: f.x1), "binomial")
    target = features.pop("y")
    for model in (
        FormulaClassifier("(t == 0) ~ ."),
        AdaBoostClassifier(FormulaClassifier(), n_estimators=5),
    ):
        assert model.fit(features, target).score(features, target) > 0.7
    model = FormulaClassifier(missing="drop").fit(features, target)
    with pytest.raises(ValueError, match="1 row with no probability"):
        model.predict(features[:1] * np.nan)
