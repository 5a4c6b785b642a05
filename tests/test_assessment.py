"""Ranges, validation, stability, chance, shares and checks."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import formsel
from formsel.data.splitter import Splitter
from formsel.inference import importance
from tests import brute_force
from tests.benchmarks import coverage
from tests.samples import check, mixed, noise, path_of, public, with_outcome


@pytest.mark.parametrize("directive", ["all_in()", "backward(keep=['x1', 'x2'])"])
def test_forced_terms_and_all_in_get_ordinary_ranges(directive):
    fit = formsel.select(f"y ~ . | {directive}", noise(300, 4, seed=1))
    ordinary = fit.to_statsmodels().conf_int().loc[["x1", "x2"]]
    assert_allclose(fit.coefficients.loc[["x1", "x2"], ["low", "high"]], ordinary, rtol=0.02)


def test_a_lone_weak_term_gets_the_truncated_normal_range():
    frame = noise(5_000, 1, seed=4).assign(y=lambda f: f.y + 0.05 * f.x1)
    row = formsel.select("y ~ x1 | backward()", frame).coefficients.loc["x1"]
    z = row.estimate / row.std_error
    assert 2.2 < z < 4.5

    def above(mean, share):
        return (
            stats.norm.sf(z - mean) / (stats.norm.sf(1.96 - mean) + stats.norm.cdf(-1.96 - mean))
            - share
        )

    expected = [optimize.brentq(above, -5, 10, (share,)) for share in (0.025, 0.975)]
    assert_allclose(row[["low", "high"]] / row.std_error, expected, atol=0.03)


@pytest.mark.parametrize("scenario", ["pure noise", "weak", "unequal variance"])
@pytest.mark.sampled(3)
def test_ranges_cover_where_ordinary_ones_do_not(scenario):
    """Each has over 100 ranges, so a true 95% is three standard errors or more above the bar."""
    rule, seeds = coverage.RULES["p-value"], range(120 if scenario == "pure noise" else 45)
    found = pd.concat(
        coverage.trial(coverage.SCENARIOS[scenario], False, rule, seed) for seed in seeds
    )
    assert len(found) > 100
    assert found.ours.mean() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(found))
    assert found.ordinary.mean() < 0.8


def test_a_strong_terms_range_is_barely_wider_than_the_ordinary_one():
    scenario, rule = coverage.SCENARIOS["strong"], coverage.RULES["BIC"]
    widths = pd.concat(coverage.trial(scenario, False, rule, seed) for seed in range(20)).width
    assert widths.count() == 60
    assert 1 <= widths.mean() < 1.1


def test_a_range_reaches_towards_a_plausible_model_that_was_not_chosen():
    """With x2, which narrowly failed to enter, the slope of x1 would be lower."""
    frame = noise(200, 2, seed=5)
    left = frame.y - np.polyval(np.polyfit(frame.x1, frame.y, 1), frame.x1)
    frame = frame.assign(x2=frame.x1 + 0.6 * frame.x2 + 0.07 * left, y=frame.y + frame.x1)
    fit = formsel.select("y ~ . | backward(stay=0.001)", frame)
    row, ordinary = fit.coefficients.loc["x1"], fit.to_statsmodels().conf_int().loc["x1"]
    with_x2 = formsel.select("y ~ . | all_in()", frame).coefficients.estimate["x1"]
    assert fit.kept == ["x1"]
    assert with_x2 < row.estimate
    assert row.low < ordinary[0] - 0.05 * (row.estimate - ordinary[0])
    assert row.high == pytest.approx(ordinary[1], abs=0.01 * row.std_error)


def test_ranges_widen_under_unequal_variance_even_with_a_one_row_level():
    frame = noise(2_000, 1).assign(
        y=lambda f: f.x1 + f.y * f.x1**2, g=["alone"] + ["a", "b"] * 999 + ["a"]
    )
    table = formsel.select("y ~ x1 + g | all_in()", frame).coefficients
    robust = formsel.select("y ~ x1 + g | all_in()", frame[1:]).to_statsmodels().HC2_se["x1"]
    assert (table.high - table.low)["x1"] == pytest.approx(2 * 1.96 * robust, rel=0.02)
    assert ((table.high - table.low) / table.std_error).between(3.9, 12).all()


def splits_of(fit):
    folds, _ = fit._evidence.resampler.validation()
    return [tuple(map(folds.rows, split)) for split in folds.splits]


def test_clusters_widen_ranges_and_stay_whole_in_folds():
    stores = noise(60, 1).loc[np.repeat(range(60), 20)].reset_index(names="store")
    frame = stores.assign(y=stores.y + 0.3 * noise(1_200, 0, seed=1).y)
    fit = formsel.select("y ~ . | all_in()", frame, cluster="store")
    robust = fit.to_statsmodels().get_robustcov_results("cluster", groups=frame.store).conf_int()
    assert fit.kept == ["x1"]
    assert_allclose(fit.coefficients.high - fit.coefficients.low, np.diff(robust)[:, 0], rtol=0.08)
    for train, test in splits_of(fit):
        assert set(frame.store[train]).isdisjoint(frame.store[test])


def test_validation_by_time_predicts_only_later_rows():
    frame = mixed(1, 200).assign(
        when=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(200)[::-1] // 3, "D")
    )
    fit = formsel.select("y ~ . - when", frame, time="when")
    assert (fit.validation["scheme"], fit.validation["folds"]) == ("time", 10)
    for train, test in splits_of(fit):
        assert frame.when[train].max() < frame.when[test].min()


def gappy():
    frame = mixed(5, 150).assign(y=lambda f: np.exp(f.y / 3))
    frame.loc[::5, "a"] = np.nan
    frame.loc[:8, "g"] = "rare"
    return frame


LEARNING = "log(y) ~ a + ns(b, 3) + scale(c) + cut(d, 3) + g + h | backward(stay=0.5)"


def test_no_held_out_row_influences_its_own_folds_model():
    def first_fold(frame):
        fit = formsel.select(LEARNING, frame, min_level=9)
        train, test = splits_of(fit)[0]
        return test, fit._evidence.resampler.fit_fold(train).model

    held, model = first_fold(gappy())
    spoilt = gappy()
    spoilt.loc[held, ["a", "b", "c", "d", "y"]] = 1e3 * np.random.default_rng(0).random(
        (held.sum(), 5)
    )
    spoilt.loc[held, "g"] = "rare"
    same_rows, other = first_fold(spoilt)
    assert (held == same_rows).all()
    assert_allclose(other.estimates.values, model.estimates.values, rtol=1e-12)
    assert (other.cleaning, other.scale) == (model.cleaning, model.scale)
    assert other.spec.evaluator.memory == model.spec.evaluator.memory


def test_validation_is_select_and_predict_by_hand():
    frame, options = gappy(), {"min_level": 9, "missing": "fill"}
    fit, folds = (
        formsel.select(LEARNING, frame, **options),
        Splitter(10, 0).of_rows(np.zeros(150), None).numbers,
    )
    predicted, baseline = np.empty((2, 150))
    for fold in range(10):
        train, test = frame[folds != fold], frame[folds == fold]
        predicted[test.index] = formsel.select(LEARNING, train, **options).predict(
            test, unseen="average"
        )
        baseline[test.index] = train.y.mean()
    errors = frame.y - predicted
    assert fit.validation["r2"] == pytest.approx(
        1 - errors @ errors / np.square(frame.y - baseline).sum()
    )
    assert fit.validation["typical_miss"] == pytest.approx(errors.abs().sort_values().iloc[74])


@pytest.mark.parametrize("time", [None, "t"])
@pytest.mark.parametrize(("family", "tolerance"), [("gaussian", 1e-9), ("binomial", 2e-3)])
def test_summaries_of_blocks_give_what_the_rows_give(family, tolerance, time):
    frame = with_outcome(mixed(2, 20_000), family).assign(w=[1, 2] * 10_000, t=np.arange(20_000))
    formula = "y ~ . - t | bidirectional(score='bic')"
    options = {"weights": "w", "time": time, "folds": 3}
    fit = formsel.select(formula, frame, **options)
    (folds, _), unseen = fit._evidence.resampler.validation(), fit._evidence.out_of_fold
    by_hand = pd.concat(
        formsel.select(formula, frame[folds.rows(train)], **options).predict(
            frame[folds.rows(test)]
        )
        for train, test in folds.splits
    )
    assert list(by_hand.index) == list(unseen.rows)
    assert_allclose(unseen.predicted, by_hand, atol=tolerance)
    assert set(fit.stability.query("stability == 1").term) <= set(fit.kept)


def test_yes_no_validation_is_stratified_with_auc_brier_and_lift():
    frame = with_outcome(mixed(1, 400), "binomial")
    fit = formsel.select("y ~ .", frame)
    unseen, found = fit._evidence.out_of_fold, fit.validation
    counts = [frame.y[test].sum() for _, test in splits_of(fit)]
    assert np.ptp(counts) <= 1
    events, others = (unseen.predicted[unseen.actual == value] for value in (1, 0))
    assert found["auc"] == pytest.approx(
        stats.mannwhitneyu(events, others).statistic / len(events) / len(others)
    )
    assert found["brier"] == pytest.approx(np.mean((unseen.actual - unseen.predicted) ** 2))
    assert found["lift"] == pytest.approx(
        unseen.actual[np.argsort(unseen.predicted)[-80:]].mean() / frame.y.mean()
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("method", ["backward", "bidirectional"])
def test_score_cv_takes_the_move_with_the_least_held_out_error(method, family):
    frame, terms = with_outcome(mixed(7, 120), family), list("abcdg")
    folds = Splitter(4, 0, family == "binomial").of_rows(frame.y.to_numpy(), None).numbers

    def error(model):
        total = 0
        for fold in range(4):
            test = frame[folds == fold]
            p = formsel.select(
                f"y ~ {' + '.join(['1', *model])} | all_in()", frame[folds != fold]
            ).predict(test)
            miss = (test.y - p).abs()
            total += np.sum(miss**2 if family == "gaussian" else -2 * np.log1p(-miss))
        return total / 120

    fit = formsel.select(f"y ~ {' + '.join(terms)} | {method}(score='cv')", frame, folds=4)
    model = set(terms if method == "backward" else ())
    assert len(fit.steps)
    for (_, term), score in zip(
        [*path_of(fit), (None, None)], [*fit.steps.score, None], strict=True
    ):
        errors = {
            each: error(model ^ {each}) for each in (model if method == "backward" else terms)
        }
        if term is None:
            assert min(errors.values()) >= error(model)
        else:
            assert errors[term] == min(errors.values()) == pytest.approx(score, rel=1e-5)
            model ^= {term}


def test_twins_stand_in_for_each_other_and_tie():
    frame = noise(300, 4, seed=1).assign(
        x2=lambda f: f.x1 + 0.02 * f.x2, y=lambda f: f.y + f.x1 + f.x3
    )
    fit = formsel.select("y ~ . | bidirectional(score='bic')", frame)
    table = fit.stability.set_index("term")
    assert (table.stand_ins["x1"], table.stand_ins["x2"], table.stand_ins["x3"]) == (
        ["x2"],
        ["x1"],
        [],
    )
    assert (table.stability["x3"], table.stability["x4"] < 0.3) == (1, True)
    assert {fit.near_ties["without"][0], fit.near_ties["with"][0]} == {"x1", "x2"}
    other = formsel.select(f"y ~ x3 + {fit.near_ties['with'][0]} | all_in()", frame)
    assert fit.near_ties.behind[0] == pytest.approx(other.metrics["bic"] - fit.metrics["bic"])


def test_everything_is_seeded(few_reruns):
    one, two, other = (formsel.select("y ~ .", mixed(3), seed=seed) for seed in (1, 1, 2))
    assert one.validation == two.validation != other.validation
    assert one.effects.equals(two.effects)
    assert one.chance == two.chance


def test_shuffling_shows_what_chance_finds():
    fit = formsel.select(
        "y ~ . | backward(stay=0.2)", noise(200, 20).assign(y=lambda f: f.y + f.x1)
    )
    assert fit.chance["mean_terms"] == pytest.approx(4, abs=1.2)
    assert fit.chance["p_value"] == 1 / 40


@pytest.mark.parametrize("sampled", [False, True])
def test_shares_are_the_average_over_every_order(sampled, monkeypatch):
    frame, terms, names = mixed(1, 200), ["a", "b", "c", "g", "a:g"], list("abcg")
    if sampled:
        monkeypatch.setattr(importance, "_ALWAYS_EXACT", 0)
        monkeypatch.setattr(importance, "_EXACT_IF_LINEAR", 0)
        monkeypatch.setattr(importance, "_FEWEST_ORDERS", 200)

    def rss(known):
        return brute_force.least_squares(
            frame, [t for t in terms if set(t.split(":")) <= set(known)]
        )[0]

    gains = pd.Series(0.0, names)
    for order in permutations(names):
        for at, name in enumerate(order):
            gains[name] += rss(order[:at]) - rss(order[: at + 1])
    fit = formsel.select(f"y ~ {' + '.join(terms)} | all_in()", frame)
    assert (fit._evidence.shares.orders is not None) == sampled
    assert_allclose(
        fit.effects.set_index("variable").share[names],
        gains / gains.sum(),
        atol=0.02 if sampled else 1e-10,
    )


def test_pure_noise_is_stopped(few_reruns):
    assert (
        sum(coverage.is_stopped(False, coverage.RULES["p-value"], seed) for seed in range(20)) >= 17
    )


@pytest.mark.parametrize("seed", range(4))
def test_clothing_is_stopped_and_its_extreme_row_named(seed, few_reruns):
    fit = formsel.select("Amount ~ .", public("Stat2Data/Clothing"), seed=seed, folds=10)
    assert (fit.verdict, fit.metrics["rows"]) == ("stop", 60)
    assert "row 59 (amount 1,506,000)" in check(fit, "extreme rows").message


@pytest.mark.parametrize(
    ("table", "formula"), [("ISLR/Credit", "Balance ~ ."), ("openintro/ames", "log(price) ~ .")]
)
@pytest.mark.sampled(2)
def test_sound_models_are_not_stopped(table, formula, fewest_reruns):
    fit = formsel.select(formula, public(table).iloc[::2], folds=3)
    assert check(fit, "unseen accuracy").status == "pass"
    assert fit.verdict != "stop"


def test_churn_gets_a_shape_caution_on_service_calls(fewest_reruns):
    fit = formsel.select("churn ~ . - state | forward()", public("modeldata/mlc_churn"), folds=2)
    shape = check(fit, "shape")
    assert shape.status == "caution"
    assert "number of customer service calls" in shape.message


CLEAN = noise(600, 3).assign(y=lambda f: f.y + f.x1 + f.x2)
COUNTS = with_outcome(CLEAN, "poisson")
YES_NO = with_outcome(CLEAN, "binomial")


@pytest.mark.parametrize(
    ("name", "sound", "faulty", "options"),
    [
        ("rows lost", CLEAN, CLEAN.assign(x3=CLEAN.x3.where(CLEAN.y < 3.3)), {}),
        ("extreme rows", CLEAN, CLEAN.assign(y=CLEAN.y.where(CLEAN.index != 7, 60)), {}),
        ("rows per parameter", CLEAN, CLEAN[:20], {}),
        ("collinearity", CLEAN, CLEAN.assign(x3=CLEAN.x1 + CLEAN.x2 + 0.01 * CLEAN.x3), {}),
        (
            "sign flips",
            CLEAN,
            CLEAN.assign(x3=CLEAN.x1 + CLEAN.x3 / 2, y=CLEAN.y - CLEAN.x3 / 4),
            {},
        ),
        ("likely codes", CLEAN, CLEAN.assign(store=np.resize([101, 205, 330], 600)), {}),
        ("shape", CLEAN, CLEAN.assign(y=CLEAN.y + CLEAN.x1**2), {}),
        ("uneven error", CLEAN, CLEAN.assign(y=np.exp(CLEAN.y)), {}),
        ("suspected leak", CLEAN, CLEAN.assign(x3=CLEAN.y + 0.05 * CLEAN.x3), {}),
        ("overdispersion", COUNTS, with_outcome(CLEAN, "negative_binomial"), {"family": "poisson"}),
        ("separation", YES_NO, YES_NO.assign(x3=YES_NO.y * (YES_NO.index < 40)), {}),
        ("calibration", YES_NO, YES_NO.assign(y=1 * CLEAN.x1.between(0, 1)), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_check_tells_a_fault_from_its_absence(name, sound, faulty, options, fewest_reruns):
    good, bad = (
        check(formsel.select("y ~ . | all_in()", frame, **options), name)
        for frame in (sound, faulty)
    )
    assert (good.status, bad.status) == ("pass", "caution")
    assert bad.action


def test_compare_runs_every_method():
    frame = public("MASS/cement")
    compared = formsel.compare("y ~ . | bidirectional(enter=0.15, stay=0.15)", frame)
    assert list(compared.methods.index) == [
        "all_in",
        "backward",
        "forward",
        "bidirectional",
        "all_possible",
        "lasso",
        "auto",
    ]
    alone = formsel.select("y ~ . | forward(enter=0.15)", frame)
    assert compared.fits["forward"].kept == alone.kept == ["x1", "x2", "x4"]
    assert compared.methods.r2["forward"] == alone.validation["r2"]
    assert compared.terms.votes["x3"] == 0
    assert compared.fits["auto"].kept == formsel.select("y ~ .", frame).kept
    assert set(compared.agreed) == set.intersection(*(set(x.kept) for x in compared.fits.values()))
    assert "Every method kept: x1" in str(compared)


def test_compare_says_why_a_method_could_not_run():
    compared = formsel.compare("y ~ .", noise(15, 20).assign(y=lambda f: f.y + 5 * f.x1))
    assert list(compared.fits) == ["forward", "bidirectional", "lasso", "auto"]
    assert "too few rows" in compared.methods.note["backward"]
