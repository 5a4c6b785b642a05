"""The members of a selection."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import formsel
from tests.samples import mixed, noise, public

pytestmark = pytest.mark.usefixtures("few_reruns")

RICH = "log(mpg) ~ factor(am) * scale(wt) + poly(hp, 2) + ns(qsec, 2) + cut(drat, 2) | all_in()"


def test_the_tables_have_the_promised_columns():
    fit = formsel.select("y ~ . | backward()", mixed(1))
    assert list(fit.steps)[:5] == ["action", "term", "statistic", "p_value", "score"]
    assert {"estimate", "std_error", "p_value", "low", "high"} <= set(fit.coefficients)
    assert list(fit.dropped) == ["term", "reason", "sentence"]
    assert sorted([*fit.kept, *fit.dropped.term]) == list("abcdgh")
    assert sorted(fit.effects.variable) == fit.kept


def test_the_formula_gives_the_same_model():
    frame = mixed(2)
    fit = formsel.select("exp(y) ~ 0 + g * a + poly(b, 2) + c + offset(d) | backward()", frame)
    again = formsel.select(f"{fit.formula} | all_in()", frame)
    assert again.kept == fit.kept
    assert_allclose(again.coefficients.estimate, fit.coefficients.estimate)


def test_the_frame_is_untouched_and_later_changes_do_not_reach_the_fit():
    frame = mixed(1)
    fit, expected = formsel.select("y ~ .", frame), formsel.select("y ~ .", mixed(1)).effects
    assert frame.equals(mixed(1))
    frame.loc[:, ["a", "b", "c", "d", "y"]] = 0.0
    pd.testing.assert_frame_equal(fit.effects, expected)


def test_a_row_predicts_the_same_alone_as_among_others():
    cars = public("datasets/mtcars").set_axis([7] * 32)
    fit = formsel.select(RICH, cars)
    together = fit.predict(cars.drop(columns="mpg"))
    assert list(together.index) == [7] * 32
    assert_allclose([fit.predict(cars[row : row + 1]).item() for row in range(32)], together)


@pytest.mark.parametrize(
    ("left", "undo"),
    [
        ("log(y)", lambda fitted, errors: np.exp(fitted + errors)),
        ("log10(y)", lambda fitted, errors: 10 ** (fitted + errors)),
        ("log(y, 2)", lambda fitted, errors: 2 ** (fitted + errors)),
        ("log1p(y)", lambda fitted, errors: np.expm1(fitted + errors)),
        ("log(y / 1000 + 2)", lambda fitted, errors: 1000 * (np.exp(fitted + errors) - 2)),
        ("sqrt(y)", lambda fitted, errors: (fitted + errors) ** 2),
        ("I(100 - y)", lambda fitted, errors: 100 - fitted),
        ("1 / y", lambda fitted, errors: 1 / fitted),
        ("y^2", lambda fitted, errors: np.sqrt(fitted)),
    ],
)
def test_predictions_are_in_the_responses_own_units(left, undo):
    frame = noise(60, 1).assign(y=lambda f: 20 * np.exp(0.1 * f.x1 + 0.3 * f.y))
    fit = formsel.select(f"{left} ~ x1 | all_in()", frame)
    model = fit.to_statsmodels()
    smeared = undo(model.fittedvalues.to_numpy()[:, None], model.resid.to_numpy()).mean(axis=1)
    assert_allclose(fit.predict(frame), smeared)
    band = fit.predict(frame, "prediction")
    assert ((band.low < band.estimate) & (band.estimate < band.high)).all()


def test_a_scaled_response_predicts_as_the_plain_one():
    frame = noise(40, 1)
    plain, scaled = (formsel.select(f"{y} ~ x1 | all_in()", frame) for y in ("y", "scale(y)"))
    assert_allclose(scaled.predict(frame), plain.predict(frame))


def test_an_unseen_level_is_an_error_unless_averaged():
    frame = mixed(0)
    fit = formsel.select("y ~ g | all_in()", frame)
    new = pd.DataFrame({"g": ["p", "qq"]})
    with pytest.raises(formsel.DataError, match=r"row 1, the first being 'qq'\. Did you mean 'q'"):
        fit.predict(new)
    assert fit.predict(new, unseen="average")[1] == pytest.approx(frame.y.mean())


def test_a_missing_column_is_named():
    fit = formsel.select("y ~ x1 + x2 | all_in()", noise(30, 2))
    with pytest.raises(formsel.DataError, match="no column 'x2'"):
        fit.predict(noise(3, 1))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_statsmodels_result_is_the_same_model(weighted):
    frame = mixed(4).assign(w=np.linspace(1, 4, 80) if weighted else 1.0)
    ours = formsel.select("y ~ g + a | all_in()", frame, weights="w" if weighted else None)
    handed, direct = ours.to_statsmodels(), smf.wls("y ~ g + a", frame, weights=frame.w).fit()
    assert list(handed.params.index) == list(ours.coefficients.index)
    for member in ("params", "bse", "rsquared", "fvalue", "llf", "HC3_se", "resid", "df_model"):
        assert_allclose(getattr(handed, member), getattr(direct, member), atol=1e-12)
    assert "g[q]" in str(handed.summary())


def test_a_saved_model_gives_the_same_tables_and_predictions(tmp_path):
    cars = public("datasets/mtcars")
    fit = formsel.select(RICH, cars)
    path = fit.save(tmp_path / "model.json")
    loaded = formsel.load(path)
    assert json.loads(path.read_text())["kept"] == loaded.kept == fit.kept
    assert (loaded.formula, loaded.metrics) == (fit.formula, fit.metrics)
    assert loaded.predict(cars[:3], "prediction").equals(fit.predict(cars[:3], "prediction"))
    pd.testing.assert_frame_equal(loaded.coefficients, fit.coefficients)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a formsel model"),
        ("[1]", "not a formsel model"),
        ('{"format": "formsel-model", "format_version": 1}', "damaged"),
        ('{"format": "formsel-model", "format_version": 99}', "newer formsel"),
    ],
)
def test_a_bad_model_file_is_explained(text, message, tmp_path):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(formsel.DataError, match=message):
        formsel.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mising": "drop"}, "Did you mean 'missing'"),
        ({"missing": "dorp"}, "Did you mean 'drop'"),
        ({"seed": -1}, "whole number"),
        ({"screen": "no"}, "True or False"),
        ({"weights": [1, 2]}, "each of the table's 30 rows"),
        ({"weights": "x1"}, "negative"),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(formsel.FormselError, match=message):
        formsel.select("y ~ .", noise(30, 2), **options)


@pytest.mark.parametrize("left", ["log(y)", "log10(y / 100)", "log1p(y)"])
@pytest.mark.parametrize("shape", ["large claims", "uneven spread"])
def test_predictions_of_a_logged_amount_add_up_to_its_total(left, shape):
    frame = noise(5_000, 1)
    spread = 0.3 if shape == "large claims" else np.where(frame.x1 > 0.5, 1.2, 0.2)
    frame["y"] = np.exp(0.5 * frame.x1 + spread * frame.y) * np.where(frame.index % 50, 1, 40)
    total = formsel.select(f"{left} ~ x1", frame).predict(frame).sum()
    assert total == pytest.approx(frame.y.sum(), rel=0.021)


@pytest.mark.parametrize("typo", [-14.0, 14.0])
def test_two_mistyped_predictors_do_not_move_every_prediction(typo):
    frame = noise(50_000, 1).assign(y=lambda f: np.exp(f.x1 + 0.2 * f.y))
    clean = formsel.select("log(y) ~ x1", frame).predict(frame)
    spoilt = formsel.select("log(y) ~ x1", frame.assign(x1=frame.x1.where(frame.index > 1, typo)))
    assert (spoilt.predict(frame) / clean).median() == pytest.approx(1, abs=0.08)


def test_predicting_far_outside_the_data_warns():
    fit = formsel.select("y ~ x1 | all_in()", noise(50, 1))
    with pytest.warns(UserWarning, match="'x1' lies far outside .* in row 1,") as caught:
        fit.predict(pd.DataFrame({"x1": [1, 100]}))
    assert caught[0].filename == __file__
