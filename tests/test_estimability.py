"""No figure rests on a combination that never occurs."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import formsel
from tests import brute_force
from tests.samples import with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")


def empty_cell(seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "plan": rng.choice(["basic", "plus", "pro"], 900, p=[0.5, 0.2, 0.3]),
            "area": rng.choice(list("enww"), 900),
        }
    )
    frame = frame[(frame.plan != "pro") | (frame.area != "w")].reset_index(drop=True)
    lift = (frame.plan == "pro") * np.where(frame.area == "e", 3, 1) + (frame.area == "n")
    return frame.assign(y=lift + rng.standard_normal(len(frame)))


def shared_level(none=0.2):
    rng = np.random.default_rng(0)
    net = rng.choice(["dsl", "fibre", "none"], 1500, p=[0.6 * (1 - none), 0.4 * (1 - none), none])
    guard = np.where(net == "none", "no net", rng.choice(["no", "no", "yes"], 1500))
    y = (
        5 * (net == "fibre")
        - 10 * (net == "none")
        - 3 * (guard == "yes")
        + rng.standard_normal(1500)
    )
    return pd.DataFrame({"net": net, "guard": guard, "y": y})


def codings(frame, family="gaussian"):
    for terms in ("plan * area", "area * plan"):
        for order in permutations("enw"):
            recoded = frame.assign(area=pd.Categorical(frame.area, order))
            yield formsel.select(f"y ~ {terms} | all_in()", recoded, family=family)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_no_order_of_levels_or_terms_changes_a_figure(family):
    frame = with_outcome(empty_cell(), family, strength=0.5)
    cell = pd.DataFrame({"plan": ["pro"], "area": ["w"]})
    first, *others = codings(frame, family)
    for fit in others:
        pd.testing.assert_frame_equal(fit.effects, first.effects, rtol=1e-5)
        assert_allclose(*(each.predict(cell, unseen="average") for each in (fit, first)), rtol=1e-6)
    assert all("never occur" in sentence for sentence in first.effects.sentence)


def test_a_comparison_averages_only_the_cells_that_occur():
    frame = empty_cell()
    row = (
        formsel.select("y ~ plan * area | all_in()", frame)
        .effects.set_index("variable")
        .loc["plan"]
    )
    means, areas = frame.groupby(["plan", "area"]).y.mean(), frame.area[frame.area != "w"]
    assert (row.start, row.end) == ("basic", "pro")
    assert row.estimate == pytest.approx(areas.map(means["pro"] - means["basic"]).mean())


@pytest.mark.parametrize("none", [0.2, 0.6])
def test_a_shared_level_gets_its_joint_gap_whatever_the_order(none):
    frame = shared_level(none)
    one, other = (
        formsel.select(f"y ~ {terms} | all_in()", frame) for terms in ("net + guard", "guard + net")
    )
    pd.testing.assert_frame_equal(one.effects, other.effects)
    effects = one.effects.set_index("variable")
    assert effects.estimate[["net", "guard"]].tolist() == pytest.approx([5, -3], abs=0.3)
    assert "The gap for “none” is shared with guard" in effects.sentence["net"]
    levels = next(each for each in one._evidence.effects if each.variable.name == "net").levels
    served = frame[frame.net != "none"]
    expected = frame.y[frame.net == "none"].mean() - one.predict(served.assign(net="dsl")).mean()
    assert levels[-1].difference.estimate == pytest.approx(expected, abs=0.01)


def test_a_number_that_a_factor_fixes_gets_no_figure(tmp_path):
    rng = np.random.default_rng(0)
    store = rng.integers(20, size=600)
    frame = pd.DataFrame(
        {"area": rng.uniform(100, 900, 20)[store], "store": [f"s{k}" for k in store]}
    )
    frame["y"] = frame.area / 100 + rng.standard_normal(600)
    fit = formsel.select("y ~ area + store | all_in()", frame)
    effects = fit.effects.set_index("variable")
    assert effects.loc["area", ["estimate", "low", "high"]].isna().all()
    assert "changes only together with store" in effects.sentence["area"]
    means, row = frame.groupby("store").y.mean(), effects.loc["store"]
    assert row.estimate == pytest.approx(means[row.end] - means[row.start])
    assert "shared with area" in fit.report(tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(12))
def test_exactly_the_rows_in_the_span_of_the_fitted_ones_are_predicted(seed, tmp_path):
    rng, terms = np.random.default_rng(seed), ["g", "h", "k", "x", "g:h", "k:x"]

    def rows(count):
        levels = {name: rng.choice(list("pqrs"), count, p=[0.5, 0.3, 0.1, 0.1]) for name in "ghk"}
        return pd.DataFrame({**levels, "x": 1e3 + rng.integers(2, size=count) * 0.5})

    frame = rows(45).assign(y=rng.standard_normal(45))
    new = rows(200)
    new = new[np.all([new[name].isin(frame[name]) for name in "ghk"], axis=0)]
    design = brute_force.matrix(pd.concat([frame, new]).assign(x=lambda f: f.x - 1e3), terms)
    inverse = np.linalg.pinv(design[:45])
    is_estimable = np.abs(design[45:] @ inverse @ design[:45] - design[45:]).max(axis=1) < 1e-8
    fit = formsel.select(f"y ~ {' + '.join(terms)} | all_in()", frame)
    assert 0 < is_estimable.sum() < len(new)
    for model in (fit, formsel.load(fit.save(tmp_path / "m.json"))):
        with pytest.warns(UserWarning, match="no such combination"):
            predicted = model.predict(new)
        assert_allclose(
            predicted, np.where(is_estimable, design[45:] @ inverse @ frame.y, np.nan), atol=1e-6
        )


def test_a_filled_gap_gets_a_number_even_in_a_combination_that_never_occurs():
    fit = formsel.select("y ~ . | all_in()", shared_level())
    band = fit.predict(pd.DataFrame({"net": ["none", "dsl"], "guard": [None, "no"]}), "confidence")
    assert band.notna().to_numpy().tolist() == [[True, False, False], [True] * 3]


def test_a_dropped_terms_range_covers_only_what_the_data_identify():
    frame = shared_level().assign(y=lambda f: f.y + 3 * (f.guard == "yes"))
    orders = (["no", "no net", "yes"], ["no net", "yes", "no"], ["yes", "no", "no net"])
    fits = [
        formsel.select(
            "y ~ . | backward(keep='net')", frame.assign(guard=pd.Categorical(frame.guard, order))
        )
        for order in orders
    ]
    assert len({fit.dropped.sentence[0] for fit in fits}) == 1


def test_diff_does_not_compare_coefficients_that_stand_for_different_things():
    frame = shared_level()
    old, new = (
        formsel.select(f"y ~ {terms} | all_in()", frame) for terms in ("net + guard", "guard + net")
    )
    assert formsel.diff(old, new).moved == []
