"""For every family, link and rule, a search with its shortcuts gives what plain refitting gives."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from scipy import special, stats

import formsel
from formsel.families import NAMES, family_named
from formsel.methods.scored import SCORES
from formsel.search.fit import NeighbourBounds, Neighbours
from formsel.solvers.fitting import empty_fit
from tests.samples import mixed, noise, path_of, response_of, with_outcome

MODELS = [(family, link) for family in NAMES for link in family_named(family).links]
# Cross-validation prunes nothing: it refits every move in every fold.
RULES = ["", *(f"score='{name}', max_terms=5" for name in SCORES if name != "cv")]
METHODS = ["forward", "backward", "bidirectional", "all_possible"]


@dataclass(frozen=True)
class Refitted:
    """A fit with no bound, guess or warm start: every model is fitted afresh from the empty one."""

    empty: object
    fit: object

    def __getattr__(self, name):
        if name not in ("terms", "deviance", "rank", "likelihood"):
            raise AttributeError(name)
        return getattr(self.fit, name)

    def with_terms(self, terms):
        return Refitted(self.empty, self.empty.with_terms(terms))

    def toggle(self, term):
        return self.with_terms(self.terms ^ (np.arange(len(self.terms)) == term))

    def add1_drop1(self, terms, contest=None):
        fits = [self.toggle(term) for term in terms]
        return Neighbours(
            np.array([f.deviance for f in fits]), np.array([f.rank for f in fits], int)
        )

    def add1_drop1_bounds(self, terms):
        deviance, rank = self.add1_drop1(terms)
        return NeighbourBounds(deviance, deviance, rank)


def drawn(family, link, rng):
    """Between 30 and 3,000 rows, from barely any signal to a nearly perfect fit, in any unit."""
    rows, strength = int(30 * 100 ** rng.random()), rng.choice([0.2, 0.6, 1.2])
    frame = mixed(int(rng.integers(2**31)), rows).drop(columns=["d", "h"])
    eta = strength * (frame.y - frame.y.mean()) / frame.y.std()
    mean, unit = np.exp(eta), 10.0 ** rng.integers(-14, 15)
    shape = rng.choice([1, 3, 300])
    if family_named(family).is_joint:
        frame = with_outcome(frame.head(500), family, rows, strength)
        return frame.assign(w=rng.uniform(0.5, 2, len(frame)))
    draws = {
        "gaussian": lambda: unit * frame.y,
        "binomial": lambda: 1 * (rng.random(rows) < special.expit(1.5 * eta - 0.5)),
        "poisson": lambda: rng.poisson(mean * rng.choice([1, 200])),
        "quasibinomial": lambda: rng.beta(2 * mean, 2),
        "quasipoisson": lambda: unit * rng.poisson(rng.gamma(2, mean)),
        "negative_binomial": lambda: rng.poisson(rng.gamma(2, mean)),
        "gamma": lambda: unit * rng.gamma(shape, mean if link == "log" else mean**0.3),
    }
    is_scale_free = family_named(family).estimates_dispersion
    scale = 10.0 ** rng.integers(-12, 7) if is_scale_free else 1
    return frame.assign(
        y=draws.get(family, draws["quasipoisson"])(), w=scale * rng.uniform(0.5, 2, rows)
    )


def assert_as_refitted(fit):
    run = fit._run
    empty = empty_fit(run.training, run.study.outcome.family)
    plain, method = Refitted(empty, empty), run.study.method
    if method.name == "all_possible":
        subsets = map(np.array, product([False, True], repeat=len(plain.terms)))
        best = min(run.search.score.of_fit(plain.with_terms(terms)) for terms in subsets)
        assert run.search.score.of_fit(run.search.end) == pytest.approx(best, rel=1e-7)
        return
    expected = method.run(plain, run.study.space)
    assert [move.term for move in run.search.moves] == [move.term for move in expected.moves]
    assert run.search.end.deviance == pytest.approx(expected.end.deviance, rel=1e-6, abs=0)


@pytest.mark.parametrize(("family", "link"), MODELS)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.sampled(5)
def test_shortcuts_change_no_step(family, link, rule):
    rng = np.random.default_rng([MODELS.index((family, link)), RULES.index(rule)])
    for method in METHODS:
        frame = drawn(family, link, rng)
        options = {"family": family, "link": link, "weights": rng.choice([None, "w"])}
        formula = f"{response_of(family)} ~ . - w | {method}({rule})"
        assert_as_refitted(formsel.select(formula, frame, **options))


@pytest.mark.parametrize("link", ["log", "inverse"])
@pytest.mark.sampled(2)
def test_no_row_count_hides_the_strongest_gamma_predictor(link):
    for rows in range(480, 540):
        frame = noise(rows, 3, seed=rows)
        costs = np.random.default_rng(rows).gamma(3, np.exp(0.5 * frame.x1 + 0.3 * frame.x2))
        fit = formsel.select(
            "y ~ . | forward(score='bic')", frame.assign(y=costs), family="gamma", link=link
        )
        assert {"x1", "x2"} <= set(fit.kept), rows


@pytest.mark.parametrize(("family", "link"), MODELS)
def test_the_likelihood_rises_with_the_deviance_down_to_its_floor(family, link):
    frame = drawn(family, link, np.random.default_rng(0))
    likelihood = formsel.select(
        f"{response_of(family)} ~ a | all_in()", frame, family=family, link=link
    )._run.fitted.likelihood
    values = likelihood.minus_two_log(np.geomspace(1e-300, 1e6, 2_000))
    assert np.isfinite(values).all()
    assert (np.diff(values) >= 0).all()


@pytest.mark.parametrize("shape", [0.5, 50, 400, 410, 1e5])
def test_the_gamma_likelihood_is_that_of_its_density(shape):
    frame = noise(200, 1).assign(y=np.random.default_rng(0).gamma(shape, size=200))
    fit = formsel.select("y ~ x1 | all_in()", frame, family="gamma")
    dispersion = fit.metrics["deviance"] / 200
    density = stats.gamma(1 / dispersion, scale=fit.predict(frame) * dispersion)
    assert fit.metrics["log_likelihood"] == pytest.approx(density.logpdf(frame.y).sum(), rel=1e-8)


@pytest.mark.parametrize("family", ["gamma", "quasipoisson"])
@pytest.mark.parametrize(("unit", "weight"), [(1e-14, 1), (1, 1e-14), (1e12, 1e6)])
def test_the_units_of_the_response_and_the_weights_change_nothing(family, unit, weight):
    frame = with_outcome(mixed(3, 400), "gamma").assign(w=1.0)
    usual, scaled = (
        formsel.select("y ~ . | bidirectional()", each, family=family, weights="w")
        for each in (frame, frame.assign(y=unit * frame.y, w=weight))
    )
    assert path_of(scaled) == path_of(usual)
    assert scaled.steps.statistic.to_numpy() == pytest.approx(usual.steps.statistic, rel=1e-6)
