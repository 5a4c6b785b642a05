"""Curves, shrunk levels and pairs in a formula, against penalised fits by brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, special

import formsel
from tests.known_shapes import shaped

pytestmark = pytest.mark.usefixtures("few_reruns")

KNOTS = [0, 20, 50, 70, 100]
LOSSES = {
    "gaussian": (lambda y, eta: (y - eta) ** 2, lambda eta: eta, np.ones_like),
    "binomial": (
        lambda y, eta: 2 * (np.logaddexp(0, eta) - y * eta),
        special.expit,
        lambda mean: mean * (1 - mean),
    ),
    "poisson": (lambda y, eta: 2 * (np.exp(eta) - y * eta), np.exp, lambda mean: mean),
}


def brute_force(family, y, blocks):
    """Each block is some columns and their penalty matrix. It gives the means and the df."""
    loss, inverse, weight = LOSSES[family]
    x = np.column_stack([np.ones(len(y)), *(columns for columns, _ in blocks)])
    penalty = linalg.block_diag(0, *(matrix for _, matrix in blocks))

    def information(beta):
        return x.T @ (x * weight(inverse(x @ beta))[:, None])

    beta = optimize.minimize(
        lambda beta: loss(y, x @ beta).sum() + beta @ penalty @ beta,
        np.zeros(len(penalty)),
        jac=lambda beta: 2 * (x.T @ (inverse(x @ beta) - y) + penalty @ beta),
        hess=lambda beta: 2 * (information(beta) + penalty),
        method="trust-exact",
        options={"gtol": 1e-7},
    ).x
    return inverse(x @ beta), np.trace(
        np.linalg.solve(information(beta) + penalty, information(beta))
    )


def dummies(column, penalty):
    columns = pd.get_dummies(column).to_numpy(float)
    return columns, penalty * np.eye(columns.shape[1])


@pytest.mark.parametrize("family", LOSSES)
def test_a_curve_and_levels_minimise_their_penalised_deviance(family):
    frame = shaped(["wave", "levels", "cities", "line"], 1, 700, family=family).frame
    curve = f"curve(u, knots=c{tuple(KNOTS)}, smooth=0.6, penalty=3)"
    formula = f"y ~ a + {curve} + shrunk(region, penalty=7) + shrunk(city, penalty=2) | all_in()"
    fit = formsel.select(formula, frame, family=family)
    ramps = [np.interp(frame.u, KNOTS[at : at + 2], [0, 1]) for at in range(4)]
    prior = linalg.toeplitz(0.6 ** np.arange(4))  # no segment is wider than the median one
    blocks = [(frame.a, 0), (np.transpose(ramps), 3 * np.linalg.inv(prior))]
    blocks += [dummies(frame.region, 7), dummies(frame.city, 2)]
    means, df = brute_force(family, frame.y.to_numpy(), blocks)
    assert_allclose(fit.predict(frame), means, rtol=2e-4, atol=1e-6)
    assert fit.metrics["parameters"] == pytest.approx(df, rel=1e-4)
    assert fit.kept == ["a", "u", "region", "city"]
    assert list(fit.shapes["shape"]) == ["line", "curve", "levels", "levels"]


def test_two_sparse_factors_are_fitted_together():
    frame = shaped(["cities"], 2, 900).frame
    frame["shop"] = (frame.u * 0.9).astype(int).astype(str).radd("s")
    formula = "y ~ shrunk(city, penalty=2) + shrunk(shop, penalty=9) | all_in()"
    means, _ = brute_force(
        "gaussian", frame.y.to_numpy(), [dummies(frame.city, 2), dummies(frame.shop, 9)]
    )
    assert_allclose(formsel.select(formula, frame).predict(frame), means, atol=1e-7)


def test_a_pair_is_the_product_of_centred_sides():
    frame = shaped(["product"], 3, 300).frame
    fit = formsel.select("y ~ f + pair(f, region, penalty=5) | all_in()", frame)
    levels, penalty = dummies(frame.region, 5)
    side = ((frame.f - frame.f.mean()) / frame.f.std(ddof=0)).to_numpy()[:, None]
    blocks = [(frame.f, 0), (side * (levels - levels.mean(axis=0)), penalty)]
    assert_allclose(
        fit.predict(frame), brute_force("gaussian", frame.y.to_numpy(), blocks)[0], atol=1e-7
    )
    assert fit.kept == ["f", "f:region"]


@pytest.mark.parametrize(
    ("ours", "plain"),
    [
        ("step(v, at=c(30, 60), slope=TRUE)", "v + I(v >= 30) + I(v >= 60)"),
        ("line(v, low=10, high=80)", "pmin(pmax(v, 10), 80)"),
        ("line(spend, low=5, log=TRUE)", "log(pmax(spend, 5))"),
        ("curve(v, knots=c(0, 40, 70, 100), flat=2)", "pmin(v, 40) + pmax(v, 70)"),
    ],
)
def test_an_unpenalised_shape_is_its_plain_formula(ours, plain):
    frame = shaped(["step", "log"], 4, 200).frame
    first, second = (formsel.select(f"y ~ {each} | all_in()", frame) for each in (ours, plain))
    assert_allclose(first.predict(frame), second.predict(frame), atol=1e-9)


def test_the_parts_of_a_date_are_those_of_pandas():
    when = pd.Timestamp("1968-03-01") + pd.to_timedelta(np.arange(3_000) * 7, "h")
    frame = pd.DataFrame({"when": when, "y": np.random.default_rng(0).standard_normal(3_000)})
    parts = {"month": when.month_name(), "weekday": when.day_name(), "hour": when.strftime("%H:00")}
    for name, labels in parts.items():
        fit = formsel.select(f"y ~ 0 + {name}(when) | all_in()", frame)
        means = frame.y.groupby(labels).mean().rename(f"{name}(when)[{{}}]".format)
        assert_allclose(fit.coefficients.estimate[means.index], means, atol=1e-10)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("step(v, at=c(5, 2))", "ascending"),
        ("line(v, low=0, log=TRUE)", "above 0"),
        ("line(v, low=5, high=2)", "smaller"),
        ("curve(v, knots=1)", "two or more knots"),
        ("curve(v, knots=c(1, 9), smooth=1)", "correlation"),
        ("shrunk(region, penalty=0)", "above 0"),
        ("shrunk(city):a", "stands alone"),
        ("pair(poly(a, 2), b)", "Each side"),
        ("month(v)", "dates"),
    ],
)
def test_a_misused_shape_is_named(term, message):
    with pytest.raises(formsel.FormulaError, match=message):
        formsel.select(f"y ~ {term} | all_in()", shaped(["line"], 0, 400).frame)


def test_a_classic_search_refuses_a_penalty():
    with pytest.raises(formsel.FitError, match="all_in"):
        formsel.select("y ~ a + shrunk(region) | forward()", shaped(["line"], 0, 100).frame)
