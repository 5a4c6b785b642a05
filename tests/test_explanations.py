"""`explain` splits a prediction into parts that add up, and that are zero for the average row."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import formsel
from tests.chunked import saved
from tests.samples import mixed, with_outcome

pytestmark = pytest.mark.usefixtures("fewest_reruns")

STORED = Path(__file__).parent / "stored"
QUICK = {"resamples": 5, "folds": 3}


def table(family="gaussian", rows=600):
    rng, frame = np.random.default_rng(1), mixed(2, rows)
    shop = (rng.random(rows) ** 3 * 400).astype(int)
    frame["y"] += 2 * (frame.a > 0.5) + frame.b * frame.c + np.exp(-shop / 20) + (frame.g == "q")
    frame.loc[::9, "a"] = np.nan
    return with_outcome(frame, family).assign(
        shop=[f"s{each}" for each in shop],
        hours=rng.uniform(1, 3, rows),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
    )


def assert_adds_up(model, new, **options):
    parts = model.explain(new, **options)
    assert list(parts.columns) == ["baseline", *model.kept]
    expected = model.predict(new, scale="linear", **options)
    assert parts.index.equals(expected.index)
    assert_allclose(parts.sum(axis=1, skipna=False), expected, rtol=0, atol=1e-9)
    return parts


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ .", "gaussian"),
        ("y ~ a * g + poly(b, 2) + month(day) | all_in()", "binomial"),
        ("y ~ a + g + offset(log(hours)) | all_in()", "poisson"),
        ("log(y) ~ ns(b, 3) + a:h | all_in()", "gamma"),
        ("y ~ 0 + g + a + hours | all_in()", "gaussian"),
        ("y ~ a + shrunk(shop, penalty=2) | all_in()", "gaussian"),
        ("y ~ 1 | all_in()", "gaussian"),
    ],
)
@pytest.mark.sampled(2)
def test_the_parts_add_up_and_are_centred(formula, family, tmp_path):
    frame = table(family)
    given = {"family": family} if family == "poisson" else {}
    fit = formsel.select(formula, frame, **given, **QUICK)
    assert fit.model.spec.sparse_columns or "shrunk" not in formula
    parts = assert_adds_up(fit, frame.set_axis(frame.index[::-1]))
    assert_allclose(parts[fit.kept].mean(), 0, atol=1e-9)
    loaded = formsel.load(fit.save(tmp_path / "m.json"))
    assert_allclose(assert_adds_up(loaded, saved(frame, tmp_path / "t")), parts, atol=1e-9)
    assert len(loaded.rank(frame)) == len(frame)


def test_the_parts_are_those_of_an_independent_fit():
    frame = table("poisson").dropna()
    fit = formsel.select("y ~ b * g + offset(log(hours)) | all_in()", frame, family="poisson")
    other = smf.poisson("y ~ b * g", frame, offset=np.log(frame.hours)).fit(disp=0)
    design = pd.DataFrame(other.model.exog, frame.index, other.params.index)
    each, parts = (design - design.mean()) * other.params, fit.explain(frame)
    for entry, pattern in (("b", "^b$"), ("g", "^g"), ("b:g", "^b:g")):
        assert_allclose(parts[entry], each.filter(regex=pattern).sum(axis=1), atol=1e-6)
    assert_allclose(parts.baseline, design.mean() @ other.params + np.log(frame.hours), atol=1e-6)


@pytest.mark.parametrize("name", ["1-linear", "1-binomial", "2-linear", "2-binomial"])
def test_a_stored_model_explains_and_ranks(name):
    model, rows = formsel.load(STORED / f"model-{name}.json"), STORED / f"model-{name[0]}-rows.csv"
    assert_adds_up(model, rows)
    assert model.rank(rows)["reason_1"].iloc[0]


def test_rows_without_a_prediction_have_no_parts():
    frame = table().query("not (g == 'r' and h == 'v')")
    fit = formsel.select("y ~ a + g * h | all_in()", frame, missing="drop")
    new = pd.DataFrame({"a": [0, np.nan, 0, 0], "g": list("pprz"), "h": list("uuvu")})
    with pytest.warns(UserWarning, match="no prediction for row 2"):
        assert fit.explain(new[:3]).isna().sum(axis=1).tolist() == [0, 5, 5]
    with pytest.raises(formsel.DataError, match="has not seen"):
        fit.explain(new)
    assert assert_adds_up(fit, new, unseen="average").isna().sum(axis=1).tolist() == [0, 5, 0, 0]
    assert fit.explain(new[:0]).shape == (0, 5)


def test_an_entry_called_baseline_keeps_its_name():
    frame = table()
    expected = formsel.select("y ~ b | all_in()", frame).explain(frame)
    frame = frame.rename(columns={"b": "baseline"})
    fit = formsel.select("y ~ baseline | all_in()", frame)
    assert_frame_equal(fit.explain(frame), expected.set_axis(["(baseline)", "baseline"], axis=1))
    with pytest.raises(formsel.OptionError, match="only on the linear scale"):
        fit.explain(frame, scale="response")
