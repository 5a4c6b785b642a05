"""Times to an event, ratings and choices, beyond the fits that R's answers check."""

from itertools import permutations

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.survfunc import SurvfuncRight

import formsel
from formsel.data import streamed
from formsel.inference.concordance import concordance
from formsel.pipeline import rows, spells
from formsel.resampling.quadratic import ScoreResampler
from formsel.sklearn import FormulaClassifier
from tests.chunked import assert_same_selection, saved
from tests.reports import FORBIDDEN, Page
from tests.samples import check, choice, mixed, noise, public, rating, response_of, with_outcome

pytestmark = pytest.mark.usefixtures("fewest_reruns")

FAMILIES = ("cox", "ordinal", "multinomial")
AGREEMENT = [
    "Strongly disagree",
    "Disagree",
    "Neither agree nor disagree",
    "Agree",
    "Strongly agree",
]
every_family = pytest.mark.parametrize("family", FAMILIES)


def table(family, count=500, seed=0):
    frame = mixed(seed, count)
    return with_outcome(frame.assign(y=frame.a + 1.5 * (frame.g == "q")), family, seed)


def select(family, frame, right="a + b + g", **options):
    return formsel.select(
        f"{response_of(family)} ~ {right}", frame, family=family, folds=3, **options
    )


@pytest.mark.parametrize("enters_late", [False, True])
def test_concordance_counts_the_pairs_that_brute_force_does(enters_late):
    rng = np.random.default_rng(0)
    stop, is_event, survival, weights = rng.integers([3, 0, 0, 1], [12, 2, 9, 4], (60, 4)).T * 1.0
    start = stop - rng.integers(1, 9, 60) if enters_late else np.full(60, -np.inf)
    right = total = 0
    for first, other in permutations(range(60), 2):
        outlasts = stop[other] > stop[first] or (stop[other] == stop[first] and not is_event[other])
        if is_event[first] and outlasts and start[other] < stop[first]:
            total += (weight := weights[first] * weights[other])
            right += weight * (1 + np.sign(survival[other] - survival[first])) / 2
    detail = np.column_stack([start, stop, is_event, 0 * stop])
    assert concordance(detail, survival, weights[:, None]) == pytest.approx([right / total])


def test_the_actual_shares_still_there_are_kaplan_and_meiers():
    frame = table("cox")
    effect = (
        select("cox", frame, "a + g | all_in()", horizon=365).effects.set_index("variable").loc["g"]
    )
    shares = []
    for level in (effect.start, effect.end):
        curve = SurvfuncRight(*frame[frame.g == level][["days", "y"]].T.to_numpy())
        shares.append(curve.surv_prob[curve.surv_times <= 365][-1])
    assert effect.raw == pytest.approx(100 * (shares[1] - shares[0]))


def test_a_hazard_that_is_not_in_proportion_is_named():
    rng, frame = np.random.default_rng(0), noise(1_000, 2).assign(y=1)
    even = rng.exponential(100 * np.exp(-frame.x1))
    fading = np.where(even < 40, even, 40 + rng.exponential(100, 1_000))
    for days, status in ((even, "pass"), (fading, "caution")):
        fit = select("cox", frame.assign(days=days), "x1 + x2 | all_in()")
        assert check(fit, "proportional hazards").status == status


def test_odds_that_are_not_in_proportion_are_named():
    rng, frame = np.random.default_rng(0), noise(1_000, 2)
    even = rating(rng, frame.x1)
    top_alone = np.where(even == 5, 5, rng.integers(1, 5, 1_000))
    for answers, status in ((even, "pass"), (top_alone, "caution")):
        fit = select("ordinal", frame.assign(y=answers), "x1 + x2 | all_in()")
        assert check(fit, "proportional odds").status == status


@pytest.mark.parametrize(
    "scale",
    [
        AGREEMENT,
        ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"],
        ["never", "rarely", "sometimes", "often", "always"],
        ["Very poor", "Poor", "Fair", "Good", "Excellent"],
    ],
)
def test_a_common_wording_gets_its_order(scale):
    frame = table("ordinal")
    worded = select("ordinal", frame.assign(y=np.array(scale)[frame.y - 1]))
    assert list(worded.predict(frame)) == scale
    assert_allclose(worded.predict(frame), select("ordinal", frame).predict(frame))


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize("best_first", [False, True])
def test_a_labelled_scale_is_ordinal_with_its_best_answers_on_top(tmp_path, ending, best_first):
    frame, path = table("ordinal"), tmp_path / f"survey.{ending}"
    labels = dict(enumerate(AGREEMENT[::-1] if best_first else AGREEMENT, 1))
    coded = frame.assign(y=6 - frame.y if best_first else frame.y)
    getattr(pyreadstat, f"write_{ending}")(coded, path, variable_value_labels={"y": labels})
    fit = formsel.select("y ~ a + b + g", path)
    assert (fit.metrics["family"], fit.event) == ("ordinal", "Agree")
    assert_allclose(fit.predict(frame), select("ordinal", frame).predict(frame))


@every_family
def test_a_saved_model_explains_and_the_report_keeps_its_words(family, tmp_path):
    frame = table(family)
    fit = select(family, frame)
    model = formsel.load(fit.save(tmp_path / "m.json"))
    assert_allclose(model.explain(frame).sum(axis=1), fit.predict(frame, scale="linear"), atol=1e-9)
    text = Page(fit.report(tmp_path / "r.html")).text("summary", "outcome")
    assert "share" in text and not FORBIDDEN.search(text)
    for ending in ("pptx", "docx", "xlsx", "md"):
        assert fit.report(tmp_path / f"r.{ending}").stat().st_size > 300
    result = fit.to_statsmodels()
    at_ours = result.model.loglike(np.asarray(result.params).ravel("F"))
    assert at_ours == pytest.approx(fit.metrics["log_likelihood"])


@every_family
@pytest.mark.sampled(3)
def test_a_later_table_is_compared_on_the_same_side(family):
    old, new = table(family), table(family, seed=1)
    side = {"cox": {"horizon": 30}, "ordinal": {"event": 2}, "multinomial": {"event": "bus"}}[
        family
    ]
    before, after, pinned = (
        select(family, old, **side),
        select(family, new),
        select(family, new, **side),
    )
    assert after.headline != pinned.headline
    assert formsel.diff(before, after).level == formsel.diff(before, pinned).level


@every_family
def test_cross_validation_a_focus_and_a_later_table_work(family):
    options = {"focus": "g", "validate_on": table(family, seed=1)}
    fit = select(family, table(family), "a + b + g | forward(score='cv')", **options)
    assert {"a", "g"} <= set(fit.kept)
    assert fit.validation["scheme"] == "later" and fit.validation["model_scale_r2"] > 0.05
    assert fit.focus.low.iloc[-1] * fit.focus.high.iloc[-1] > 0


@every_family
def test_a_table_in_chunks_gives_the_same_model(family, tmp_path, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_HELD_CELLS", 0)
    frame = table(family).sort_values("y", ignore_index=True)
    found, expected = (
        select(family, x, ". | bidirectional()") for x in (saved(frame, tmp_path), frame)
    )
    assert_same_selection(found, expected)


def test_cox_refuses_more_cells_than_it_can_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(streamed, "MOST_HELD_CELLS", 0)
    monkeypatch.setattr(spells, "MOST_CELLS", 1_000)
    with pytest.raises(formsel.DataError, match="cannot be fitted in chunks"):
        select("cox", saved(table("cox"), tmp_path))


@every_family
@pytest.mark.parametrize("directive", ["backward()", "lasso()"])
@pytest.mark.sampled(2)
def test_a_long_table_is_rerun_on_its_scores(family, directive, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 1_000)
    fit = select(family, table(family, 2_000), f". | {directive}", resamples=20)
    assert isinstance(fit._evidence.resampler, ScoreResampler)
    shares = fit.stability.set_index("term").stability
    assert shares["a"] == shares["g"] == 1 and 0 < shares[list("bcdh")].mean() < 0.7
    assert fit.chance["highest_r2"] < 0.02 < fit.validation["model_scale_r2"]


def test_the_classifier_takes_many_classes():
    rng, x = np.random.default_rng(0), noise(400, 3).drop(columns="y")
    y = choice(rng, np.outer(x.x1, [0, 3, -3]))
    classifier = FormulaClassifier().fit(x, y)
    chances = classifier.predict_proba(x)
    assert list(classifier.classes_) == ["bus", "car", "tram"]
    assert_allclose(chances, formsel.select("y ~ .", x.assign(y=y)).predict(x))
    assert (classifier.predict(x) == classifier.classes_[chances.argmax(axis=1)]).all()


def test_a_table_of_counts_is_validated_as_its_cases_are():
    counts = public("datasets/Titanic")
    cases = counts.loc[counts.index.repeat(counts.Freq)].drop(columns="Freq")
    formula = "Survived ~ Class + Sex + Age | forward()"
    found = formsel.select(formula, counts, frequencies="Freq", folds=5)
    expected = formsel.select(formula, pd.DataFrame(cases), folds=5, dependence=False)
    assert found.verdict != "stop"
    assert found.validation["auc"] == pytest.approx(expected.validation["auc"], abs=0.03)


def test_compare_gives_each_methods_concordance():
    found = formsel.compare("Surv(days, y) ~ a + b", table("cox", 200), folds=2)
    assert found.methods.concordance.between(0.6, 0.9).all()
    assert "unseen concordance" in str(found)


@pytest.mark.parametrize("family", ["cox", "ordinal", "multinomial"])
def test_a_large_fit_that_starts_by_gradients_ends_where_newton_does(monkeypatch, family):
    frame = noise(400, 2).assign(y=lambda f: f.x1**2 + f.x2)
    frame = with_outcome(frame, family, strength=2)
    formula = f"{response_of(family)} ~ x1 + x2"
    newton = formsel.select(formula, frame, family=family)
    monkeypatch.setattr("formsel.solvers.joint.fitting._MOST_NEWTON_WORK", 0)
    found = formsel.select(formula, frame, family=family)
    assert "penalty=" in found.formula
    ours, exact = found.model.estimates, newton.model.estimates
    assert 0 < np.abs(np.linalg.solve(exact.root, ours.values - exact.values)).max() < 1e-2
