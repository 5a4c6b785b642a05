"""What each method promises."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import formsel
from tests import brute_force
from tests.samples import key, mixed, noise, path_of, public

pytestmark = pytest.mark.usefixtures("few_reruns")

TERMS = ["a", "b", "c", "d", "g", "h", "a:b", "a:g", "g:h"]
MODEL = "y ~ " + " + ".join(TERMS)
SCORES = ["aic", "aicc", "bic", "ebic", "cp", "adj_r2", "r2"]
METHODS = ["backward()", "forward()", "bidirectional()", "stepwise(score='aic')", "best_subset()"]


def test_halds_cement():
    fit = formsel.select("y ~ . | bidirectional(enter=0.15, stay=0.15)", public("MASS/cement"))
    assert path_of(fit) == [("enter", "x4"), ("enter", "x1"), ("enter", "x2"), ("remove", "x4")]
    assert_allclose(fit.coefficients.estimate, [52.5773, 1.46831, 0.66225], rtol=5e-6)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("method", ["backward", "forward", "bidirectional"])
def test_each_step_by_score_is_the_best_single_move(method, score):
    frame, most = mixed(len(method) + len(score)), 4 if score == "r2" else len(TERMS)
    fit = formsel.select(f"{MODEL} | {method}(score='{score}', max_terms={most})", frame)
    scored, allowed = (
        brute_force.scorer(frame, TERMS, score),
        set(map(frozenset, brute_force.subsets(TERMS))),
    )
    model, expected = frozenset(TERMS if method == "backward" else ()), []
    while True:
        moves = [t for t in TERMS if model ^ {t} in allowed]
        moves = [
            t
            for t in moves
            if (method != "forward" if t in model else method != "backward" and len(model) < most)
        ]
        best = min(moves, key=lambda term: scored(model ^ {term}), default=None)
        if best is None or (len(model) <= most and scored(model ^ {best}) >= scored(model)):
            break
        expected.append(("remove" if best in model else "enter", best))
        model ^= {best}
    assert path_of(fit) == expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_order_units_and_reference_level_do_not_matter(method, seed):
    frame = mixed(seed)
    other = frame[frame.columns[::-1]].assign(
        a=frame.a * 1e9 + 5e11,
        b=frame.b * -1e-9,
        y=frame.y * 1e6 - 3,
        g=pd.Categorical(frame.g, list("rqp")),
    )
    one, two = (
        formsel.select(f"y ~ .^2 | {method}".replace(".^2", ". + a:b + a:g + g:h"), f)
        for f in (frame, other)
    )
    assert set(map(key, one.kept)) == set(map(key, two.kept))
    assert path_of(one) == path_of(two)
    assert one.metrics["r2"] == pytest.approx(two.metrics["r2"], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    "right", ["0 + g + h + a", "a:g + a:h + b", "g:h + a", "0 + g:h + h:a", "g + g:h + c"]
)
@pytest.mark.parametrize("seed", range(4))
def test_every_step_is_the_model_that_its_own_formula_gives(right, seed):
    frame = mixed(seed)
    fit = formsel.select(f"y ~ {right} | backward(stay=1e-300)", frame)
    terms = {key(term) for term in right.split(" + ")} - {"0"}
    for (_, term), deviance in zip(path_of(fit), fit.steps.deviance, strict=True):
        terms.remove(term)
        expected, _ = brute_force.least_squares(frame, terms, intercept="0" not in right)
        assert deviance == pytest.approx(expected, rel=1e-10)
    assert not terms


@pytest.mark.parametrize("method", METHODS)
def test_an_interaction_keeps_its_margins(method):
    frame = noise(300, 3).assign(y=lambda f: f.y + 0.5 * (f.x1 + f.x2) + 2 * f.x1 * f.x2)
    assert formsel.select(f"y ~ x1 * x2 | {method}", frame).kept == ["x1", "x2", "x1:x2"]


def test_an_interaction_cannot_enter_before_its_margins():
    frame = noise(300, 2, seed=3).assign(y=lambda f: f.y + 0.3 * f.x1 * f.x2)
    assert formsel.select("y ~ x1 * x2 | forward(enter=0.001)", frame).kept == []
    assert formsel.select("y ~ x1 * x2 | all_possible()", frame).kept == ["x1", "x2", "x1:x2"]


@pytest.mark.parametrize("method", ["backward", "forward", "bidirectional", "all_possible"])
def test_keep_and_max_terms(method):
    frame = noise(200, 6).assign(y=lambda f: f.y + 3 * f.x1 + 2 * f.x2 + f.x3)
    fit = formsel.select(f'y ~ . | {method}(keep=["x5", "x6"], max_terms=4)', frame)
    assert fit.kept == ["x1", "x2", "x5", "x6"]
    assert "x5 (forced), x6 (forced)" in str(fit)
    assert fit.dropped.set_index("term").reason["x3"] == "no room"


def test_keeping_an_interaction_keeps_its_margins():
    fit = formsel.select('y ~ x1 * x2 + x3 | backward(keep="x2:x1")', noise(100, 3))
    assert fit.kept == ["x1", "x2", "x1:x2"]


@pytest.mark.parametrize("seed", range(10))
def test_a_looser_entry_than_stay_does_not_cycle(seed):
    fit = formsel.select(f"{MODEL} | bidirectional(enter=0.9, stay=0.01)", mixed(seed))
    assert len(fit.steps) <= 3 * len(TERMS)
    again = formsel.select(f"{fit.formula} | backward(stay=0.01)", mixed(seed))
    assert again.kept == fit.kept


def test_the_default_method_is_named():
    fit = formsel.select("y ~ .", mixed(1, 400))
    assert path_of(fit) == path_of(formsel.select("y ~ . | auto()", mixed(1, 400))) != []
    assert "auto()  (the default method)" in str(fit)


def test_the_score_column_is_the_score_after_each_step():
    fit = formsel.select("y ~ . | forward(score='adj_r2')", mixed(1))
    assert fit.steps.score.iloc[-1] == pytest.approx(fit.metrics["adj_r2"])
    assert np.all(np.diff(fit.steps.score) > 0)
