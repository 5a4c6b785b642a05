"""Faults that users report in other selection tools."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import formsel
from formsel.solvers.held_out import HeldOutFit
from formsel.support.layout import figure
from tests import brute_force
from tests.samples import check, mixed, noise, path_of, with_outcome

SELECTING = ["backward()", "forward()", "bidirectional()", "all_possible(score='bic')"]


@pytest.mark.parametrize("method", SELECTING)
def test_gaps_in_a_useless_candidate_fix_the_rows_once(method):
    frame = noise(200, 3).assign(y=lambda f: f.y + f.x1)
    frame.loc[:4, "x3"] = np.nan
    fit = formsel.select(f"y ~ . | {method}", frame)
    assert (fit.kept, fit.metrics["rows"]) == (["x1"], 195)
    assert fit.metrics["deviance"] == pytest.approx(brute_force.least_squares(frame[5:], ["x1"])[0])
    assert fit.gaps.to_numpy().tolist() == [["x3", 5, "dropped"]]


@pytest.mark.parametrize("method", SELECTING)
def test_pure_noise_gives_the_intercept_alone(method, tmp_path):
    frame = noise(100, 3, seed=2)
    fit = formsel.select(f"y ~ . | {method}", frame)
    assert (fit.kept, fit.formula) == ([], "y ~ 1")
    assert fit.predict(frame).to_numpy() == pytest.approx(frame.y.mean())
    assert "No candidate qualified" in fit.report(tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_stronger_of_two_overwhelming_predictors_enters_first():
    frame = noise(10_000, 2).assign(y=lambda f: 0.1 * f.y + f.x1 + 1.2 * f.x2)
    fit = formsel.select("y ~ . | forward()", frame)
    assert path_of(fit) == [("enter", "x2"), ("enter", "x1")]
    assert list(fit.steps.p_value) == [0, 0]


@pytest.mark.parametrize("rule", ["enter=0.99", "score='aic'", "score='aicc'", "score='adj_r2'"])
def test_with_more_columns_than_rows_forward_leaves_residual_df(rule):
    fit = formsel.select(f"y ~ . | forward({rule})", noise(15, 40))
    assert fit.kept
    assert fit.metrics["residual_df"] >= 1
    assert "aliased" not in set(fit.dropped.reason)


@pytest.mark.parametrize("method", ["backward()", "all_in()"])
def test_with_more_columns_than_rows_backward_says_why_not(method):
    with pytest.raises(formsel.FitError, match=r"40 terms fit the 15 rows exactly.*Use forward"):
        formsel.select(f"y ~ . | {method}", noise(15, 40))


@pytest.mark.parametrize("method", ["all_in()", *SELECTING])
@pytest.mark.parametrize("kind", ["complement", "multiple", "total"])
def test_one_of_an_aliased_set_is_set_aside_and_named(method, kind):
    frame = noise(100, 2).assign(
        x1=lambda f: 1.0 * (f.x1 > 0), y=lambda f: f.y + 5 * f.x1 - 2 * f.x2
    )
    frame["x3"] = {
        "complement": 1 - frame.x1,
        "multiple": 2.54 * frame.x2,
        "total": frame.x1 + frame.x2,
    }[kind]
    fit = formsel.select(f"y ~ x1 + x2 + x3 | {method}", frame)
    assert len(fit.kept) == 2
    assert list(fit.dropped.reason) == ["aliased"]
    assert kind == "total" or fit.kept == ["x1", "x2"]
    assert f"Set aside as aliased: {fit.dropped.term[0]} (by x" in str(fit)
    assert fit.metrics["deviance"] == pytest.approx(
        brute_force.least_squares(frame, ["x1", "x2"])[0]
    )


def test_a_forced_term_outranks_its_alias():
    frame = noise(50, 2).assign(x3=lambda f: f.x1 + f.x2)
    assert formsel.select("y ~ x1 + x2 + x3 | all_in(keep='x3')", frame).kept == ["x1", "x3"]


def test_an_empty_cell_costs_a_degree_of_freedom():
    frame = mixed(0, 200).query("not (g == 'r' and h == 'v')")
    fit = formsel.select("y ~ g * h | backward(stay=1e-300)", frame)
    assert (fit.steps.term[0], fit.steps.df[0]) == ("g:h", 1)
    assert "not estimated: g[r]:h[v]" in str(formsel.select("y ~ g * h | all_in()", frame))


def test_factors_that_share_a_none_level():
    rng = np.random.default_rng(0)
    has = rng.random(300) < 0.7
    frame = pd.DataFrame(
        {name: np.where(has, rng.choice(list("abc"), 300), "none") for name in ("kind", "finish")}
    )
    frame["y"] = 3 * has + (frame.kind == "a") + rng.standard_normal(300)
    fit = formsel.select("y ~ . | backward(stay=0.001)", frame)
    assert (path_of(fit), list(fit.steps.df)) == ([("remove", "finish")], [2])
    assert formsel.select("y ~ . | bidirectional(enter=1, stay=0.001)", frame).kept == ["kind"]


def test_without_an_intercept_r2_is_marked_as_uncentred():
    fit = formsel.select("y ~ 0 + x1 | all_in()", noise(30, 1) + 5)
    assert fit.metrics["r2_kind"] == "uncentred"
    assert "Uncentred R²" in str(fit)


def test_each_sentence_carries_its_own_numbers():
    frame = mixed(0, 400)
    frame["y"] = 5_000 * (frame.g == "q") + 3 * (frame.h == "v") + 0.01 * frame.a
    sentences = formsel.select("y ~ g + h | all_in()", frame).effects.set_index("variable").sentence
    assert "5,000" in sentences["g"]
    assert "That is 3.00" in sentences["h"]
    assert "5,000" not in sentences["h"]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("terms", ["x1 * x2 + x3", ".^2"])
def test_by_default_a_typed_interaction_enters_though_its_parts_are_weak(family, terms):
    frame = noise(600, 7).assign(y=lambda f: f.y + f.x3 + 2 * f.x1 * f.x2, x1=lambda f: f.x1 + 50)
    frame = with_outcome(frame, family)
    assert formsel.select(f"y ~ {terms}", frame).kept == ["x1", "x2", "x3", "x1:x2"]
    assert formsel.select(f"y ~ {terms} | bidirectional(score='bic')", frame).kept == ["x3"]


@pytest.mark.parametrize("role", ["group", "cluster"])
def test_every_cross_validated_search_keeps_groups_whole(role, monkeypatch):
    frame = noise(20, 2).loc[np.repeat(range(20), 5)].reset_index(names="store")
    splits, split = [], HeldOutFit.of

    def watched(sample, family, train, test):
        stores = sample.design.values["x1"]
        splits.append(set(stores[train]) & set(stores[test]))
        return split(sample, family, train, test)

    monkeypatch.setattr(HeldOutFit, "of", watched)
    fit = formsel.select(
        "y ~ . | forward(score='cv')", frame, folds=3, resamples=2, **{role: "store"}
    )
    assert fit.validation and fit.chance and len(fit.stability)
    assert len(splits) > 100
    assert not any(splits)


@pytest.mark.parametrize("draw", [224, 257, 396])
def test_firths_estimates_settle_where_the_penalty_cancels_the_curvature(draw):
    rng = np.random.default_rng(1)
    for _ in range(draw + 1):
        x, g = rng.standard_normal(60), np.array([*"ppqq", *rng.choice(["a", "b"], 56)])
        y = 1 * (rng.random(60) < special.expit(2 * x + 1.3 * (g == "a") - 1.5))
    frame = pd.DataFrame({"x": x, "g": g, "y": y})
    fit = formsel.select("y ~ . | all_in()", frame)
    design, p = (
        brute_force.matrix(frame, ["x", "g"], intercept=False),
        fit.predict(frame).to_numpy(),
    )
    leverage = np.square(np.linalg.qr(design * np.sqrt(p * (1 - p))[:, None])[0]).sum(axis=1)
    assert fit.metrics["separation"]
    assert design.T @ (y - p + leverage * (0.5 - p)) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_a_variable_taken_alone_keeps_the_models_offset_and_link(family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((600, 2)), columns=["x", "z"]).assign(
        years=lambda f: np.exp(2 - 3 * f.x)
    )
    rate = np.exp(0.8 * frame.x + 0.8 * frame.z)
    if family == "poisson":
        frame["y"], terms, link = (
            rng.poisson(frame.years * rate),
            "x + z + offset(log(years))",
            "log",
        )
    else:
        frame["y"], terms, link = rng.gamma(5, rate), "x + z", "inverse"
    fit = formsel.select(f"y ~ {terms} | all_in()", frame, family=family, link=link)
    assert check(fit, "sign flips").status == "pass"


@pytest.mark.parametrize("left", ["cbind(k, n - k) ~", "k ~ offset(log(n)) +"])
def test_what_only_sets_the_exposure_is_no_leak_but_a_copy_of_the_count_is(left):
    rng, family = np.random.default_rng(0), "auto" if "cbind" in left else "poisson"
    frame = pd.DataFrame({"device": np.resize(["desk", "phone", "tablet"], 60)})
    frame["n"] = frame.device.map({"desk": 10_000, "phone": 1_600, "tablet": 400})
    frame["k"] = rng.binomial(
        frame.n, frame.device.map({"desk": 0.12, "phone": 0.11, "tablet": 0.1})
    )
    frame["orders"] = frame.k + rng.integers(2, size=60)
    sound, leaky = (
        formsel.select(f"{left} {x} | all_in()", frame, family=family) for x in ("device", "orders")
    )
    assert [check(fit, "suspected leak").status for fit in (sound, leaky)] == ["pass", "caution"]


def test_messages_hold_no_escapes_and_advise_formulas_that_parse():
    frame = noise(30, 1).assign(
        **{"pri\x1b[2Jce": 1.0, "Deal state": np.resize(['"won"', '"won"', "lost", "open"], 30)}
    )
    with pytest.raises(formsel.FormulaError, match="Did you mean") as caught:
        formsel.select("y ~ price", frame)
    assert "\x1b" not in str(caught.value)
    with pytest.raises(formsel.DataError) as caught:
        formsel.select("`Deal state` ~ x1", frame, family="binomial")
    advised = str(caught.value).partition("write ")[2].partition("...")[0]
    assert formsel.select(f"{advised} x1", frame).event == "True"


def test_a_figure_that_rounds_to_a_thousand_has_no_exponent():
    assert [figure(each) for each in (999.4, 999.7, -999.5)] == ["999", "1,000", "-1,000"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ceiling": True}, "ceiling=True must be a number above 0"),
        ({"floor": "low"}, "floor='low' must be a finite number"),
        ({"power": 2}, "power=2 must lie between 1 and 2"),
        ({"columns": {"x1": {"step": True}}}, "step of 'x1' must be a number above 0"),
    ],
)
def test_a_numeric_option_says_what_it_takes(options, message):
    with pytest.raises(formsel.OptionError, match=message):
        formsel.select("y ~ x1", noise(30, 1), **options)


def test_too_many_columns_are_refused_before_any_is_typed(monkeypatch):
    monkeypatch.delattr("formsel.data.held.HeldDataset.column")
    with pytest.raises(formsel.FormulaError, match="limit is 20,000"):
        formsel.select("y ~ .", noise(5, 25_000))
