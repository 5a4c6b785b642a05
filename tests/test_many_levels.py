"""A classic search that absorbs factors must give what it gives with their dummies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import formsel
from formsel.data import streamed
from formsel.design import learning
from formsel.solvers.absorbed.design import AbsorbedDesign
from formsel.solvers.absorbed.linear import Equations
from formsel.support.level_ranks import LevelRanks
from formsel.support.levels import Indicators, LevelSystem
from tests.chunked import assert_same_selection, saved
from tests.many_levels import order_sheet, sparse_levels, with_levels


@pytest.fixture
def both(monkeypatch):
    """Selects with dummies, and then with every factor of over eight levels absorbed."""
    monkeypatch.setattr(learning, "MOST_DENSE_LEVELS", 8)

    def select(formula, frame, **options):
        fits = []
        for most in (1_000, 0):
            monkeypatch.setattr(learning, "MOST_DUMMIES", most)
            fits.append(formsel.select(formula, frame, resamples=2, folds=2, **options))
        assert fits[1]._run.training.spec.absorbed and not fits[0]._run.training.spec.absorbed
        return fits

    return select


def crossed(family="gaussian", rows=500):
    """Shops and staff fall in two groups that never meet. A region is fixed by the shop."""
    rng = np.random.default_rng(3)
    shop, staff, idle = rng.integers(12, size=(3, rows))
    staff = np.where(shop < 3, staff % 3, 3 + staff % 9)
    x, noise = rng.standard_normal((2, rows))
    linear = 0.5 * x + 0.8 * (np.cos(2 * shop) + np.sin(5 * staff))
    outcomes = {
        "gaussian": 1e6 + linear + rng.standard_normal(rows),
        "binomial": 1 * (rng.logistic(size=rows) < linear),
        "gamma": rng.gamma(3, np.exp(linear)),
        "negative_binomial": rng.poisson(rng.gamma(3, np.exp(linear))),
    }
    codes = {"shop": shop, "staff": staff, "idle": idle, "region": shop % 4}
    labels = {name: [f"{name} {code}" for code in each] for name, each in codes.items()}
    weights = rng.uniform(0.5, 2, rows)
    return pd.DataFrame({"x": x, **labels, "far": 1e7 + noise, "w": weights, "y": outcomes[family]})


@pytest.mark.parametrize(
    ("family", "formula", "options"),
    [
        ("gaussian", "y ~ . | backward()", {"weights": "w"}),
        ("gaussian", "y ~ x * far + shop + staff + idle + offset(w) | all_possible()", {}),
        ("binomial", "y ~ . | bidirectional(score='aic')", {}),
        ("gamma", "y ~ x + shop + staff + idle | forward(test='score')", {}),
        ("negative_binomial", "y ~ x + shop + staff | all_in()", {}),
    ],
)
def test_absorbing_changes_no_step_estimate_or_prediction(both, family, formula, options):
    frame = crossed(family)
    dense, absorbed = both(formula, frame, family=family, dependence=False, **options)
    assert absorbed.kept == dense.kept and {"shop", "staff"} <= set(dense.kept)
    assert_frame_equal(absorbed.steps, dense.steps, rtol=1e-6)
    assert_frame_equal(*(pd.DataFrame([fit.metrics]) for fit in (absorbed, dense)), rtol=1e-6)
    tables = (fit.coefficients[["estimate", "std_error"]] for fit in (absorbed, dense))
    assert_frame_equal(*tables, rtol=1e-5)
    mixed = frame.assign(shop=frame.shop.to_numpy()[::-1])
    with pytest.warns(UserWarning, match="no such combination"):
        found, expected = absorbed.predict(mixed), dense.predict(mixed)
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_a_separated_level_keeps_the_limit_of_the_deviance_and_finite_estimates(both):
    frame = crossed("binomial")
    frame.loc[frame.shop == "shop 5", "y"] = 0
    dense, absorbed = both("y ~ x + shop + idle + far | backward()", frame)
    assert_frame_equal(absorbed.steps, dense.steps, rtol=1e-6)
    assert absorbed.metrics["separation"] == ["shop"]
    assert 0.001 < absorbed.predict(frame[frame.shop == "shop 5"]).mean() < 0.05


def test_separation_is_found_where_long_steps_have_left_no_pull(both):
    frame = sparse_levels(90, 5, is_yes_no=False)
    assert (frame.groupby("b").y.max() == 0).any() or (frame.groupby("c").y.max() == 0).any()
    dense, absorbed = both("y ~ . | backward(score='aic')", frame, family="negative_binomial")
    assert absorbed.metrics["separation"] and dense.metrics["separation"]


def test_the_assessment_agrees_and_the_model_can_be_saved(both, tmp_path):
    frame = crossed()
    dense, absorbed = both("y ~ . | backward()", frame, dependence=False)
    assert absorbed.validation["r2"] == pytest.approx(dense.validation["r2"], abs=1e-6)
    assert_frame_equal(*(fit.dropped[["term", "reason"]] for fit in (absorbed, dense)))
    np.testing.assert_allclose(absorbed.effects.share, dense.effects.share)
    gaps = ([x.difference for x in fit._evidence.effects[0].levels] for fit in (absorbed, dense))
    ranges = (np.array([[x.estimate, x.low, x.high] for x in each]) for each in gaps)
    np.testing.assert_allclose(*ranges, atol=0.1)
    assert "shop" in absorbed.report(tmp_path / "report.html").read_text()
    loaded, mixed = (
        formsel.load(absorbed.save(tmp_path / "model.json")),
        frame.assign(shop="shop 1"),
    )
    with pytest.warns(UserWarning, match="no such combination"):
        np.testing.assert_allclose(loaded.predict(mixed), dense.predict(mixed), rtol=1e-12)


@pytest.mark.parametrize("cluster", [None, "visit"])
def test_a_level_s_range_follows_its_own_noise_and_its_ties_as_with_dummies(both, cluster):
    frame = crossed(rows=1_500).sort_values("shop").assign(visit=np.arange(1_500) // 5)
    noise = np.random.default_rng(1).standard_normal((2, 1_500))
    frame["y"] += (
        6 * (frame.shop == "shop 7") * noise[0] + 2 * bool(cluster) * noise[1][frame.visit]
    )
    formula, options = "y ~ x + region + shop | all_in(keep='region')", {"cluster": cluster}
    widths = [
        {
            level.label: level.difference.high - level.difference.low
            for effect in fit._evidence.contrasts
            for level in effect.levels
        }
        for fit in both(formula, frame, dependence=False, **options)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


def test_a_yes_no_fold_is_a_whole_search_of_its_own_rows(both):
    dense, absorbed = both("y ~ . | backward(stay=0.3)", crossed("binomial"), dependence=False)
    held = [fit._evidence.out_of_fold for fit in (absorbed, dense)]
    np.testing.assert_allclose(held[0].predicted, held[1].predicted, atol=1e-3)


def test_folds_and_a_focus_choose_as_they_do_with_dummies(both):
    frame = crossed().assign(paid=lambda f: f.far % 1 + f.idle.str[5:].astype(int) / 5)
    dense, absorbed = both("y ~ x + paid + shop + idle | forward(score='cv')", frame, focus="paid")
    assert absorbed.kept == dense.kept and "idle" in dense.kept  # only since it predicts the focus
    assert_frame_equal(absorbed.steps, dense.steps, rtol=1e-6)
    assert_frame_equal(absorbed.focus[["step", "estimate"]], dense.focus[["step", "estimate"]])


def test_a_streamed_table_gives_the_same(monkeypatch, tmp_path):
    frame, formula = with_levels(1_500, 150, 0, False), "y ~ . | backward()"
    held = formsel.select(formula, frame)
    monkeypatch.setattr(streamed, "MOST_HELD_CELLS", 0)
    assert held.model.spec.absorbed
    assert_same_selection(formsel.select(formula, saved(frame, tmp_path / "parts")), held)


def test_an_order_sheet_has_the_rank_and_the_deviance_of_its_dummies():
    names = ["Order ID", "Customer ID", "City", "Product ID", "Product Name", "Category"]
    frame = order_sheet(400, 1)[[*names, "Sales", "Postal Code", "y"]]
    fit = formsel.select("y ~ . | all_in()", frame, screen=False)
    x = pd.get_dummies(frame.drop(columns="y"), dtype=float).to_numpy()
    slopes, _, rank, _ = np.linalg.lstsq(x / np.linalg.norm(x, axis=0), frame.y, rcond=1e-10)
    residuals = frame.y - x / np.linalg.norm(x, axis=0) @ slopes
    assert fit.model.spec.absorbed and fit.metrics["parameters"] == rank
    assert fit.metrics["deviance"] == pytest.approx(residuals @ residuals, rel=1e-9)


def test_levels_that_nearly_repeat_each_other_keep_the_coefficients_of_their_dummies(both):
    frame, formula = order_sheet(400, 1), "y ~ Sales + `Product Name` + `Product ID` + City"
    frame.loc[::90, "Product ID"] = "unknown"
    fits = both(f"{formula} | all_in()", frame, dependence=False)
    assert len(fits[1].model.spec.absorbed) == 3
    assert_frame_equal(*(fit.coefficients[["estimate", "std_error"]] for fit in fits), rtol=1e-6)


@pytest.mark.parametrize(("seed", "terms"), [(0, "Sales"), (1, "Quantity + Discount")])
def test_a_fit_that_is_separated_in_many_ways_reaches_the_deviance_of_its_dummies(
    both, seed, terms
):
    frame = order_sheet(300, seed).assign(y=lambda f: 1 * (f.y > 5))
    dense, absorbed = both(f"y ~ `Customer ID` + `Product ID` + City + {terms} | all_in()", frame)
    assert absorbed.metrics["deviance"] == pytest.approx(dense.metrics["deviance"], abs=1e-6)
    assert absorbed.metrics["separation"]


def test_a_rerun_on_shared_columns_is_the_fit_to_its_own_rows():
    frame = order_sheet(1_200, 2)
    formula = "y ~ `Order ID` + `Product ID` + `Customer ID` + State + Sales | all_in()"
    is_drawn = np.random.default_rng(0).random(len(frame)) < 0.75
    training = formsel.select(formula, frame)._run.training
    (batch,), design = training.batches.chunks, AbsorbedDesign(training)
    redrawn = design.redrawn(design.coder(batch), replace(batch, frequencies=1.0 * is_drawn))
    found = Equations.of(redrawn, True).fit(np.ones(5, dtype=bool))
    expected = formsel.select(formula, frame[is_drawn]).metrics
    assert (found.rank, found.likelihood.rows) == (expected["parameters"], is_drawn.sum())
    assert found.deviance == pytest.approx(expected["deviance"], rel=1e-9)


@pytest.mark.parametrize("rows", [25, 45, 200])
def test_ranks_and_solutions_match_dense_algebra(rows, monkeypatch):
    rng = np.random.default_rng(rows)
    a, b, c = rng.integers(4, size=(3, rows))
    # The first three are tied by relations that no two of them show.
    counts, weights = [16, 16, 16, 9], rng.uniform(0.1, 9, rows)
    levels = Indicators([4 * a + b, 4 * b + c, 4 * c + a, rng.integers(9, size=rows)], counts, rows)
    cross, dummies = levels.cross(weights), levels.matrix.toarray()
    np.testing.assert_allclose(cross.toarray(), dummies.T * weights @ dummies)
    ranks = LevelRanks(cross, counts)
    for factors in ((0,), (0, 3), (0, 1, 2), (0, 1, 2, 3)):
        assert ranks.rank(factors) == np.linalg.matrix_rank(dummies[:, ranks.positions(factors)])
    sums = dummies.T @ rng.standard_normal((rows, 2))
    system = LevelSystem(cross, counts)
    np.testing.assert_allclose(cross @ system.solve(sums), sums, atol=1e-8)
    leverages = np.diag(dummies @ np.linalg.pinv(cross.toarray(), 1e-10) @ dummies.T)
    for most in (0, 100):
        monkeypatch.setattr("formsel.support.levels._MOST_FACTORISED", most)
        np.testing.assert_allclose(np.hstack(list(system.variances(levels.matrix))), leverages)


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("y ~ 0 + city + product | backward()", "5,000"),
        ("y ~ 0 + city", "750"),
        ("y ~ city | lasso()", "1,290"),
        ("Surv(days, left) ~ city | backward()", "1,290"),
        ("choice ~ city | forward()", "645"),
    ],
)
def test_too_many_dummies_are_refused_with_the_methods_that_need_none(formula, limit):
    frame = with_levels(12_000, 9_000, 0, False).assign(
        choice=lambda f: pd.cut(f.y, [-np.inf, -1, 1, np.inf], labels=list("abc")).astype(str),
        days=lambda f: np.exp(f.y),
        left=lambda f: f.x1 > 0,
    )
    with pytest.raises(formsel.DataError, match=rf"the limit here is {limit}\..*backward\(\)"):
        formsel.select(formula, frame)


@pytest.mark.parametrize("left", ["ordered(grade)", "Surv(days, left)"])
def test_a_joint_family_keeps_its_dummies(monkeypatch, left):
    monkeypatch.setattr(learning, "MOST_DENSE_LEVELS", 8)
    monkeypatch.setattr(learning, "MOST_DUMMIES", 0)
    frame = crossed().assign(y=lambda f: f.y - 1e6)
    frame = frame.assign(grade=frame.y.round().clip(-1, 1), days=np.exp(frame.y), left=frame.w > 1)
    fit = formsel.select(f"{left} ~ x + shop | backward()", frame)
    assert fit.kept == ["x", "shop"] and len(fit.model.spec.regressors) == 12


@pytest.mark.parametrize("size", [0, 1])
def test_auto_judges_customers_by_their_orders_which_would_hide_them(size):
    rng, frame = np.random.default_rng(0), order_sheet(3_000, 0)[["Order ID", "Customer ID"]]
    order, customer = (rng.standard_normal(3_000)[pd.factorize(frame[x])[0]] for x in frame)
    frame = frame.assign(y=1.2 * order + size * customer + rng.normal(0, 0.5, 3_000))
    assert ("Customer ID" in formsel.select("y ~ .", frame).kept) == bool(size)


def test_auto_shrinks_a_typed_code_as_it_does_a_bare_one():
    frame = with_levels(3_000, 900, 0, False).assign(zip=lambda f: f.city.str[1:].astype(int))
    typed, bare = (
        formsel.select(f"y ~ x1 + x2 + {each} | auto(pairs=0)", frame)
        for each in ("factor(zip)", "city")
    )
    assert typed.kept == ["x1", "x2", "factor(zip)"]
    np.testing.assert_allclose(typed.predict(frame), bare.predict(frame), atol=1e-6)
