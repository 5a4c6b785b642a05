"""`auto()` on tables whose truth is known, and on a few real ones."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import special

import formsel
from formsel.sklearn import FormulaRegressor
from tests import known_shapes
from tests.known_shapes import shaped
from tests.samples import noise, public

pytestmark = pytest.mark.usefixtures("few_reruns")

PARTS = ["line", "valley", "log", "step", "count step", "levels", "product", "cities"]
QUICK = {"resamples": 4, "folds": 3}


@pytest.fixture(scope="module")
def truth():
    return shaped(PARTS, 11, 3_000)


@pytest.fixture(scope="module")
def fit(truth):
    return formsel.select("y ~ .", truth.frame, **QUICK)


def test_each_part_gets_its_simplest_shape(fit):
    shapes = fit.shapes.set_index("variable")
    assert list(shapes.index) == fit.kept
    assert shapes["shape"].to_dict() == {
        **dict.fromkeys("afg", "line"),
        **{"b": "curve", "spend": "curve", "v": "step", "calls": "step"},
        **{"region": "levels", "city": "levels", "f:g": "pair"},
    }
    assert (shapes.turns["v"], shapes.turns["calls"], shapes.turns["spend"]) == ([60], [4], [])
    assert shapes.turns["b"] == [pytest.approx(0, abs=0.5)]
    assert shapes.df["a"] == 1 and 60 < shapes.df["city"] < 79


def test_a_comparison_is_taken_where_the_finding_is(fit):
    effects = fit.effects.set_index("variable")
    assert tuple(effects.loc["calls", ["start", "end"]]) == (3, 4)
    assert effects.start["v"] < 60 < effects.end["v"]
    assert re.match("Y jumps with v: .* under 60, and .* at 60 or more", effects.sentence["v"])
    assert "falls with b, then rises" in effects.sentence["b"]
    assert "where g is high" in effects.sentence["f"]
    assert effects.share.sum() == pytest.approx(1)


def test_an_effect_is_the_difference_of_two_average_predictions(fit, truth):
    for row in fit.effects.itertuples():
        start, end = (
            fit.predict(truth.frame.assign(**{row.variable: x})) for x in (row.start, row.end)
        )
        assert row.estimate == pytest.approx((end - start).mean())


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.sampled(3)
def test_the_formula_and_the_saved_model_predict_alike(family, tmp_path):
    frame = shaped(PARTS, 2, 1_500, family=family).frame
    frame.loc[::9, ["b", "v", "region"]] = None
    fit = formsel.select("y ~ .", frame, resamples=1, folds=2)
    saved = formsel.load(fit.save(tmp_path / "m.json"))
    for other in (
        formsel.select(f"{fit.formula} | all_in()", frame),
        formsel.refit(saved, frame),
        saved,
    ):
        assert_frame_equal(other.predict(frame, "confidence"), fit.predict(frame, "confidence"))
        assert_frame_equal(other.shapes, fit.shapes)
    assert_allclose(fit.to_statsmodels().fittedvalues, fit.predict(frame))


def test_three_lines_among_twenty_stay_three_lines():
    assert sum(map(known_shapes.has_exactly_the_lines, range(40))) >= 32


@pytest.mark.parametrize(("rows", "columns"), [(500, 20), (150, 300)])
@pytest.mark.sampled(2)
def test_noise_keeps_nothing(rows, columns):
    assert sum(known_shapes.keeps_nothing(seed, rows, columns) for seed in range(10)) >= 8


@pytest.mark.slow
def test_ranges_hold_the_true_comparison():
    parts = ["plateau", "hinge", "step", "slope by flag"]
    held = [
        x for seed in range(15) for x in known_shapes.covered(shaped(parts, seed, 600)).values()
    ]
    assert 0.86 < np.mean(held) < 1


def test_a_pair_whose_parts_are_weak_alone_is_found():
    frame = noise(800, 15, 3).assign(y=lambda f: f.y + 0.6 * f.x4 * f.x9)
    assert formsel.select("y ~ .", frame).kept == ["x4", "x9", "x4:x9"]
    assert "x4:x9" not in formsel.select("y ~ . | auto(pairs=0)", frame).kept


@pytest.mark.parametrize("most", [1, 4, 9])
def test_max_terms_and_keep_are_obeyed(truth, most):
    kept = formsel.select(f"y ~ . | auto(max_terms={most}, keep='j')", truth.frame).kept
    assert "j" in kept and len(kept) == most


def test_a_variable_inside_a_call_is_fitted_as_typed(truth):
    fit = formsel.select("y ~ poly(b, 2) + sqrt(v) + calls + I(calls > 1)", truth.frame)
    assert fit.formula == "y ~ " + " + ".join(fit.kept) and "sqrt(v)" in fit.kept
    plain = formsel.select(f"{fit.formula} | all_in()", truth.frame)
    assert_allclose(fit.coefficients.estimate, plain.coefficients.estimate)


def test_units_and_the_order_of_columns_change_nothing(fit, truth):
    other = truth.frame.iloc[:, ::-1].assign(y=lambda f: 1e6 * f.y - 3e7, v=lambda f: f.v / 1_000)
    again = formsel.select("y ~ .", other)
    assert {frozenset(x.split(":")) for x in again.kept} == {
        frozenset(x.split(":")) for x in fit.kept
    }
    assert_allclose((again.predict(other) + 3e7) / 1e6, fit.predict(truth.frame), atol=0.05)


def test_churn_jumps_at_the_fourth_call():
    shapes = formsel.select("churn ~ .", public("modeldata/mlc_churn")).shapes.set_index("variable")
    assert list(shapes.loc["number_customer_service_calls", ["shape", "turns"]]) == ["step", [4]]


def test_a_new_level_gets_the_average_and_a_wider_interval(fit, truth):
    row = truth.frame.iloc[[0] * 81].assign(city=[*(f"c{at}" for at in range(80)), "elsewhere"])
    found = fit.predict(row, "confidence").reset_index(drop=True)
    assert found.estimate[80] == pytest.approx(found.estimate[:80].mean(), abs=1e-6)
    assert (found.high - found.low).idxmax() == 80


def test_thousands_of_levels_are_never_dense_and_name_nobody(tmp_path):
    rng = np.random.default_rng(0)
    codes = np.minimum(rng.zipf(1.2, 30_000), rng.integers(1, 6_000, 30_000))
    y = rng.standard_normal(6_000)[codes] + rng.standard_normal(30_000)
    frame = pd.DataFrame({"buyer": [f"Buyer {each} Ltd" for each in codes], "y": y})
    fit = formsel.select("y ~ buyer", frame, resamples=1, folds=2)
    assert len(fit.coefficients) == 2 and fit.validation["r2"] > 0.3
    alone = frame.buyer.value_counts().loc[lambda counts: counts == 1].index[0]
    for path in (fit.save(tmp_path / "m.json"), fit.report(tmp_path / "r.html")):
        assert alone not in path.read_text(encoding="utf-8")
    assert_allclose(formsel.load(tmp_path / "m.json").predict(frame), fit.predict(frame))


def hourly(seed=0):
    when = pd.date_range("2021-01-01", periods=6_000, freq="5h")
    y = 2 * (when.day_of_week >= 5) + np.sin(when.hour * np.pi / 12) + np.linspace(0, 2, 6_000)
    return pd.DataFrame({"when": when, "y": y + np.random.default_rng(seed).standard_normal(6_000)})


def test_a_date_offers_its_trend_and_its_cycles(tmp_path):
    fit = formsel.select("y ~ .", hourly(), **QUICK)
    assert fit.kept == ["when"]
    assert fit.shapes.terms[0] == ["when", "weekday(when)", "hour(when)"]
    weekday = fit.effects.set_index("variable").loc["weekday(when)"]
    assert (
        abs(weekday.estimate) == pytest.approx(2, abs=0.2) and "day of the week" in weekday.sentence
    )
    assert list(fit.dropped.term) == ["month(when)"]
    assert "hour of the day" in fit.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert not formsel.diff(
        fit, formsel.select("y ~ .", hourly(1), **QUICK)
    ).table.beyond_chance.any()


DRAWS = {
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "quasipoisson": lambda rng, eta: rng.poisson(rng.gamma(1, np.exp(1 + eta))),
    "gamma": lambda rng, eta: rng.gamma(3, 100 * np.exp(eta)),
    "tweedie": lambda rng, eta: rng.gamma(rng.poisson(np.exp(eta)), 50.0),
    "quasibinomial": lambda rng, eta: (
        100 * rng.beta(5 * special.expit(2 * eta), 5 * special.expit(-2 * eta))
    ),
    "gaussian": lambda rng, eta: rng.normal(50 + eta),
}


@pytest.mark.parametrize("family", DRAWS)
def test_an_outcome_gets_a_family_that_suits_it(family):
    frame = noise(1_500, 4)
    frame["y"] = DRAWS[family](np.random.default_rng(1), 0.8 * frame.x1 + 0.4 * frame.x2)
    fit = formsel.select("y ~ .", frame)
    assert fit.metrics["family"] == family and fit.model.family.title in str(fit)
    predicted = fit.predict(frame.assign(x1=1.5 * frame.x1))
    assert predicted.min() >= 0 and (family != "quasibinomial" or predicted.max() <= 100)
    assert formsel.select("y ~ . | forward()", frame).metrics["family"] == "gaussian"
    assert formsel.select("y ~ .", frame, family="gaussian").metrics["family"] == "gaussian"


def test_no_diamond_has_a_negative_price():
    frame = public("ggplot2/diamonds")
    regressor = FormulaRegressor().fit(frame[::20].drop(columns="price"), frame.price[::20])
    assert regressor.predict(frame[::7].drop(columns="price")).min() > 0


def test_one_row_that_is_all_but_ruled_out_does_not_empty_the_model():
    assert formsel.select("prate ~ .", public("wooldridge/k401k")).metrics["r2"] > 0.3


def test_a_flag_whose_rows_are_all_events_is_named():
    frame = shaped(["valley"], 5, 1_000, family="binomial").frame
    fit = formsel.select("y ~ b + flag", frame.assign(flag=frame.y * (frame.index < 150)))
    assert fit.metrics["separation"] == ["flag"]
    assert 3 < fit.coefficients.estimate["flag"] < 7


def test_reruns_choose_shapes_and_pairs_again(fit):
    stability = fit.stability.set_index("term").stability
    assert stability["f:g"] == stability["b"] == 1  # neither shows as a line
    assert fit.chance["p_value"] <= 0.05 and fit.chance["mean_terms"] < 0.5
    assert fit.metrics["r2"] - 0.06 < fit.validation["r2"] < fit.metrics["r2"]
    first, second = (fit._evidence.resampler.fit_fold(np.arange(3_000) % 2 == at) for at in (0, 1))
    assert first.model.formula != second.model.formula


def test_diff_compares_a_variable_in_whichever_shape():
    frames = [shaped(["valley", "step", "cities", "line"], seed, 2_000).frame for seed in (1, 2)]
    moved = frames[1].assign(y=lambda f: f.y + (f.v >= 60) + 0.4 * f.a**2)
    old, same, new = (formsel.select("y ~ .", x, resamples=1, folds=2) for x in (*frames, moved))
    assert not formsel.diff(old, same).table.beyond_chance.any()
    changes = formsel.diff(old, new)
    assert "v" in changes.moved and "a" not in changes.entered + changes.left


def test_a_flag_that_makes_the_outcome_zero_is_kept():
    frame = noise(800, 3).assign(is_open=lambda f: f.x3 > 0.5).drop(columns="x3")
    frame["y"] = frame.is_open * np.random.default_rng(0).poisson(np.exp(3 + frame.x1 / 2))
    assert {"is_open", "x1"} <= set(formsel.select("y ~ .", frame, family="quasipoisson").kept)


def test_a_relation_that_a_few_huge_rows_dominate_is_kept():
    assert "country" in formsel.select("population ~ .", public("tidyr/population")).kept


def test_a_count_that_is_a_sum_stays_one():
    frame = pd.DataFrame(np.random.default_rng(0).poisson(0.4, (500, 3)), columns=list("abc"))
    fit = formsel.select("y ~ .", frame.assign(y=frame.sum(axis=1)))
    assert_allclose(fit.predict(frame), frame.sum(axis=1), atol=1e-6)


def test_diff_sees_a_pair_reverse_and_refit_sees_a_curve_outgrown():
    frame = shaped(["slope by flag", "valley"], 1).frame
    old = formsel.select("y ~ .", frame, resamples=1, folds=2)
    assert not formsel.diff(old, formsel.refit(old, frame)).moved
    turned = frame.assign(y=frame.y - 1.4 * frame.h * (frame.member - 0.5))
    assert formsel.diff(old, formsel.refit(old, turned)).moved == ["h:member"]
    with pytest.warns(UserWarning, match="'b' lie mostly outside"):
        formsel.refit(old, frame.assign(b=frame.b + 10))


@pytest.mark.parametrize("as_text", [False, True])
def test_the_days_of_a_zoned_date_are_local(as_text):
    when = pd.Series(pd.date_range("2023-01-01", periods=400, tz="Europe/Berlin"))
    frame = noise(400, 0).assign(when=when.astype(str) if as_text else when)
    frame["y"] += 3 * (when.dt.day_name() == "Sunday")
    fit = formsel.select("y ~ .", frame, resamples=1)
    assert "Sunday" in list(
        fit.effects.set_index("variable").loc["weekday(when)", ["start", "end"]]
    )
    assert_allclose(fit.predict(frame.assign(when=when.dt.tz_convert("UTC"))), fit.predict(frame))
    assert "weekday" not in formsel.select("y ~ . - weekday(when)", frame).formula


def test_a_sparse_log_of_events_keeps_its_time_of_day():
    when = pd.Timestamp("2021") + pd.to_timedelta(
        np.random.default_rng(0).integers(0, 24_000, 600), "h"
    )
    frame = noise(600, 0).assign(when=when, y=lambda f: f.y + 3 * (when.hour >= 9))
    assert formsel.select("y ~ .", frame).shapes.terms[0] == ["hour(when)"]


@pytest.mark.parametrize("seed", range(6))
def test_a_cost_over_orders_of_magnitude_follows_its_power_law(seed):
    frame = np.exp(noise(300, 1, seed) * [3, 0.7]).assign(y=lambda f: f.y * f.x1**0.75)
    fit = formsel.select("y ~ .", frame)
    assert np.median(fit.predict(frame) / frame.y) == pytest.approx(1.28, abs=0.35)


def test_a_clear_relation_is_found_in_a_few_rows():
    assert formsel.select("brain ~ log(body)", public("MASS/Animals"), family="gamma").kept
    frame = noise(19, 0).assign(x=np.linspace(-3, 3, 19), y=lambda f: f.x**2 + f.y / 10)
    assert formsel.select("y ~ x", frame).metrics["r2"] > 0.9


def test_multiplied_factors_stop_at_what_the_rows_bear_out_until_a_refit_outgrows_it():
    frame, rng = noise(1_500, 4), np.random.default_rng(0)
    means = np.exp(0.3 * frame.drop(columns="y").sum(axis=1))
    frame["y"] = rng.poisson(means * rng.gamma(2, 0.5, 1_500))
    fit = formsel.select("y ~ .", frame)
    predicted, highest = fit.predict(frame), fit.predict(frame.max().to_frame().T)[0]
    assert fit.metrics["family"] == "quasipoisson" and highest < frame.y.max()
    assert np.exp(fit.predict(frame.max().to_frame().T, scale="linear")[0]) > 3 * highest
    assert (predicted == highest).mean() <= 0.01
    assert_allclose(formsel.refit(fit, frame).predict(frame), predicted)
    grown = frame.assign(y=3 * frame.y)
    assert formsel.refit(fit, grown).predict(grown).sum() == pytest.approx(grown.y.sum(), rel=1e-3)


def test_the_five_folds_of_a_slow_search_are_its_first_resamples(monkeypatch):
    monkeypatch.setattr("formsel.resampling.base._SLOW", 0)
    monkeypatch.setattr("formsel.resampling.base._MANY_ROWS", 0)
    frame = noise(200, 6).assign(y=lambda f: f.y + f.x1 + 0.2 * (f.x2 + f.x3 + f.x4))
    fit = formsel.select("y ~ .", frame, resamples=5)
    folds, _ = fit._evidence.resampler.validation()
    kept = [formsel.select("y ~ .", frame[folds.rows(train)]).kept for train, _ in folds.splits]
    shares = fit.stability.set_index("term").stability
    assert fit.validation["folds"] == 5 and shares.between(0.1, 0.9).any()
    assert shares.to_dict() == {x: np.mean([x in each for each in kept]) for x in shares.index}


def test_a_curve_through_a_few_huge_counts_does_not_lift_the_ceiling():
    trips = public("AER/RecreationDemand").sample(frac=1, random_state=0)
    is_new = np.arange(len(trips)) % 3 == 0
    fit = formsel.select("trips ~ .", trips[~is_new])
    assert fit.predict(trips[is_new]).max() < trips.trips.max()
