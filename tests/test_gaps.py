"""Gaps, codes and rare levels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import formsel
from tests.samples import mixed

pytestmark = pytest.mark.usefixtures("few_reruns")


def with_gaps(**counts):
    frame = mixed(1, rows=200)
    for name, count in counts.items():
        frame.loc[frame.index[-count:], name] = None
    return frame


@pytest.mark.parametrize(("gaps", "rows", "action"), [(10, 190, "dropped"), (11, 200, "filled")])
def test_auto_drops_up_to_a_twentieth(gaps, rows, action):
    fit = formsel.select("y ~ .", with_gaps(a=gaps))
    assert fit.metrics["rows"] == rows
    assert fit.gaps.to_numpy().tolist() == [["a", gaps, action]]
    assert f"a ({gaps})" in str(fit)


def test_only_candidates_count():
    assert formsel.select("y ~ . - a", with_gaps(a=50), missing="error").metrics["rows"] == 200


@pytest.mark.parametrize("missing", ["auto", "drop", "fill", "error"])
def test_rows_without_a_response_always_go(missing):
    assert formsel.select("y ~ .", with_gaps(y=80), missing=missing).metrics["rows"] == 120


def test_error_names_the_column_and_rows():
    with pytest.raises(formsel.DataError, match="'g' has no value in rows 198 and 199"):
        formsel.select("y ~ .", with_gaps(g=2), missing="error")


def test_drop_says_why_no_row_is_left():
    frame = with_gaps(a=150)
    frame.loc[:60, "b"] = None
    with pytest.raises(formsel.DataError, match=r"'a' has no value in 150 rows.*fill"):
        formsel.select("y ~ .", frame, missing="drop")


def test_fill_is_the_median_with_a_flag_and_a_level_of_its_own():
    frame = with_gaps(a=40, g=25)
    fit = formsel.select("y ~ a * h + g | all_in()", frame)
    by_hand = frame.assign(
        flag=frame.a.isna(), a=frame.a.fillna(frame.a.median()), g=frame.g.fillna("z")
    )
    expected = formsel.select("y ~ a + flag + h + g + a:h | all_in()", by_hand)
    assert_allclose(fit.coefficients.estimate, expected.coefficients.estimate)
    assert {"a[missing]", "g[(missing)]"} <= set(fit.coefficients.index)
    assert_allclose(fit.predict(frame), expected.predict(by_hand))


def test_the_flag_moves_with_its_term():
    frame = with_gaps(d=60).assign(y=lambda f: f.y + 10 * f.d.isna())
    steps = formsel.select("y ~ . | forward()", frame).steps
    assert (steps.term[0], steps.df[0]) == ("d", 2)


def test_after_fill_any_gap_gets_a_prediction():
    frame = with_gaps(a=40)
    fit = formsel.select("y ~ a + b + g | all_in()", frame)
    new = pd.DataFrame(
        {"a": [0.0, 0.0], "b": [None, frame.b.median()], "g": [None, frame.g.mode()[0]]}
    )
    first, second = fit.predict(new)
    assert first == pytest.approx(second)


def test_after_drop_a_row_with_a_gap_keeps_its_place():
    frame = with_gaps(a=3).set_axis([0] * 200)
    predicted = formsel.select("y ~ scale(a) | all_in()", frame, missing="drop").predict(frame)
    assert list(predicted.isna()) == [False] * 197 + [True] * 3


@pytest.mark.parametrize("fitted_gaps", [0, 3])
def test_by_default_every_new_row_gets_a_number(fitted_gaps):
    frame = with_gaps(a=fitted_gaps) if fitted_gaps else with_gaps()
    fit, used = formsel.select("y ~ a + g | all_in()", frame), frame.dropna()
    usual = pd.DataFrame({"a": [used.a.median()], "g": used.g.mode()})
    new = pd.DataFrame({"a": [np.nan], "g": [None]})
    assert fit.without_rows().predict(new)[0] == pytest.approx(fit.predict(usual)[0])


def test_codes_become_levels_only_on_request():
    frame = mixed(0).assign(code=np.resize([10, 9, 200], 80))
    assert len(formsel.select("y ~ code | all_in()", frame).coefficients) == 2
    fit = formsel.select("y ~ code | all_in()", frame, categorical="code")
    assert list(fit.coefficients.index[1:]) == ["code[10]", "code[200]"]
    for code in (200, 200.0, "200"):
        assert fit.predict(pd.DataFrame({"code": [code]}))[0] == pytest.approx(frame.y[2::3].mean())


def test_min_level_pools_rare_levels_in_prediction_too():
    frame = mixed(0)
    frame.loc[:4, "g"] = ["s", "s", "t", "t", "u"]
    fit = formsel.select("y ~ g | all_in()", frame, min_level=3)
    assert list(fit.coefficients.index[1:]) == ["g[q]", "g[r]", "g[(other)]"]
    assert_allclose(fit.predict(frame[:5]), frame.y[:5].mean())


def test_a_date_is_a_trend():
    frame = pd.DataFrame({"when": pd.date_range("2020-01-01", periods=900), "y": np.arange(900.0)})
    frame["y"] += np.resize([1, -1, -1, 1], 900)
    fit = formsel.select("y ~ .", frame)
    assert fit.coefficients.estimate["when"] == pytest.approx(1)
    assert fit.effects.comparison[0].replace("\xa0", " ") == "23 Sep 2021 against 23 Sep 2020"
    assert fit.effects.estimate[0] == pytest.approx(365)


def test_letter_case_does_not_split_a_label():
    frame = mixed(0).assign(g=lambda f: f.g.map({"p": "North", "q": "South", "r": "East"}))
    messy = frame.assign(g=frame.g.where(frame.index % 5 > 0, frame.g.str.upper()))
    fit, clean = (formsel.select("y ~ g | all_in()", each) for each in (messy, frame))
    pd.testing.assert_frame_equal(fit.coefficients, clean.coefficients)
    assert_allclose(fit.predict(frame.assign(g=frame.g.str.lower())), clean.predict(frame))
    genes = frame.assign(g=frame.g.map({"North": "AA", "South": "Aa", "East": "aa"}))
    assert len(formsel.select("y ~ g | all_in()", genes).coefficients) == 3


def test_na_beside_two_classes_is_a_gap():
    frame = mixed(0).assign(y=["yes", "no", "no", "NA"] * 20)
    fit = formsel.select("y ~ a", frame)
    assert (fit.event, fit.metrics["rows"]) == ("yes", 60)
