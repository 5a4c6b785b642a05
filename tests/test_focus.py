"""The bridge from a raw gap to an adjusted one."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats

import formsel
from tests.chunked import saved
from tests.known_answers import confounded
from tests.samples import mixed, public, with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")

FACTORS = ["rank", "discipline", "phd", "service"]
select = partial(formsel.select, resamples=2)


@pytest.fixture
def salaries():
    names = {"yrs.since.phd": "phd", "yrs.service": "service"}
    return public("carData/Salaries").rename(columns=names)


def gelbach(frame, response):
    """Regresses each factor's fitted part on the focus, as in Gelbach (2016)."""
    frame = frame.assign(female=1.0 * (frame.sex == "Female"))
    full = smf.ols(f"{response} ~ female + {' + '.join(FACTORS)}", frame).fit()
    fitted = pd.DataFrame(full.model.exog * full.params.to_numpy(), columns=full.params.index)
    own = {name: fitted.filter(regex=f"^{name}").sum(axis=1) for name in FACTORS}
    return full, pd.Series({name: np.polyfit(frame.female, own[name], 1)[0] for name in FACTORS})


def checked(fit, name):
    """Gives the steps, having checked that they add up and end in the variable's effect."""
    steps, effect = fit.focus.set_index("step"), fit.effects.set_index("variable").loc[name]
    assert steps.estimate.iloc[0] == pytest.approx(steps.estimate.iloc[1:].sum(), abs=1e-8)
    assert ((steps.low <= steps.estimate) & (steps.estimate <= steps.high)).all()
    shared = ["estimate", "low", "high", "unit", "start", "end"]
    assert steps.iloc[-1][shared].tolist() == effect[shared].tolist()
    return steps


def test_a_linear_bridge_is_gelbachs(salaries):
    steps = checked(select("salary ~ . | all_in()", salaries, focus="sex"), "sex")
    full, parts = gelbach(salaries, "salary")
    women, men = (each.salary for _, each in salaries.groupby("sex"))
    assert list(steps.index) == ["raw gap", "rank", "phd", "service", "discipline", "adjusted gap"]
    assert steps.estimate[FACTORS].tolist() == pytest.approx(parts.tolist())
    raw, adjusted = steps.iloc[0], steps.iloc[-1]
    assert [raw.before, raw.after] == pytest.approx([men.mean(), women.mean()])
    welch = stats.ttest_ind(women, men, equal_var=False).confidence_interval()
    assert [raw.low, raw.high] == pytest.approx(list(welch), abs=200)
    expected = [full.params.female, *full.conf_int().loc["female"]]
    assert [adjusted.estimate, adjusted.low, adjusted.high] == pytest.approx(expected)


def test_a_logged_bridge_has_gelbachs_proportions(salaries):
    steps = checked(select("log(salary) ~ . | all_in()", salaries, focus="sex"), "sex")
    (full, parts), means = (
        gelbach(salaries, "np.log(salary)"),
        salaries.groupby("sex").salary.mean(),
    )
    raw, adjusted = 100 * (means.Female / means.Male - 1), 100 * np.expm1(full.params.female)
    assert steps.estimate.iloc[[0, -1]].tolist() == pytest.approx([raw, adjusted])
    expected = parts / parts.sum() * (raw - adjusted)
    assert steps.estimate[FACTORS].tolist() == pytest.approx(expected.tolist(), rel=0.04)


@pytest.mark.parametrize("response", ["salary", "log(salary)"])
def test_auto_keeps_an_unclear_gap_near_that_of_least_squares(salaries, response):
    steps = checked(select(f"{response} ~ .", salaries, focus="sex"), "sex")
    full, _ = gelbach(salaries, "np.log(salary)")
    assert steps.index[1] == "rank" and steps.low.iloc[-1] < 0 < steps.high.iloc[-1]
    assert steps.estimate.iloc[-1] == pytest.approx(100 * np.expm1(full.params.female), abs=0.6)


def test_a_logistic_bridge_is_the_average_over_all_pairs_of_rows():
    frame, _ = confounded(0, "yes/no")
    fit = select("y ~ x1 + z | all_in()", frame, focus="group")
    steps, beta = checked(fit, "group"), smf.logit("y ~ x1 + z + group", frame).fit(disp=0).params
    parts, expected = (frame[["x1", "z"]] * beta[["x1", "z"]]).to_numpy(), 0
    for sign, level in ((-1, steps.start.iloc[0]), (1, steps.end.iloc[0])):
        base = beta.Intercept + beta["group[T.b]"] * (level == "b")
        gaps = parts[frame.group == level, None] - parts
        path = (base + parts.sum(1) + t * gaps.sum(2) for t in np.arange(0.025, 1, 0.05))
        slopes = np.mean([special.expit(x) * special.expit(-x) for x in path], axis=0)
        expected += sign * 100 * (slopes[..., None] * gaps).mean(axis=(0, 1))
    assert steps.estimate[["x1", "z"]].tolist() == pytest.approx(expected, abs=0.01)


def test_the_parts_do_not_depend_on_order_origin_or_reference_level(salaries):
    first = select("salary ~ rank * phd + sex * service | all_in()", salaries, focus="sex")
    moved = salaries.assign(phd=salaries.phd + 2000, rank=salaries["rank"].replace("Prof", "A"))
    second = select("salary ~ service * sex + phd * rank | all_in()", moved, focus="sex")
    ours, theirs = (checked(each, "sex")[["estimate", "low", "high"]] for each in (first, second))
    assert "remainder" not in ours.index
    pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.parametrize(
    "method", ["auto()", "forward()", "backward()", "bidirectional()", "all_possible()"]
)
def test_the_focus_and_its_confounder_are_in_the_model(method):
    frame, _ = confounded(4)
    frame["y"] = frame.x1 + frame.x2 / 2 + frame.pop("x6")
    assert not {"z", "group"} & set(select(f"y ~ . | {method}", frame).kept)
    fit = select(f"y ~ . | {method}", frame, focus="group")
    assert {"z", "group", "x1", "x2"} <= set(fit.kept) and "z" in checked(fit, "group").index


def test_a_limit_on_terms_keeps_the_confounder_out_of_the_model_but_not_of_the_range():
    frame, _ = confounded(4)
    options = {"focus": "group", "columns": {"group": {"reference": "a"}}}
    fit = select("y ~ . | forward(max_terms=2)", frame, **options)
    wider, found = smf.ols("y ~ x1 + z + group", frame).fit(), fit.focus.iloc[-1]
    low, high = wider.conf_int().loc["group[T.b]"]
    assert fit.kept == ["x1", "group"] and found.low < low + 0.01 and found.high > high - 0.01


@pytest.mark.parametrize("kind", ["number", "factor", "units"])
def test_the_range_holds_despite_a_weak_confounder(kind):
    formula = f"y ~ . {'- customer' * (kind == 'units')} | bidirectional(score='bic')"
    options, held = {"focus": "group", "columns": {"group": {"reference": "a"}}}, 0
    for frame, truth in (confounded(seed, kind) for seed in range(20)):
        found = select(formula, frame, **options).focus.iloc[-1]
        held += found.low <= truth <= found.high
    assert held >= 17


def test_the_raw_range_allows_for_repeated_units():
    frame, _ = confounded(0, "units")
    raw = select("y ~ x1 + z", frame, focus="group", cluster="customer").focus.iloc[0]
    fitted = smf.ols("y ~ group", frame).fit(
        cov_type="cluster", cov_kwds={"groups": frame.customer}
    )
    assert (raw.high - raw.low) / 2 == pytest.approx(2.02 * fitted.bse.iloc[1], rel=0.03)


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", "quasibinomial", "tweedie"])
@pytest.mark.parametrize("name", ["g", "a"])
def test_every_family_counts_its_raw_gap_from_the_rows(family, name):
    frame = with_outcome(mixed(3, 300), family).assign(a=lambda f: f.a.round().clip(-1, 1))
    options = {"family": family, "focus": name, "columns": {"g": {"reference": "r"}}}
    raw = checked(select("y ~ a + b + g | backward()", frame, **options), name).iloc[0]
    means = frame.groupby(name).y.mean()[[raw.start, raw.end]].tolist()
    assert [raw.before, raw.after] == pytest.approx(means) and (name == "a" or raw.start == "r")


def test_an_exposure_accounts_for_its_own_part():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"group": ["a", "b"] * 500, "years": [1.0, 2.0, 2.0, 4.0] * 250})
    frame["y"] = rng.poisson(5 * frame.years)
    formula = "y ~ offset(log(years)) | all_in()"
    steps = checked(select(formula, frame, family="poisson", focus="group"), "group")
    assert list(steps.index) == ["raw gap", "years", "adjusted gap"]
    assert steps.estimate.years == pytest.approx(100, abs=5)


def test_rows_that_lack_the_focus_are_left_out(salaries):
    salaries.loc[::5, "sex"] = None
    fit = select("salary ~ rank", salaries, focus="sex")
    assert fit.gaps.to_numpy().tolist() == [["sex", 80, "dropped"]]
    assert fit.focus.after[0] == pytest.approx(salaries.query("sex == 'Female'").salary.mean())


def test_a_long_table_in_files_gives_the_raw_gap_of_all_its_rows(tmp_path):
    frame = confounded(0, rows=130_000)[0][["x1", "z", "group", "y"]]
    steps = checked(select("y ~ . | forward()", saved(frame, tmp_path), focus="group"), "group")
    raw, groups = steps.iloc[0], frame.groupby("group").y
    assert [raw.before, raw.after] == pytest.approx(groups.mean()[[raw.start, raw.end]].tolist())
    assert raw.high - raw.estimate == pytest.approx(1.96 * np.hypot(*groups.sem()), rel=0.02)


def test_without_a_focus_the_table_is_empty(salaries):
    found = select("salary ~ rank", salaries).focus
    assert found.empty and list(found)[:4] == ["step", "estimate", "low", "high"]


@pytest.mark.parametrize(
    ("right", "name", "message"),
    [
        (".", "sexx", "Did you mean 'sex'"),
        (".", "salary", "already serves as the response"),
        (".", "same", r"held out \(constant\)"),
        ("rank", "id", r"held out \(identifier\)"),
        ("rank + same", "same", "the same value in every row"),
        ("rank + name", "name", "no two values with 10 rows each"),
        ("rank | forward(keep='rank', max_terms=1)", "sex", "focus= and any keep= need 2 terms"),
    ],
)
def test_a_focus_that_can_have_no_gap_is_refused(salaries, right, name, message):
    frame = salaries.assign(same=1, id=range(397), name=[f"person {n}" for n in range(397)])
    with pytest.raises(formsel.FormselError, match=message):
        select(f"salary ~ {right}", frame, focus=name)
