"""`all_possible` against brute force."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import formsel
from formsel import progress
from formsel.methods.all_possible import bounds, branching, compiled, enumeration, relaxation
from formsel.support import cores
from tests import brute_force
from tests.benchmarks.workloads import Workload, generate
from tests.samples import key, mixed, noise, public, quadratic_diabetes

SCORES = ["aic", "aicc", "bic", "ebic", "cp", "adj_r2", "r2"]


def problem(seed):
    """Factors, interactions, forced terms, weights, and exact and near collinearity, by lot."""
    rng = np.random.default_rng(seed)
    frame = mixed(seed, rows=int(rng.integers(30, 120)))
    frame["e"] = (
        frame.a - frame.b + rng.choice([0, 1e-6, 1e-3, 1]) * rng.standard_normal(len(frame))
    )
    frame["k"] = np.where(frame.g == "p", "p", rng.choice(list("st"), len(frame)))
    frame["w"] = rng.uniform(0.2, 3, len(frame))
    pool = ["a", "b", "c", "d", "e", "g", "h", "k", "a:b", "a:g", "g:h", "c:h"]
    terms = [pool[index] for index in sorted(rng.choice(len(pool), 7, replace=False))]
    score = SCORES[seed % len(SCORES)]
    keep = [terms[0]] if rng.random() < 0.3 else []
    most = int(rng.integers(1, 6)) if score == "r2" or rng.random() < 0.3 else None
    return frame, terms, score, keep, most, "w" if rng.random() < 0.3 else None


def ranked(seed):
    """Every allowed subset with its score, best first, less those with a term that adds nothing."""
    frame, terms, score, keep, most, weights = problem(seed)
    allowed = [frozenset(chosen) for chosen in brute_force.subsets(terms, keep, most)]
    rank = {model: brute_force.least_squares(frame, model)[1] for model in allowed}
    scored = brute_force.scorer(frame, terms, score, weights)
    distinct = [m for m in allowed if all(rank.get(m - {term}) != rank[m] for term in m)]
    return {model: scored(model) for model in sorted(distinct, key=scored)}


def run(seed, more=""):
    frame, terms, score, keep, most, weights = problem(seed)
    directive = f"all_possible(score='{score}', keep={keep}, max_terms={most}{more})"
    return formsel.select(f"y ~ {' + '.join(terms)} | {directive}", frame, weights=weights)


def scores_of(table, scores):
    return [scores[frozenset(map(key, terms))] for terms in table.terms]


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.sampled(2)
def test_the_optimum_is_that_of_brute_force(seed, monkeypatch):
    scores = ranked(seed)
    best = list(scores.values())
    for most_interpreted in (99, 0):
        monkeypatch.setattr(branching, "MOST_INTERPRETED", most_interpreted)
        fit = run(seed)
        assert scores[frozenset(map(key, fit.kept))] == pytest.approx(best[0], rel=1e-7)
        assert (fit.metrics["proven"], fit.metrics["gap"]) == (True, 0)
        assert scores_of(run(seed, ", top=5").top, scores) == pytest.approx(best[:5], rel=1e-7)
        if seed % 5 == 0:
            sizes = sorted({len(model) for model in scores})
            expected = [min(v for m, v in scores.items() if len(m) == size) for size in sizes]
            assert scores_of(fit.by_size, scores) == pytest.approx(expected, rel=1e-7)


@pytest.fixture
def enumerated(monkeypatch):
    """Leaves even the smallest search to enumeration."""
    for name in ("MOST_INTERPRETED", "_TRIAL", "_SHORTEST_TRIAL"):
        monkeypatch.setattr(branching, name, 0)


@pytest.mark.parametrize("seed", range(60, 81))
@pytest.mark.sampled(3)
def test_enumeration_finds_the_best_models_of_brute_force(seed, enumerated, monkeypatch):
    if seed % 2:  # so that it stops and resumes all the time, and keeps no complements
        monkeypatch.setattr(compiled, "_LAST_QUANTUM", 300)
        monkeypatch.setattr(enumeration, "_MOST_SWEPT", 0)
    scores, fit = ranked(seed), run(seed, ", top=30")
    assert scores_of(fit.top, scores) == pytest.approx(list(scores.values())[:30], rel=1e-7)
    assert fit.metrics["proven"]


def test_fits_too_good_for_cross_products_are_left_to_the_bounds(enumerated):
    frame = generate(Workload(2_000, 20, 5, 0.5, 1e8), 0)
    assert formsel.select("y ~ . | all_possible(budget=1)", frame).metrics["proven"]


def test_a_few_of_many_aliased_factors_are_proven():
    """Several of Ames's factors share a level, such as having no basement."""
    formula = "price ~ . | all_possible(score='bic', max_terms=5, budget=2)"
    assert formsel.select(formula, public("openintro/ames")).metrics["proven"]


def every_rss(frame, sizes):
    x, y = (
        part - part.mean(axis=0)
        for part in (frame.drop(columns="y").to_numpy(), frame.y.to_numpy())
    )
    for size in sizes:
        subsets = np.array(list(combinations(range(x.shape[1]), size)))
        basis = np.linalg.qr(x.T[subsets].transpose(0, 2, 1))[0]
        yield np.sort(y @ y - np.square(y @ basis).sum(axis=1))


@pytest.mark.parametrize("seed", range(12))
def test_fourteen_correlated_columns(seed, monkeypatch):
    if seed % 2:  # so that nodes are handed between rounds all the time
        monkeypatch.setattr(compiled, "_FIRST_QUANTUM", 1e3)
        monkeypatch.setattr(compiled, "_LAST_QUANTUM", 1e3)
    monkeypatch.setattr(branching, "_TRIAL", np.inf)  # which rules out enumeration
    if seed % 4 > 1:  # the tight bounds alone
        monkeypatch.setattr(compiled, "_HEAD_START", -np.inf)
    frame = generate(Workload(40, 14, 5, [0.3, 0.9, 0.99][seed % 3], 0.5 + seed % 4), seed)
    fit = formsel.select("y ~ . | all_possible(top=20)", frame)
    sums = [np.array([frame.y.var() * 39]), *every_rss(frame, range(1, 15))]
    assert_allclose(fit.by_size.deviance, [each[0] for each in sums])
    aic = np.sort(np.concatenate([40 * np.log(each) + 2 * size for size, each in enumerate(sums)]))
    assert_allclose(fit.top.behind, aic[:20] - aic[0], atol=1e-8)


@pytest.mark.parametrize("correlation", [0, 0.9, 0.9999])
@pytest.mark.parametrize("price", [1e-9, 1e-2, 1.0, 1e9])
def test_the_relaxation_never_overstates_what_dropping_columns_costs(correlation, price):
    x = generate(Workload(14, 9, 4, correlation, 1), 0).to_numpy()
    v = np.linalg.inv(x[:, :-1].T @ x[:, :-1])
    b = v @ x[:, :-1].T @ x[:, -1]
    subsets = [list(each) for size in range(1, 10) for each in combinations(range(9), size)]
    rises = np.array([b[at] @ np.linalg.solve(v[np.ix_(at, at)], b[at]) for at in subsets])
    state, costs, space = np.array([b, b, 0 * b, b, b]), np.empty(9), np.empty(300)
    bounds.fit_diagonal(v, state, 9)
    for sweep in range(20):
        relaxation.relax(v, state, 9, price, space, sweep == 0)
        rebate = bounds.column_costs(state, 9, costs)
        assert np.all([costs[at].sum() - rebate for at in subsets] <= rises * (1 + 1e-9))
    assert np.linalg.eigvalsh(np.diag(state[bounds.D]) - v)[0] > 0


def test_the_tight_bounds_prove_what_the_cheap_ones_cannot(monkeypatch):
    frame, formula = quadratic_diabetes(), "y ~ . | all_possible(score='bic', budget=1)"
    monkeypatch.setattr(compiled, "_HEAD_START", -np.inf)
    assert formsel.select(formula, frame).metrics["proven"]


@pytest.mark.parametrize("seed", range(10))
def test_more_columns_than_rows(seed):
    frame = generate(Workload(15, 30, 3, 0.6, 3), seed)
    frame["x7"] = frame.x2 - frame.x3 + [1e-5, 1][seed % 2] * frame.x7
    fit = formsel.select("y ~ . | all_possible(score='r2', max_terms=3, top=4)", frame)
    assert_allclose(fit.top.deviance, next(every_rss(frame, [3]))[:4], rtol=1e-7)
    assert fit.metrics["proven"]
    with pytest.raises(formsel.FitError, match="Add max_terms="):
        formsel.select("y ~ . | all_possible()", frame)


@pytest.mark.parametrize("seed", range(10))
def test_wide_with_factors_and_interactions(seed):
    frame, terms = (
        mixed(seed, rows=16),
        [*"abcdgh", "a:b", "a:g", "b:g", "c:g", "d:g", "g:h", "c:h"],
    )
    fit = formsel.select(f"y ~ {' + '.join(terms)} | all_possible(max_terms=4)", frame)
    scored = brute_force.scorer(frame, terms, "aic")
    assert scored(list(map(key, fit.kept))) == pytest.approx(
        min(map(scored, brute_force.subsets(terms, (), 4)))
    )


@pytest.mark.slow
def test_a_spent_budget_gives_the_same_honest_answer_on_any_cores(monkeypatch, tmp_path):
    frame = generate(Workload(150, 80, 40, 0.8, 1), 0)
    fits = []
    for count in (1, 3):
        monkeypatch.setattr(cores, "core_count", lambda count=count: count)
        fits.append(formsel.select("y ~ . | all_possible(budget=0.05)", frame))
    assert (fits[0].kept, fits[0].metrics) == (fits[1].kept, fits[1].metrics)
    assert fits[0].metrics["proven"] is False
    longer = formsel.select("y ~ . | all_possible(budget=0.5)", frame).metrics
    assert 0 <= fits[0].metrics["aic"] - longer["aic"] < fits[0].metrics["gap"] < np.inf
    assert longer["gap"] < fits[0].metrics["gap"]
    assert "not proven" in " ".join(str(fits[0]).split())
    assert "not proven" in fits[0].report(tmp_path / "r.html").read_text(encoding="utf-8")


def test_progress_is_reported_and_an_interrupt_ends_the_search():
    shares = []

    def listener(name, share):
        shares.append(share)
        if len(shares) == 20:
            raise KeyboardInterrupt

    with progress.listening(listener), pytest.raises(KeyboardInterrupt):
        formsel.select("y ~ . | all_possible()", generate(Workload(150, 80, 40, 0.8, 1), 0))
    assert shares == sorted(shares)
    assert (len(shares), shares[-1]) == (21, 1)


def test_it_finds_a_pair_that_no_single_step_reveals():
    frame = noise(100, 8).assign(
        x2=lambda f: f.x1 + 0.01 * f.x2, y=lambda f: f.y + 60 * (f.x1 - f.x2)
    )
    assert {"x1", "x2"}.isdisjoint(formsel.select("y ~ . | forward(score='bic')", frame).kept)
    assert {"x1", "x2"} <= set(formsel.select("y ~ . | all_possible(score='bic')", frame).kept)


@pytest.mark.parametrize(("score", "size"), [("bic", 6), ("cp", 10), ("adj_r2", 11)])
def test_hitters_sizes(score, size):
    """James, Witten, Hastie and Tibshirani, An Introduction to Statistical Learning, chapter 6."""
    fit = formsel.select(f"Salary ~ . | all_possible(score='{score}')", public("ISLR/Hitters"))
    assert len(fit.kept) == size
