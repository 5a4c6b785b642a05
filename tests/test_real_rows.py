"""Repeated units, time order, copies, gaps, survey weights, near-copies and leaks."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import formsel
from formsel.data import streamed
from formsel.pipeline import rows
from tests.chunked import saved
from tests.real_rows import BIC, QUICK, SIMULATIONS, holds, panel, series
from tests.samples import check, noise, public, with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")


@pytest.mark.parametrize("trial", SIMULATIONS, ids=lambda each: each.__name__)
@pytest.mark.sampled(5)
def test_the_defaults_are_mostly_right(trial):
    assert sum(map(trial, range(4))) >= 3


WAGES = "lwage ~ educ + black + exper + married + union | all_in()"


def test_a_panel_gets_the_ranges_of_its_clusters_unasked():
    frame = public("wooldridge/wagepan")
    found, named, off = (
        formsel.select(WAGES, frame, **QUICK, **each)
        for each in ({}, {"cluster": "nr"}, {"dependence": False})
    )
    x = sm.add_constant(frame[found.kept])
    theirs = sm.OLS(frame.lwage, x).fit(cov_type="cluster", cov_kwds={"groups": frame.nr})
    assert_allclose(found.coefficients[["low", "high"]], theirs.conf_int(), atol=0.005)
    assert_frame_equal(found.coefficients, named.coefficients)
    assert_allclose(
        off.coefficients[["low", "high"]][1:],
        sm.OLS(frame.lwage, x).fit().conf_int()[1:],
        atol=0.005,
    )
    assert (found.dependence["units"], found.dependence["unit_count"]) == ("nr", 545)
    assert (found.validation["scheme"], off.validation["scheme"]) == ("group", "random")
    assert "Rows repeat by nr" in str(found) and "545" in check(found, "dependence").message
    assert found.dropped.set_index("term").reason["nr"] == "excluded"


@pytest.mark.parametrize("name", ["customer_no", "Store ID", "k"])
@pytest.mark.parametrize("as_text", [False, True])
def test_units_are_found_by_name_or_by_form(name, as_text):
    frame = panel(1, name=name)
    if as_text:
        frame[name] = "u" + frame[name].astype(str)
    frame.loc[:5, name] = None if name != "k" else frame.loc[:5, name]
    formula = f"y ~ . - `{name}` | all_in()" if name != "k" else f"y ~ . | {BIC}"
    fit = formsel.select(formula, frame)
    assert fit.dependence["units"] == name or name in fit.kept


def test_an_amount_with_a_curve_is_no_unit():
    frame = noise(2_000, 1).assign(n=np.random.default_rng(0).integers(0, 60, 2_000))
    frame = frame.assign(y=frame.y + np.sin(frame.n / 6), odd=frame.n % 2, third=frame.n % 3)
    assert formsel.select("y ~ . | all_in()", frame).dependence["units"] is None


@pytest.mark.parametrize("option", ["cluster", "group"])
def test_auto_respects_units_that_the_user_names(option):
    frames = (panel(seed, slope=0.0).rename(columns={"customer_no": "k"}) for seed in range(8))
    assert sum(not formsel.select("y ~ .", each, **{option: "k"}).kept for each in frames) >= 6
    assert "x5" in formsel.select("y ~ .", panel(0, slope=0.3), **{option: "customer_no"}).kept


def test_copies_are_counted_and_kept_but_chance_matches_are_not_copies():
    frame = noise(200, 3).assign(y=lambda f: f.y + f.x1)
    once, thrice = (formsel.select("y ~ x1 | all_in()", pd.concat([frame] * n)) for n in (1, 3))
    assert (thrice.metrics["rows"], thrice.dependence["copies"]) == (600, 400)
    assert_allclose(
        thrice.coefficients[["low", "high"]], once.coefficients[["low", "high"]], atol=0.02
    )
    titanic = public("datasets/Titanic")
    people = titanic.loc[titanic.index.repeat(titanic.Freq)].drop(columns="Freq")
    assert not formsel.select("Survived ~ .", people).dependence["copies"]


def test_a_series_is_judged_against_its_last_value_and_its_last_season():
    walk = formsel.select("y ~ x1 | all_in()", series(0, 1.0), **QUICK)
    assert (walk.dependence["time"], walk.validation["baseline"]) == ("week_ending", "last value")
    frame = series(1, 0.0, 260).assign(y=lambda f: f.y + f.x1 + 9 * np.sin(f.index * np.pi / 26))
    seasonal = formsel.select("y ~ x1 | all_in()", frame, folds=10)
    later = frame.y[130:]
    assert seasonal.validation["baseline"] == "last season"
    assert seasonal.validation["baseline_mae"] == pytest.approx(
        (later - frame.y.shift(52)[130:]).abs().mean()
    )


def test_the_order_of_rows_counts_as_time_unless_they_are_sorted():
    frame = series(0, 1.0).drop(columns="week_ending")
    orders = (frame, frame.sort_values("y"), frame.sample(frac=1, random_state=0))
    found = [formsel.select("y ~ x1 | all_in()", each).dependence["time"] for each in orders]
    assert found == ["(row order)", None, None]


def gappy(seed=0):
    frame = noise(1_500, 4, seed).assign(g=np.resize(list("pqr"), 1_500))
    frame["x2"] += frame.x1 + frame.x4 + 2 * (frame.g == "q")
    frame["y"] += frame.x1 + frame.x2 + (frame.g == "r")
    return frame.assign(x2=frame.x2.where(frame.index % 5 > 0))


def test_a_gap_is_filled_from_the_kept_columns_also_in_predict(tmp_path):
    frame = gappy()
    fit = formsel.select("y ~ x1 + x2 + g | all_in()", frame, **QUICK)
    x = sm.add_constant(frame[["x1"]].assign(q=1.0 * (frame.g == "q")))
    expected = sm.OLS(frame.x2, x, missing="drop").fit().predict(x)
    design = x.assign(
        r=1.0 * (frame.g == "r"), x2=frame.x2.fillna(expected), flag=1.0 * frame.x2.isna()
    )
    assert_allclose(fit.predict(frame), sm.OLS(frame.y, design).fit().fittedvalues, atol=1e-8)
    loaded = formsel.load(fit.save(tmp_path / "m.json"))
    assert_allclose(loaded.predict(frame[:1]), fit.predict(frame)[:1])


@pytest.mark.parametrize("method", ["auto(max_terms=2)", "forward(max_terms=2)"])
def test_a_prediction_needs_no_column_that_was_dropped(method):
    fit = formsel.select(f"y ~ . | {method}", gappy())
    assert fit.kept == ["x1", "x2"]
    again = formsel.select(f"{fit.formula} | all_in()", gappy())
    assert_allclose(fit.predict(gappy()[fit.kept]), again.predict(gappy()))


@pytest.mark.parametrize("frame", [gappy(), panel(0, slope=0.5), series(0, 0.8, 1_500)])
@pytest.mark.parametrize("method", ["auto()", "all_in()"])
def test_long_streamed_rows_are_treated_alike(frame, method, tmp_path, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_HELD_CELLS", 0)
    monkeypatch.setattr(rows, "DRAWN_ROWS", 500)
    frame = frame.assign(y=frame.y + frame.x1)
    found, expected = (
        formsel.select(f"y ~ . | {method}", each, resamples=2, folds=2)
        for each in (saved(frame, tmp_path), frame)
    )
    assert found.dependence == pytest.approx(expected.dependence)
    assert any(found.dependence.values()) != ("g" in frame)
    assert_frame_equal(found.coefficients, expected.coefficients, rtol=1e-5)
    assert found.verdict == expected.verdict


@pytest.mark.parametrize(
    ("family", "option"), [("binomial", "weights"), ("gaussian", "sampling_weights")]
)
def test_sampling_weights_are_free_of_scale_and_get_a_sandwich(family, option):
    frame = with_outcome(noise(1_500, 2).assign(y=lambda f: f.y + f.x1), family)
    weights = np.exp(frame.x1.abs() / 2 + frame.x2 / 3)
    first, second = (
        formsel.select("y ~ x1 | all_in()", frame, **QUICK, **{option: weights * unit})
        for unit in (1, 900)
    )
    assert_frame_equal(first.coefficients, second.coefficients)
    kind = sm.families.Binomial() if family == "binomial" else sm.families.Gaussian()
    x = sm.add_constant(frame.x1)
    theirs = sm.GLM(frame.y, x, kind, var_weights=weights).fit(cov_type="HC0")
    assert_allclose(first.coefficients[["low", "high"]], theirs.conf_int(), atol=0.004)
    assert first.metrics["rows"] == 1_500 > first.metrics["effective_rows"]
    row = first.effects.iloc[0]
    start, end = (first.predict(frame.assign(x1=each)) for each in (row.start, row.end))
    gap = np.average(end - start, weights=weights)
    assert row.estimate == pytest.approx(gap * (100 if family == "binomial" else 1))
    assert_allclose(first.to_statsmodels().params, theirs.params, rtol=1e-5)


def test_a_survey_keeps_no_added_noise():
    survey = public("carData/CES11")
    frame = survey.join(noise(len(survey), 10).drop(columns="y"))
    kept = formsel.select("abortion ~ .", frame, weights="weight").kept
    assert "importance" in kept and sum(name.startswith("x") for name in kept) <= 1


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential"])
def test_a_prediction_interval_suits_its_own_group(draw, tmp_path):
    frame = noise(6_000, 2).assign(is_loud=lambda f: f.x2 > 0.8)
    errors = getattr(np.random.default_rng(1), draw)(6_000)
    frame["y"] = frame.x1 + frame.is_loud + errors * (1 + 3 * frame.is_loud)
    fit, new = formsel.select("y ~ x1 + is_loud", frame[:3_000], **QUICK), frame[3_000:]
    band = fit.predict(new, "prediction", level=0.9)
    assert_allclose((new.y > band.high).groupby(new.is_loud).mean(), 0.05, atol=0.025)
    assert (new.y < band.low).mean() == pytest.approx(0.05, abs=0.02)
    loaded = formsel.load(fit.save(tmp_path / "m.json"))
    assert_frame_equal(loaded.predict(new, "prediction", level=0.9), band)


def test_kept_near_copies_are_told_as_one_factor():
    frame = noise(2_000, 3).assign(x2=lambda f: f.x1 + 0.2 * f.x2)
    frame["y"] += 3 * frame.x1 - 2 * frame.x2 + frame.x3
    effects = formsel.select("y ~ . | all_in()", frame, **QUICK).effects.set_index("variable")
    assert sorted(effects.index) == ["x1", "x3"] and effects.together["x1"] == ["x2"]
    assert effects.estimate["x1"] == pytest.approx(effects.end["x1"] - effects.start["x1"], abs=0.1)
    assert "also stands for x2" in effects.sentence["x1"]


def test_what_is_clear_among_all_candidates_has_a_direction():
    for seed in range(30):
        frame = noise(300, 10, seed).assign(y=lambda f: f.y + 0.19 * f.x1)
        fit = formsel.select("y ~ . | forward(enter=0.003)", frame, resamples=1)
        for row in fit.effects.itertuples():
            assert row.low * row.high > 0 or fit.coefficients.p_value[row.variable] > 0.004


LEAKS = {
    "product": lambda f: f.assign(y=(f.a * f.b).round(1)),
    "discounted": lambda f: f.assign(c=f.x1.abs() / 10, y=f.a * f.b * (1 - f.x1.abs() / 10)),
    "ratio": lambda f: f.assign(y=(100 * f.a / f.b).round(2)),
    "blank number": lambda f: f.assign(y=f.y > 1, a=f.a.where((f.y > 1) & (f.x1 < 1))),
    "blank label": lambda f: f.assign(
        y=f.y > 1, why=np.where((f.y > 1) & (f.x1 < 1), "moved", None)
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_suspected_leak_is_never_headed_usable(name, tmp_path):
    rng = np.random.default_rng(0)
    frame = noise(600, 1).assign(a=rng.uniform(2, 30, 600), b=rng.uniform(1, 9, 600))
    fit = formsel.select(f"y ~ . | {BIC}", LEAKS[name](frame), **QUICK)
    assert ("blank" if "blank" in name else "product or a ratio") in check(
        fit, "suspected leak"
    ).message
    page = fit.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Usable" not in page and "Check for a leak" in page


def test_a_classic_search_owns_up_to_what_it_missed():
    frame = noise(800, 5).assign(y=lambda f: f.y + f.x1)
    tables = (
        frame,
        frame.assign(y=frame.y + np.cos(2 * frame.x2)),
        frame.assign(y=frame.y + frame.x2 * frame.x3 / 2),
    )
    sound, curved, crossed = (
        check(formsel.select(f"y ~ .^2 | {BIC}", each, **QUICK), "missed terms") for each in tables
    )
    assert sound.status == "pass"
    assert "pattern in x2" in curved.message and "x2:x3" in crossed.message


def test_totals_that_are_off_in_a_group_are_named():
    frame = noise(3_000, 1).assign(g=np.resize(["p", "q"], 3_000))
    even = frame.assign(y=np.exp(frame.x1 / 2 + (frame.g == "q") + frame.y / 2))
    uneven = even.assign(y=even.y * np.exp(0.6 * frame.y * (frame.g == "p")))
    good, bad = (
        check(formsel.select("log(y) ~ . | all_in()", x), "totals") for x in (even, uneven)
    )
    assert good.status == "pass" and "too low for g “p”" in bad.message


def test_accuracy_has_a_range_and_can_be_that_on_a_later_table(tmp_path):
    frame = noise(2_000, 2).assign(y=lambda f: f.y + f.x1)
    old, later = frame[:1_000], frame[1_000:].assign(y=lambda f: f.y + 0.5)
    folded = formsel.select("y ~ .", old).validation
    assert folded["r2_low"] < 0.5 < folded["r2_high"] < folded["r2_low"] + 0.12
    assert folded["typical_miss_low"] < 0.6745 < folded["typical_miss_high"]
    later.to_csv(tmp_path / "later.csv", index=False)
    fit = formsel.select("y ~ .", old, validate_on=tmp_path / "later.csv", resamples=1)
    assert fit.validation["rmse"] == pytest.approx(
        np.sqrt(((later.y - fit.predict(later)) ** 2).mean())
    )
    assert "later table" in fit.report(tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_shuffle_of_units_also_breaks_what_all_of_them_share():
    fit = formsel.select("Reaction ~ Days | all_in()", public("lme4/sleepstudy"), **QUICK)
    assert fit.dependence["units"] == "Subject" and fit.chance["p_value"] <= 0.05


@pytest.mark.parametrize("layout", ["a blank date", "year and month"])
def test_time_is_found_however_it_is_laid_out(layout):
    frame = series(3, 1.0)
    if layout == "a blank date":
        frame.loc[50, "week_ending"] = None
    else:
        frame = frame.drop(columns="week_ending").assign(
            year=2000 + frame.index // 12, month=frame.index % 12 + 1
        )
    assert formsel.select("y ~ x1 | all_in()", frame, **QUICK).verdict == "stop"


@pytest.mark.parametrize("memory", [0.0, 0.7])
def test_a_shock_that_the_rows_of_a_date_share_is_allowed_for(memory):
    def is_covered(seed):
        days = series(seed, memory, 60)
        frame = days.loc[days.index.repeat(12)].assign(store=np.resize(np.arange(12), 720))
        frame["y"] += noise(720, 0, [seed, 1]).y.to_numpy() + np.resize(
            noise(12, 0, [seed, 2]).y, 720
        )
        return holds(formsel.select("y ~ x1 | all_in()", frame), "x1", 0)

    assert sum(map(is_covered, range(20))) >= 16


def test_units_are_not_taken_for_a_missed_shape():
    fits = (formsel.select(f"y ~ . | {BIC}", panel(seed, slope=0.5), **QUICK) for seed in range(6))
    assert not any("caution" in set(check(fit, ["shape", "missed terms"]).status) for fit in fits)


def test_a_logged_column_is_filled_on_its_own_scale():
    frame = noise(4_000, 2).assign(
        x2=lambda f: np.exp(f.x1 + f.x2), y=lambda f: f.y + 2 * np.log(f.x2)
    )
    assert holds(
        formsel.select("y ~ x1 + log(x2) | all_in()", frame.assign(x2=frame.x2[800:])), "x1", 0
    )


def test_noise_may_follow_a_column_that_was_dropped():
    frame = noise(4_000, 1).assign(g=np.resize(list("aaaab"), 4_000))
    frame["y"] = frame.x1 + frame.y * np.where(frame.g == "b", 4, 1)
    fit, new = formsel.select("y ~ .", frame[:2_000]), frame[2_000:]
    band = fit.predict(new, "prediction")
    assert fit.kept == ["x1"]
    assert_allclose(new.y.between(band.low, band.high).groupby(new.g).mean(), 0.95, atol=0.03)
    assert fit.predict(new[["x1"]], "prediction").notna().all(axis=None)


def test_blanks_that_hold_a_rare_outcome_are_not_dropped():
    frame = noise(2_000, 2).assign(y=lambda f: f.y > 1.9, x2=lambda f: f.x2.mask(f.y & (f.x1 < 1)))
    fit = formsel.select("y ~ .", frame, **QUICK)
    assert fit.metrics["rows"] == 2_000 and "blank" in check(fit, "suspected leak").message


def test_near_copies_stay_apart_where_their_gap_is_the_finding():
    frame = noise(1_000, 2).assign(
        x2=lambda f: f.x1 + f.x2 / 10, y=lambda f: f.y / 3 + 5 * (f.x1 - f.x2)
    )
    assert len(formsel.select("y ~ . | all_in()", frame, **QUICK).effects) == 2
