"""Names, errors and safety in the formula language."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import formsel
from formsel.formula.parser import parse_expression
from formsel.formula.syntax import quote, spell
from tests.samples import mixed, noise

ODD_NAMES = [
    *(
        "C",
        "I",
        "log",
        "class",
        "Intercept",
        "(Intercept)",
        "1",
        "a:b",
        "TRUE",
        "T",
        ".",
        "a|b",
        "y~",
    ),
    *("R&D Spend", "back`tick", "back\\slash", "{x}", "größe", "价格", "कीमत", "Lot.Area", "f0"),
    "__import__('os').system('exit 1')",
]


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_name_is_just_a_name(name):
    frame = noise(60, 2).assign(y=lambda f: f.y + 3 * f.x1)
    expected = formsel.select("y ~ . | backward()", frame).coefficients.estimate
    renamed = frame.rename(columns={"x1": name})
    for right in (".", f"{quote(name)} + x2"):
        fit = formsel.select(f"y ~ {right} | backward()", renamed)
        assert fit.kept == [name]
        assert_allclose(fit.coefficients.estimate, expected)
    assert formsel.select(f"{fit.formula} | all_in()", renamed).kept == [name]
    call = f"exp({quote(name)})"
    assert formsel.select(f"y ~ {call} | all_in()", renamed).kept == [call]


def test_integer_labels_and_levels_that_start_with_underscores():
    frame = mixed(0).assign(g=lambda f: "__" + f.g).rename(columns={"a": 7})
    fit = formsel.select("y ~ `7` + g | all_in()", frame)
    assert list(fit.coefficients.index) == ["(Intercept)", "7", "g[__q]", "g[__r]"]


def test_a_name_may_differ_by_case_or_outer_spaces():
    frame = noise(30, 2).rename(columns={"x1": " Price ", "y": "Sales"})
    fit = formsel.select("sales ~ price + log(abs(X2)) | forward(keep='PRICE')", frame)
    assert fit.kept[0] == " Price "
    assert_allclose(fit.predict(frame.rename(columns=str.upper)), fit.predict(frame))
    with pytest.raises(formsel.FormulaError, match="no column 'PRICE'"):
        formsel.select("sales ~ PRICE", frame.assign(price=1))


@pytest.mark.parametrize(
    "formula", ["scale(y) ~ .", "exp(y) ~ .", "y ~ y + x1 + x2", "y^3 ~ . + abs(y):x1"]
)
def test_the_response_is_never_a_predictor(formula):
    assert formsel.select(f"{formula} | all_in()", noise(30, 2)).kept == ["x1", "x2"]


def test_a_part_of_the_response_may_be_named():
    assert formsel.select("y - x1 ~ . | all_in()", noise(30, 2)).kept == ["x2"]
    assert formsel.select("y - x1 ~ x1 + x2 | all_in()", noise(30, 2)).kept == ["x1", "x2"]


def test_small_integers_neither_overflow_nor_xor():
    z = np.arange(1, 41, dtype=np.int8)
    frame = pd.DataFrame({"z": z, "w": z[::-1] % 7 * 15, "y": z.astype(float) ** 2})
    frame["y"] += frame.z.astype(float) * frame.w
    estimate = formsel.select("y ~ I(z^2) + z:w | all_in()", frame).coefficients.estimate
    assert_allclose(estimate, [0, 1, 1], atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - x11", "no column 'x11'. Did you mean 'x1'?"),
        ("y ~ lgo(x1)", "Did you mean 'log'?"),
        ("y ~ . | backwards()", "Did you mean 'backward'?"),
        ("y ~ . | backward(sty=0.1)", "Did you mean 'stay'?"),
        ("y ~ . | backward(enter=0.1)", "has no argument 'enter'"),
        ("y ~ . | backward(stay=5)", "above 0 and at most 1"),
        ("y ~ . | backward(stay=1/20)", "not an expression"),
        ("y ~ . | backward(stay=0.1, score='aic')", "not both"),
        ("y ~ . | forward(score='aci')", "Did you mean 'aic"),
        ("y ~ . | forward(score=aic)", "Put text in quotes"),
        ("y ~ . | all_possible(score='r2')", "Add max_terms="),
        ("y ~ x1 | forward(keep=['x2'])", "not among the formula's terms"),
        ("y ~ . | forward(keep=['x1', 'x2'], max_terms=1)", "more than max_terms=1"),
        ("y ~ x1 x2", "put the name in backticks"),
        ("y ~ (x1 + x2", "')' is missing"),
        ("y ~ `x1", "never closed"),
        ("y ~ x1 +", "ends too early"),
        ("y = x1", "'~' must follow"),
        ("~ x1", "response is missing"),
        ("y ~ x1^2", "write I(x1^2)"),
        ("y ~ 2 * x1", "Only 0 and 1"),
        ("y ~ x1 > 0", "write I(x1 > 0)"),
        ("y ~ 'x1'", "use backticks"),
        ("y ~ log(.)", "Name a column"),
        ("y ~ poly(x1, dgree=2)", "poly() takes x, degree and raw"),
        ("y ~ relevel(factor(x1 > 0), 'Treu')", "Did you mean 'True'?"),
        ("y ~ I(factor(x1 > 0) == 'Treu')", "Did you mean 'True'?"),
        ("y ~ x1:offset(x2)", "offset stands alone"),
        ("y ~ " + "(" * 60 + "x1" + ")" * 60, "nested more than 50"),
        ("y ~ " + "x1 + " * 50_000 + "x2", "limit is 200,000"),
    ],
    ids=lambda text: text[:40],
)
def test_errors_name_the_cause(formula, message):
    with pytest.raises(formsel.FormulaError) as error:
        formsel.select(formula, noise(30, 2))
    assert message in str(error.value)


def test_an_error_points_at_the_place():
    with pytest.raises(formsel.FormulaError) as error:
        formsel.select("y ~ x1 + log(wrong) | forward()", noise(30, 2))
    line, carets = str(error.value).splitlines()[1:]
    assert "".join(c for c, mark in zip(line, carets, strict=False) if mark == "^") == "wrong"


def test_too_many_terms_or_columns_are_refused():
    with pytest.raises(formsel.FormulaError, match="79,375,495 terms"):
        formsel.select("y ~ .^5", noise(20, 100))
    frame = noise(400, 2).round(3)
    with pytest.raises(formsel.DataError, match=r"'factor\(x1\):factor\(x2\)' alone"):
        formsel.select("y ~ factor(x1) * factor(x2)", frame)


def test_a_long_sum_is_not_deep_nesting():
    frame = noise(20, 3_000).assign(y=lambda f: 0.01 * f.y + f.x2999)
    right = " + ".join(frame.columns[:-1])
    assert formsel.select(f"y ~ {right} | forward(max_terms=1)", frame).kept == ["x2999"]


@pytest.mark.parametrize(
    "template",
    [
        "open('{}', 'w')",
        "scale(open('{}', 'w'))",
        "I(x1.tofile('{}'))",
        "{{open('{}', 'w')}}",
        "x1 | forward(keep=open('{}', 'w'))",
    ],
)
def test_a_formula_cannot_run_code(template, tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(formsel.FormulaError):
        formsel.select("y ~ " + template.format(marker.as_posix()), noise(30, 2))
    assert not marker.exists()


def test_a_script_may_pass_its_own_functions(tmp_path):
    def hinge(x, at):
        x -= at  # in place, which must not reach the user's frame
        return np.maximum(x, 0)

    frame = noise(50, 2)
    fit = formsel.select("y ~ hinge(x1, at=0.5) | all_in()", frame, functions={"hinge": hinge})
    same = formsel.select("y ~ pmax(x1 - 0.5, 0) | all_in()", frame)
    assert_allclose(fit.predict(frame), same.predict(frame))
    assert frame.equals(noise(50, 2))
    path = fit.save(tmp_path / "model.json")
    assert_allclose(formsel.load(path, {"hinge": hinge}).predict(frame), same.predict(frame))
    with pytest.raises(formsel.FormulaError, match="functions="):
        formsel.load(path).predict(frame)


@pytest.mark.parametrize("bad", [0.0, -1.0])
def test_a_transform_names_the_rows_that_it_cannot_take(bad):
    frame = noise(30, 2).abs().set_axis([f"r{row}" for row in range(30)])
    frame.loc[["r4", "r9"], "x1"] = bad
    with pytest.raises(
        formsel.DataError, match=rf"log\(x1\) .* rows r4 and r9 .*'x1' is {bad:.0f}"
    ):
        formsel.select("y ~ log(x1)", frame)


def test_an_undefined_test_is_not_taken_for_true():
    frame = noise(30, 2).abs()
    frame.loc[4, "x1"] = -1.0
    with pytest.raises(formsel.DataError, match="row 4: its test is neither true nor false"):
        formsel.select("y ~ ifelse(sqrt(x1), x2, 0) | all_in()", frame)


@pytest.mark.parametrize(
    ("written", "usual"),
    [
        ("log(base=10, x=y)", "log10(y)"),
        ("log(base=10, y)", "log10(y)"),
        ("scale(center=TRUE, y)", "y"),
    ],
)
def test_a_response_is_restored_whatever_the_order_of_its_arguments(written, usual):
    frame = noise(30, 2).abs()
    found, expected = (formsel.select(f"{y} ~ x1 | all_in()", frame) for y in (written, usual))
    assert_allclose(found.predict(frame), expected.predict(frame))


@pytest.mark.parametrize(
    "text",
    [
        "-a^2",
        "(-a)^2",
        "a - (b - c)",
        "2^3^a",
        "!a == b",
        "f(`a b`, k='x\\'\"')",
        "a %in% c(1e-9, 2)",
    ],
)
def test_spelling_parses_back(text):
    node = parse_expression(text)
    assert parse_expression(spell(node)) == node
