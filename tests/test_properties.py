"""Arbitrary formulas, names and dtypes give a result or a FormselError, and nothing else."""

import contextlib
import datetime
import decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import formsel
from formsel.design.functions import FUNCTIONS
from formsel.formula.syntax import quote
from tests.samples import mixed

pytestmark = pytest.mark.usefixtures("fewest_reruns")

FRAME = mixed(0, 40).assign(
    n=np.arange(40) % 7,
    flag=np.arange(40) % 3 == 0,
    day=pd.date_range("2024-01-01", periods=40),
    gappy=lambda f: f.a.where(f.b > -0.5).abs(),
    one=1.0,
)
DIRECTIVES = [
    *("", "| all_in()", "| backward()", "| forward(enter=0.9)", "| all_possible(top=2)"),
    *(f"| stepwise(score='{score}', max_terms=2)" for score in ("cv", "cp", "aicc", "r2")),
    "| backward(test='wald', keep='a')",
]
FAMILIES = ["auto", "auto", "auto", "binomial", "negative_binomial", "gamma", "quasipoisson"]

atoms = st.sampled_from(
    [*FRAME.columns, ".", "0", "1", "2", "3", "-1", "1e308", "Inf", "TRUE", "'p'", "c(0, 1)", "c()"]
)
operators = st.sampled_from(["+", "+", "-", "*", ":", "/", "^", "%in%", ">", "==", "&", "%%"])
expressions = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, operators, inner),
        st.builds(
            lambda f, a: f"{f}({', '.join(a)})",
            st.sampled_from(list(FUNCTIONS)),
            st.lists(inner, max_size=3),
        ),
    ),
    max_leaves=5,
)


def use(formula, frame, deeply=False, **options):
    with contextlib.suppress(formsel.FormselError):
        fit = formsel.select(formula, frame, folds=2, resamples=2, **options)
        assert str(fit)
        assert np.isfinite(fit.coefficients.to_numpy()).all()
        assert len(fit.predict(frame)) == len(frame)
        if deeply:
            assert fit.without_rows().kept == fit.kept


@settings(max_examples=300)
@given(st.text(st.sampled_from("yab ~+-*/:^|()[]`'\".,=%01\\") | st.characters(), max_size=20))
@example("y ~ a | backward(keep='\\ud800')")
def test_any_text_as_a_formula(text):
    use(text, FRAME)
    use(f"y ~ {text}", FRAME)


@settings(max_examples=300)
@given(
    st.sampled_from(["y", "y", "n", "flag", "exp(y)"]) | expressions,
    st.lists(expressions, min_size=1, max_size=2),
    st.sampled_from(DIRECTIVES),
    st.sampled_from(FAMILIES),
)
def test_any_well_formed_formula(left, right, directive, family):
    use(f"{left} ~ {' + '.join(right)} {directive}", FRAME, family=family)


@settings(max_examples=100)
@given(
    st.text(st.characters(codec="utf-8"), max_size=8).filter(
        lambda name: name.strip() not in ("", "y")
    )
)
def test_any_name_can_be_quoted(name):
    frame = FRAME[["y", "a"]].rename(columns={"a": name})
    assert formsel.select(f"y ~ {quote(name)} | all_in()", frame).kept == [name]


CELLS = [
    (st.floats(), [None, "Float64", "float64[pyarrow]"]),
    (st.floats(-9, 9, width=32), ["float32", object]),
    (st.floats(0.1, 1e6), [None]),
    (st.integers(0, 3), ["int8", "uint64", "category", "string", "int16[pyarrow]"]),
    (st.integers(-(2**63), 2**63 - 1) | st.none(), ["Int64", object]),
    (st.booleans() | st.none(), ["boolean", object]),
    (st.sampled_from(["a", "b", "", "1", "NA", None]), [object, "string", "category"]),
    (
        st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)) | st.none(),
        [object, "datetime64[s]"],
    ),
    (st.integers(0, 9).map(decimal.Decimal) | st.just([1]), [object]),
]


@st.composite
def frames(draw):
    rows = draw(st.integers(0, 25))

    def column():
        cells, dtypes = draw(st.sampled_from(CELLS))
        return pd.Series(draw(st.lists(cells, min_size=rows, max_size=rows)), dtype=object).astype(
            draw(st.sampled_from(dtypes)) or float
        )

    return pd.DataFrame({name: column() for name in ("y", "a", "b")})


@pytest.mark.filterwarnings("ignore:overflow")  # it draws numbers up to 1e308
@settings(max_examples=100)
@given(
    frames(),
    st.sampled_from([".", "a * b"]),
    st.sampled_from(DIRECTIVES),
    st.sampled_from(FAMILIES),
    st.sampled_from(["auto", "drop"]),
)
def test_any_small_frame(frame, right, directive, family, missing):
    before = frame.copy(deep=True)
    use(f"y ~ {right} {directive}", frame, deeply=True, family=family, missing=missing)
    assert frame.equals(before)
