"""Ordinary tables on which a rule for messy ones must fire, or must not."""

import gzip

import numpy as np
import pandas as pd
import pytest

import formsel
from formsel.sklearn import FormulaRegressor
from tests.samples import public

pytestmark = pytest.mark.usefixtures("few_reruns")

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def scale(rng):
    frame = pd.DataFrame({"t": rng.integers(0, 11, ROWS)})
    frame["y"] = 0.5 * frame.t + rng.standard_normal(ROWS)
    frame.loc[:29, "t"] = 99
    return frame


@pytest.mark.parametrize(
    "other", ["I(t > 5)", "I(t == 0)", "I(t == 10)", "I(t == 99)", "I(t > 10)"]
)
def test_a_condition_does_not_make_a_code_an_amount(scale, other):
    fit = formsel.select(f"y ~ t + {other} | all_in()", scale)
    assert fit.coefficients.estimate["t"] == pytest.approx(0.5, abs=0.08)
    assert ("t[missing]" in fit.coefficients.index) == (other not in ("I(t == 99)", "I(t > 10)"))


def test_a_refit_keeps_the_screen_off(scale):
    fit = formsel.select("t ~ y | all_in()", scale, screen=False)
    assert formsel.refit(fit, scale).metrics["rows"] == ROWS


@pytest.mark.parametrize(
    "prices",
    [[*range(199, 700, 20), 999], [*np.arange(4.99, 59, 2).round(2), 99.99], [5, 10, 15, 99]],
)
def test_the_dearest_price_is_no_code(rng, prices):
    frame = pd.DataFrame({"price": rng.choice(prices, ROWS), "x": rng.standard_normal(ROWS)})
    assert formsel.select("price ~ x | all_in()", frame).metrics["rows"] == ROWS


@pytest.mark.parametrize("weights", [[0.01, *[1] * (ROWS - 1)], [1, 20] * (ROWS // 2)])
def test_unequal_sample_weights_add_no_rows(rng, weights):
    model = FormulaRegressor().fit(rng.standard_normal((ROWS, 10)), rng.random(ROWS), weights)
    assert model.selection_.metrics["rows"] == pytest.approx(ROWS)


@pytest.mark.parametrize("name", ["c.txt.gz", "c.tab", "c.dat"])
def test_a_table_that_a_folder_passes_over_is_named(tmp_path, scale, name):
    scale.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / name).write_bytes(gzip.compress(scale.to_csv(index=False).encode()))
    assert name in str(formsel.select("y ~ t", tmp_path))


def test_marks_with_a_decimal_comma_are_numbers(tmp_path, rng):
    frame = pd.DataFrame({"mark": rng.choice([1, 1.3, 1.7, 2, 2.3, 2.7, 3, 3.7], ROWS)})
    frame["y"] = (10 * frame.mark).round()
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",", float_format="%g", index=False)
    fit = formsel.select("y ~ mark | all_in()", tmp_path / "t.csv")
    assert fit.coefficients.estimate["mark"] == pytest.approx(10)


def test_questions_above_answers_that_are_all_text(tmp_path, rng):
    answers = [",".join(rng.choice(["Agree", "Strongly disagree"], 2)) for _ in range(100)]
    lines = ["Q1,Q2", "I like my job,My boss listens to me", *answers]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    assert formsel.select("Q1 ~ Q2 | all_in()", tmp_path / "t.csv").metrics["rows"] == 100


def test_one_slip_does_not_turn_a_scale_into_labels(rng):
    frame = pd.DataFrame({"s": [*map(str, rng.integers(1, 11, 299)), "1O"], "y": rng.random(300)})
    with pytest.raises(formsel.DataError, match="'1O' in row 299, which is not a number"):
        formsel.select("y ~ s", frame)


def test_an_address_in_the_index_reaches_no_file(tmp_path, rng):
    people = [f"p{at}@example.org" for at in range(ROWS)]
    frame = pd.DataFrame(rng.standard_normal((ROWS, 2)), people, ["x", "y"])
    frame.iloc[0, 1] = 30
    text = formsel.select("y ~ x | all_in()", frame).save(tmp_path / "m.json").read_text()
    assert "row number 1 " in text and "@" not in text


@pytest.mark.parametrize(
    ("towns", "encoding"), [(["Αθήνα", "Πάτρα"], "cp1253"), (["חיפה", "ירושלים"], "cp1255")]
)
def test_other_scripts_are_not_read_as_cyrillic(tmp_path, rng, towns, encoding):
    frame = pd.DataFrame({"town": rng.choice(towns, 100), "y": rng.random(100)})
    frame.to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    fit = formsel.select("y ~ town | all_in()", tmp_path / "t.csv")
    assert fit.coefficients.index[1] == f"town[{max(towns)}]"


def test_a_refusal_is_no_class_of_a_labelled_response(tmp_path, rng):
    frame = pd.DataFrame({"b": rng.choice([1, 2, 9], ROWS), "x": rng.random(ROWS)})
    labels = {"b": {1: "Yes", 2: "No", 9: "Refused"}}
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    fit = formsel.select("b ~ x | all_in()", tmp_path / "t.dta")
    assert (fit.event, fit.metrics["rows"]) == ("Yes", (frame.b != 9).sum())


def test_a_lone_word_beside_a_few_numbers_is_a_level():
    fit = formsel.select("Price ~ Cylinders | all_in()", public("MASS/Cars93"))
    assert "Cylinders[rotary]" in fit.coefficients.index
