"""The Tweedie family, against R's statmod and against draws from the distribution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import formsel
from tests.samples import noise, public
from tests.test_against_r import cases

pytestmark = pytest.mark.usefixtures("few_reruns")


def claims(power, dispersion=2.0, rows=4_000):
    """Draws a Poisson number of Gamma amounts, with a precision weight for each row."""
    frame, rng = noise(rows, 3, seed=4), np.random.default_rng(4)
    mean, weights = np.exp(0.5 + 0.5 * frame.x1), rng.choice([1, 3], rows)
    own = dispersion / weights
    counts = rng.poisson(mean ** (2 - power) / (own * (2 - power)))
    y = rng.gamma(counts * (2 - power) / (power - 1), own * (power - 1) * mean ** (power - 1))
    return frame.assign(y=1_000 * y, w=weights)


@cases("tweedie")
def test_a_fit_equals_statmods(case):
    options = {"family": "tweedie", "power": case["power"], "weights": case.get("weights")}
    fit = formsel.select(f"{case['formula']} | all_in()", public(case["data"]), **options)
    for name in ("deviance", "null_deviance"):
        assert fit.metrics[name] == pytest.approx(case["answer"][name], rel=1e-8)
    assert_allclose(fit.coefficients.estimate, case["answer"]["estimates"], rtol=1e-5)
    assert_allclose(fit.coefficients.std_error, case["answer"]["errors"], rtol=1e-5)


@pytest.mark.parametrize(("power", "dispersion"), [(1.2, 2), (1.5, 2), (1.8, 2), (1.5, 60)])
@pytest.mark.parametrize("method", ["forward()", "auto()"])
def test_the_power_of_the_draws_is_recovered(power, dispersion, method):
    fit = formsel.select(
        f"y ~ . | {method}", claims(power, dispersion), family="tweedie", weights="w"
    )
    assert fit.metrics["power"] == pytest.approx(power, abs=0.03)
    assert "x1" in fit.kept


def test_prediction_intervals_hold_their_share():
    frame = claims(1.5).query("w == 1")
    fit = formsel.select("y ~ x1", frame, family="tweedie")
    ends = fit.predict(frame, "prediction", level=0.8)
    assert (frame.y > ends.high).mean() == pytest.approx(0.1, abs=0.02)
    assert (frame.y < ends.low).mean() <= 0.11


def test_a_given_power_is_saved_and_reused(tmp_path):
    frame = claims(1.5, rows=300)
    fit = formsel.select("y ~ x1", frame, family="tweedie", power=1.3, resamples=2)
    assert formsel.refit(fit.save(tmp_path / "m.json"), frame).metrics["power"] == 1.3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"family": "tweedie", "power": 2}, "between 1 and 2"), ({"power": 1.5}, "does not apply")],
)
def test_a_wrong_power_is_refused(options, message):
    with pytest.raises(formsel.OptionError, match=message):
        formsel.select("y ~ x1", claims(1.5, rows=50), **options)
