"""The groups that stand out, and the gains by rank."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import formsel
from formsel.inference.segments.confirmation import segments
from tests.chunked import saved
from tests.known_answers import candidates, planted, unrelated
from tests.samples import public

RULE = "x1 is 1 or more, and g is “b”"


@pytest.mark.parametrize("method", ["auto()", "forward()", "all_in()"])
def test_a_planted_segment_is_found_alone_and_counted_from_all_the_rows(method):
    frame = planted(1, 6_000)
    found, inside = (
        formsel.select(f"y ~ . | {method}", frame).segments,
        frame.query("x1 >= 1 & g == 'b'"),
    )
    assert list(found.rule) == [RULE]
    expected = [len(inside), len(inside) / 6_000, inside.y.mean(), inside.y.sum() / frame.y.sum()]
    assert found.loc[0, ["rows", "share", "actual", "outcome_share"]].tolist() == pytest.approx(
        expected
    )
    assert 0.4 < found.unseen_rows[0] / len(inside) < 0.6


@pytest.mark.parametrize("kind", ["normal", "yes/no", "skewed", "units"])
@pytest.mark.sampled(4)
def test_noise_gives_none(kind):
    formula = f"y ~ . {'- customer' * (kind == 'units')} | all_in()"
    fits = (formsel.select(formula, unrelated(seed, kind, 400)) for seed in range(10))
    assert sum(not fit.segments.empty for fit in fits) <= 1


def test_repeated_units_would_give_false_segments_if_they_were_ignored():
    formula = "y ~ . - customer | all_in()"
    fits = (
        formsel.select(formula, unrelated(seed, "units", 400), dependence=False)
        for seed in range(5)
    )
    assert sum(not fit.segments.empty for fit in fits) >= 3


def test_later_rows_must_confirm_what_earlier_ones_show():
    rng = np.random.default_rng(0)
    frame = candidates(rng, 2_000).assign(t=np.arange(2_000) // 4)
    lift = 2 * ((frame.g == "b") & (frame.t < 250)) + 2 * (frame.h == "u")
    frame["y"] = lift + rng.standard_normal(2_000)
    found = formsel.select("y ~ g + h | all_in()", frame, time="t").segments
    assert list(found.rule) == ["h is “u”"]
    later = frame.query("h == 'u' & t >= 250").y
    assert [found.unseen_rows[0], found.unseen_actual[0]] == pytest.approx(
        [len(later), later.mean()]
    )


def test_four_or_more_service_calls_stand_out_and_high_rates_lead():
    frame, name = public("modeldata/mlc_churn"), "number_customer_service_calls"
    found = formsel.select("churn ~ .", frame, columns={name: {"label": "service calls"}}).segments
    row, inside = found.set_index("rule").loc["4 or more service calls"], frame[frame[name] >= 4]
    assert [row.rows, row.actual] == pytest.approx([len(inside), (inside.churn == "yes").mean()])
    assert len(found) <= 5 and (found.actual > found.expected).is_monotonic_decreasing


@pytest.mark.parametrize(
    ("group", "rule"),
    [
        ("x.isna()", "x is not recorded"),
        ("kind.isna()", "kind is not recorded"),
        ("kind in ['p', 'r']", "kind is “p” or “r”"),
        ("count >= 3 & count <= 4", "count is 3 to 4"),
        ("count == 3", "count is 3"),
        ("x < 20", "x is under 20"),
        ("x >= 40 & x < 60", "x is 40 to under 60"),
        ("day >= '2023-01-01'", "day is 1\xa0Jan\xa02023 or later"),
    ],
)
def test_each_kind_of_condition_is_found_and_worded(group, rule):
    rng, rows = np.random.default_rng(2), 1_500
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(0, 100, rows)),
            "kind": rng.choice([*"pqrstuv", None], rows),
            "count": rng.integers(0, 10, rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1_400, rows), "D"),
        }
    )
    inside = frame.eval(group, engine="python")
    frame["y"] = 4 * inside + rng.standard_normal(rows)
    found = formsel.select("y ~ . | all_in()", frame, dependence=False).segments
    assert (list(found.rule), found.rows[0]) == ([rule], inside.sum())
    assert np.isnan(found.outcome_share[0])


def test_a_handful_of_rows_is_never_a_segment():
    rng = np.random.default_rng(0)
    frame = candidates(rng, 300).assign(y=rng.standard_normal(300))
    frame.loc[:8, ["h", "y"]] = "ann@example.org", 50.0
    assert formsel.select("y ~ h + x1 | all_in()", frame).segments.empty
    assert formsel.select("y ~ x1 | all_in()", frame.head(12)).segments.empty


def test_an_exposure_makes_no_segment_and_weights_count():
    rng = np.random.default_rng(0)
    frame = candidates(rng, 2_000).assign(w=rng.uniform(1, 3, 2_000))
    frame["years"] = np.where(frame.g == "a", 5.0, 1.0)
    frame["y"] = rng.poisson(frame.years * np.where(frame.h == "u", 3, 1))
    formula = "y ~ g + h + offset(log(years)) | all_in()"
    found = formsel.select(formula, frame, family="poisson", sampling_weights="w").segments
    assert list(found.rule) == ["h is “u”"]
    inside, rate = frame[frame.h == "u"], frame.w @ frame.y / (frame.w @ frame.years)
    means = np.average(inside[["y", "years"]], axis=0, weights=inside.w) * [1, rate]
    assert [found.actual[0], found.expected[0]] == pytest.approx(means)
    assert found.share[0] == pytest.approx(inside.w.sum() / frame.w.sum())


def test_a_long_table_in_files_is_counted_in_full(tmp_path):
    frame = planted(0, 130_000)[["x1", "x2", "g", "y"]]
    fit = formsel.select("y ~ . | all_in()", saved(frame, tmp_path), family="gaussian", folds=2)
    (found,), inside = segments(fit._evidence), frame.query("x1 >= 1 & g == 'b'")
    assert [found.rows, found.actual] == pytest.approx([len(inside), inside.y.mean()])
    assert fit.gains.rows.iloc[-1] == 130_000
    assert fit.gains.reached.iloc[-1] == pytest.approx(frame.y.sum(), rel=0.02)


def test_gains_are_those_of_sorting_the_unseen_predictions():
    frame = planted(0, 1_500)
    fit = formsel.select("y ~ x1 + g | all_in()", frame, folds=3)
    held, found = fit._evidence.out_of_fold, fit.gains
    reached = held.actual[np.argsort(-held.predicted)].cumsum()[found.rows - 1]
    assert list(found.rows) == [10, 20, 50, 100, 200, 500, 1_000, 1_500]
    expected = found.assign(
        share=found.rows / 1_500,
        reached=reached,
        reached_share=reached / frame.y.sum(),
        rate=reached / found.rows,
    )
    assert_frame_equal(found, expected)


def test_tied_rows_share_their_events_whatever_their_order():
    frame = unrelated(3, "yes/no").sort_values("y")
    fit = formsel.select("y ~ x1 | forward(enter=1e-9)", frame, folds=3)
    assert not fit.kept
    assert fit.gains.rate.tolist() == pytest.approx([frame.y.mean()] * len(fit.gains))
