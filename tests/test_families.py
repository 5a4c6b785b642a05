"""Yes/no, count and cost outcomes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special

import formsel
from formsel.families.base import Family
from formsel.solvers import irls
from tests import brute_force
from tests.many_levels import sparse_levels
from tests.samples import key, mixed, noise, path_of, public, with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")

FAMILIES = ["binomial", "poisson", "quasipoisson", "negative_binomial", "gamma"]
MODEL = "y ~ a + b + c + d + g + h + a:b + a:g + g:h"


@pytest.mark.parametrize(
    ("labels", "event", "expected"),
    [
        ((True, False), None, "True"),
        ((1, 0), None, "1"),
        (("Yes", "No"), None, "Yes"),
        (("Y", "N"), None, "Y"),
        (("stayed", "left"), None, "left"),
        (("stayed", "left"), "Stayed", "stayed"),
        ((True, False), 0, "False"),
        ((5, 2), 2, "2"),
    ],
)
def test_the_event(labels, event, expected, tmp_path):
    frame = noise(90, 1).assign(y=np.resize([labels[0], labels[0], labels[1]], 90))
    fit = formsel.select("y ~ x1 | all_in()", frame, event=event)
    assert fit.event == fit.metrics["event"] == expected
    assert fit.predict(frame).mean() == pytest.approx((frame.y.astype(str) == expected).mean())
    assert f"The event is y = {expected}." in str(fit)
    page = fit.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"the event is y = {expected}" in page
    assert formsel.load(fit.save(tmp_path / "m.json")).event == expected


@pytest.mark.parametrize(("common", "rare"), [(1, 2), (-1, 1), (0, 100), (0.25, 0.75)])
def test_any_two_numbers_are_a_yes_no_outcome(common, rare):
    frame = noise(60, 1).assign(y=np.resize([common, common, rare], 60))
    fit = formsel.select("y ~ 1", frame)
    share = (frame.y == float(fit.event)).mean()
    assert (fit.metrics["family"], fit.predict(frame)[0]) == ("binomial", pytest.approx(share))
    assert formsel.select("y ~ 1", frame, family="gaussian").event is None


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("g ~ a", {"family": "binomial"}, r"3 values .* write \(g == \"[pqr]\"\)"),
        ("h ~ a", {"event": "w"}, "not a value of h"),
        ("h ~ a", {"family": "poisson"}, "holds categories"),
        ("y ~ a", {"family": "binomial"}, "outside 0 to 1"),
        ("y ~ a", {"family": "poisson"}, "negative in rows"),
        ("exp(y) ~ a", {"family": "negbin"}, "not a whole number"),
        ("y ~ a", {"family": "Gamma"}, "not positive"),
        ("y ~ a", {"link": "logit"}, "does not suit"),
        ("y ~ a", {"event": 1}, "event= applies"),
        ("h ~ a", {"test": "wald"}, "applies to p-value levels"),
    ],
)
def test_mistakes(formula, options, message):
    with pytest.raises(formsel.FormselError, match=message):
        formsel.select(formula, mixed(0), **options)


def test_one_class_against_the_rest():
    frame = mixed(0)
    fit = formsel.select('(g == "p") ~ . | all_in()', frame)
    assert "g" not in fit.kept
    assert formsel.select(fit.formula + " | all_in()", frame).predict(
        frame
    ).mean() == pytest.approx((frame.g == "p").mean())


def test_three_ways_to_give_events_out_of_trials():
    table = public("MASS/menarche")
    table.loc[len(table)] = [12.0, 0, 0]
    fits = [
        formsel.select("cbind(Menarche, Total - Menarche) ~ . | all_in()", table),
        formsel.select("Menarche / Total ~ . | all_in()", table[:-1], family="binomial"),
        formsel.select(
            "Menarche / Total ~ . | all_in()", table, family="binomial", weights="Total"
        ),
    ]
    for fit in fits:
        assert fit.kept == ["Age"]
        assert fit.metrics["aic"] == pytest.approx(fits[0].to_statsmodels().aic)


@pytest.mark.parametrize("family", ["gaussian", *FAMILIES])
def test_frequencies_are_repeated_rows_and_zero_weights_are_absent_ones(family):
    frame = with_outcome(mixed(2), family).assign(n=np.resize([1, 0, 3, 2], 80))
    formula = "y ~ . | backward(stay=0.2)"
    pairs = [
        ({"frequencies": "n"}, frame.loc[frame.index.repeat(frame.n)].drop(columns="n"), {}),
        (
            {"weights": frame.n, "screen": False},
            frame[frame.n > 0],
            {"weights": frame.n[frame.n > 0].to_numpy()},
        ),
    ]
    for options, rows, their_options in pairs:
        one = formsel.select(formula, frame, family=family, **options)
        two = formsel.select(formula, rows, family=family, **their_options)
        assert path_of(one) == path_of(two)
        assert_allclose(one.coefficients.iloc[:, :2], two.coefficients.iloc[:, :2], rtol=1e-6)
        for name in ("rows", "deviance", "bic"):
            assert one.metrics[name] == pytest.approx(two.metrics[name], nan_ok=True)


def test_weight_and_offset_columns_stay_out_of_the_dot():
    table = public("MASS/Insurance").assign(w=np.arange(64) % 3 + 1)
    fit = formsel.select(
        "Claims ~ . + offset(log(Holders)) | all_in()", table, family="poisson", weights="w"
    )
    assert fit.kept == ["District", "Group", "Age"]
    assert_allclose(fit.predict(table.assign(Holders=2 * table.Holders)), 2 * fit.predict(table))


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma"])
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.sampled(4)
def test_bounds_never_change_a_step(family, seed, monkeypatch):
    frame = with_outcome(
        mixed(seed, rows=[40, 150, 1500][seed % 3]), family, seed, strength=1 + seed % 4
    )
    directives = ["bidirectional(score='aic')", "backward()", "bidirectional(enter=0.3, stay=0.2)"]
    bounded = [formsel.select(f"{MODEL} | {each}", frame, family=family) for each in directives]
    monkeypatch.setattr(Family, "has_deviance_bounds", False)
    for fit, directive in zip(bounded, directives, strict=True):
        refitted = formsel.select(f"{MODEL} | {directive}", frame, family=family)
        if fit.steps.deviance.min() > 1e-3:  # past a perfect fit, every move ties
            assert path_of(fit) == path_of(refitted)
            assert_allclose(fit.steps.deviance, refitted.steps.deviance, rtol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.sampled(3)
def test_all_possible_against_every_subset(family, seed):
    frame, terms = with_outcome(mixed(seed, 120), family, seed), ["a", "b", "c", "g", "a:g"]
    score = "adj_r2" if family == "quasipoisson" else "aic"
    formula = f"y ~ {' + '.join(terms)} | all_possible(score='{score}')"
    fit = formsel.select(formula, frame, family=family)

    def scored(chosen):
        whole = formsel.select(f"y ~ {' + '.join(['1', *chosen])} | all_in()", frame, family=family)
        return whole.metrics[score] * (1 if score == "aic" else -1)

    assert set(map(key, fit.kept)) == set(min(brute_force.subsets(terms), key=scored))


def test_overdispersed_noise_fools_only_poisson():
    found = dict.fromkeys(["poisson", "quasipoisson", "negative_binomial"], 0)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        frame = noise(300, 10, seed).assign(y=rng.poisson(rng.gamma(0.8, 15, 300)))
        for family in found:
            found[family] += len(formsel.select("y ~ . | backward()", frame, family=family).kept)
    assert found["poisson"] > 40
    assert max(found["quasipoisson"], found["negative_binomial"]) <= 11  # 5 are expected


def test_negative_binomial_without_overdispersion_is_poisson():
    frame = noise(200, 1).assign(y=lambda f: np.round(np.exp(2 + f.x1 / 2)))
    one, two = (formsel.select("y ~ x1 | all_in()", frame, family=f) for f in ("negbin", "poisson"))
    assert_allclose(one.coefficients.iloc[:, :2], two.coefficients.iloc[:, :2], rtol=1e-5)
    assert one.metrics["aic"] == pytest.approx(two.metrics["aic"] + 2, abs=1e-3)


def flagged():
    frame = with_outcome(noise(200, 2).assign(y=lambda f: f.y + f.x1), "binomial")
    return frame.assign(flag=(frame.y == 1) & (frame.index % 6 == 0))


@pytest.mark.parametrize(
    "directive", ["backward(test='wald')", "bidirectional(test='score')", "all_possible()"]
)
def test_a_flag_whose_rows_are_all_events(directive):
    frame = flagged()
    fit = formsel.select(f"y ~ x1 + flag | {directive}", frame)
    assert (fit.kept, fit.metrics["separation"]) == (["x1", "flag"], ["flag"])
    assert "Separation: flag" in str(fit)
    rest = frame[~frame.flag]
    limit = sm.Logit(rest.y, sm.add_constant(rest.x1)).fit(disp=0)
    assert fit.metrics["deviance"] == pytest.approx(-2 * limit.llf)

    x, y = sm.add_constant(frame[["x1", "flag"]].to_numpy(float)), frame.y.to_numpy()

    def penalised(beta):
        p = special.expit(x @ beta)
        jeffreys = np.linalg.slogdet(x.T * (p * (1 - p)) @ x)[1] / 2
        return -(y @ np.log(p) + (1 - y) @ np.log1p(-p) + jeffreys)

    expected = optimize.minimize(penalised, np.zeros(3), method="BFGS", options={"gtol": 1e-8}).x
    assert_allclose(fit.coefficients.estimate, expected, atol=1e-4)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_complete_separation_names_only_its_cause(link):
    frame = noise(120, 3).assign(y=lambda f: f.x2 > 0.2)
    fit = formsel.select("y ~ x1 + x2 + x3 | all_in()", frame, link=link)
    assert fit.metrics["separation"] == ["x2"]
    assert fit.coefficients.estimate.abs().max() < 50
    assert formsel.select("y ~ .", frame, link=link).kept == ["x2"]
    jointly = formsel.select("y ~ . | all_in()", frame.assign(y=frame.x1 + frame.x3 > 0), link=link)
    assert jointly.metrics["separation"] == ["x1", "x3"]


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_a_level_with_only_zero_counts(family):
    frame = with_outcome(mixed(0, 150), family).assign(y=lambda f: f.y * (f.g != "p"))
    fit = formsel.select("y ~ g | forward()", frame, family=family)
    assert fit.metrics["separation"] == ["g"]
    assert fit.predict(frame)[frame.g == "p"].sum() == pytest.approx(0.5, rel=0.05)


def test_a_term_enters_a_separated_model_on_its_true_gain():
    frame = sparse_levels(90, 99, is_yes_no=True)
    fit = formsel.select("y ~ x + z + a + b | forward(keep=['a', 'b'])", frame)
    assert fit.steps.term.tolist() == ["x", "z"]
    x = brute_force.matrix(frame, ["x", "z", "a", "b"])

    def deviance(beta):
        return 2 * np.sum(np.logaddexp(0, x @ beta) - frame.y.to_numpy() * (x @ beta))

    least = optimize.minimize(deviance, np.zeros(x.shape[1])).fun
    assert fit.metrics["deviance"] == pytest.approx(least, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_term_that_adds_exactly_nothing_leaves_before_one_that_was_not_refitted(seed):
    half = with_outcome(noise(60, 2, seed=seed).assign(y=lambda f: f.x2), "binomial")
    frame = pd.concat([half.assign(idle=0.0), half.assign(idle=1.0)], ignore_index=True)
    fit = formsel.select("y ~ idle + x2 | backward(score='aic')", frame, link="probit")
    assert fit.steps.term.tolist() == ["idle"]


def test_a_strong_predictor_is_not_called_separation():
    frame = with_outcome(noise(2_000, 1).assign(y=lambda f: f.x1**3), "binomial", strength=30)
    assert formsel.select("y ~ I(x1^3)", frame).metrics["separation"] == []


def test_a_fit_that_does_not_settle_is_an_error(monkeypatch):
    monkeypatch.setattr(irls, "MAX_ITERATIONS", 2)
    with pytest.raises(formsel.FitError, match="has not settled"):
        formsel.select("y ~ x1 | all_in()", flagged())


@pytest.mark.parametrize("family", FAMILIES)
def test_prediction_saving_and_statsmodels(family, tmp_path):
    frame = with_outcome(mixed(1, 2_000), family).assign(d=lambda f: f.d / 10)
    fit = formsel.select("y ~ a + g + offset(d) | all_in()", frame, family=family)
    handed = fit.to_statsmodels()
    refitted = handed.model.fit(
        scale="X2" if family in ("gamma", "quasipoisson") else 1.0, tol=1e-13
    )
    assert_allclose(refitted.params, fit.coefficients.estimate, rtol=1e-5)
    assert_allclose(refitted.bse, handed.bse, rtol=1e-5)
    assert "g[q]" in str(handed.summary())
    band = formsel.load(fit.save(tmp_path / "m.json")).predict(frame, "confidence")
    assert_allclose(
        band,
        handed.get_prediction(handed.model.exog, offset=frame.d)
        .summary_frame()
        .drop(columns="mean_se"),
        rtol=1e-3,
    )
    if family in ("negative_binomial", "gamma"):
        band = fit.predict(frame, "prediction", level=0.9)
        assert 0.88 < frame.y.between(band.low, band.high).mean() < 0.98


def test_yes_no_sentences_are_in_rates_and_points():
    fit = formsel.select(
        "Status ~ . | bidirectional(score='bic')", public("modeldata/credit_data"), resamples=1
    )
    sentence = fit.effects.set_index("variable").sentence["Records"]
    assert sentence.startswith("The share of bad cases is 55% with records, and 22% without.")
    assert "29 percentage points higher" in sentence


def test_units_do_not_matter():
    frame = with_outcome(mixed(3, 300), "binomial")
    other = frame.assign(
        a=1.7e15 + 1e12 * frame.a, c=1e-12 * frame.c, g=pd.Categorical(frame.g, list("rqp"))
    )
    one, two = (formsel.select(f"{MODEL} | backward(stay=0.2)", each) for each in (frame, other))
    assert path_of(one) == path_of(two)
    assert_allclose(one.predict(frame), two.predict(other), rtol=1e-6)


def test_a_probit_step_that_overflows_is_shortened():
    table = public("modeldata/credit_data")[:1_500].sort_values(["Status", "Job"])
    assert (
        formsel.select(
            "Status ~ Home + Age + Income + Job + Records + Assets",
            table,
            link="probit",
            resamples=10,
            folds=3,
        ).verdict
        != "stop"
    )


def test_a_search_goes_on_past_a_separated_model():
    cars = public("modeldata/car_prices")
    assert cars.groupby(["Doors", "Chevy", "sedan"]).wagon.nunique().max() == 1
    assert formsel.select("wagon ~ .", cars).metrics["deviance"] < 1e-6
