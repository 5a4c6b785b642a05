"""What every family and every method must do. Real statsmodels refits are the oracle."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

import formsel
from formsel.families import NAMES, family_named
from formsel.methods import METHODS
from tests.samples import mixed, response_of, with_outcome

pytestmark = pytest.mark.usefixtures("few_reruns")

GENERALISED = [name for name in NAMES if not family_named(name).is_joint]
MODELS = [(family, link) for family in GENERALISED for link in family_named(family).links]
every_family = pytest.mark.parametrize("family", NAMES)
every_method = pytest.mark.parametrize("method", [each.name for each in METHODS])
TERMS = "y ~ a + b + c + g"


def terms_of(family):
    return response_of(family) + TERMS[1:]


def table(family, strength=1.0):
    frame = mixed(3, 240)
    errors = 0.3 * np.random.default_rng(0).standard_normal(240) * (family == "gaussian")
    return with_outcome(
        frame.assign(y=frame.a + 2.5 * (frame.g == "q") + errors), family, 1, strength
    )


def refitted(fit, frame):
    """Fits the kept terms from nothing, on a design that pandas builds."""
    family = fit.model.family
    link = getattr(sm.families.links, family.link_function.statsmodels_name)()
    x = sm.add_constant(pd.get_dummies(frame[fit.kept], drop_first=True, dtype=float))
    return sm.GLM(frame.y, x, family.to_statsmodels(sm.families, link)).fit(tol=1e-13)


def refitted_deviance(fit, frame):
    name = fit.metrics["family"]
    if name in GENERALISED:
        return refitted(fit, frame).deviance
    x = pd.get_dummies(frame[fit.kept], drop_first=True, dtype=float)
    if name == "cox":
        return -2 * sm.PHReg(frame.days, x, frame.y, ties="efron").fit().llf
    if name == "ordinal":
        return -2 * OrderedModel(frame.y, x, distr="logit").fit(method="newton", disp=0).llf
    return -2 * sm.MNLogit(frame.y, sm.add_constant(x)).fit(disp=0).llf


@pytest.mark.filterwarnings("ignore:The InversePower link")
@pytest.mark.parametrize(("family", "link"), MODELS)
def test_a_family_fits_as_statsmodels_does(family, link):
    frame = table(family, 0.4)  # with more, statsmodels' inverse link reaches negative means
    fit = formsel.select(f"{TERMS} | all_in()", frame, family=family, link=link)
    theirs = refitted(fit, frame)
    scale = (fit.metrics["dispersion"] / theirs.scale) ** 0.5  # its quasi-Poisson is Poisson
    assert_allclose(fit.coefficients.estimate, theirs.params, rtol=1e-5, atol=1e-7)
    assert_allclose(fit.coefficients.std_error, theirs.bse * scale, rtol=1e-5)
    assert_allclose(fit.predict(frame), theirs.fittedvalues, rtol=1e-5)
    assert fit.metrics["deviance"] == pytest.approx(theirs.deviance, rel=1e-8)
    if fit.model.family.estimates_dispersion:
        assert fit.metrics["dispersion"] == pytest.approx(theirs.pearson_chi2 / theirs.df_resid)
    assert fit.to_statsmodels().predict() == pytest.approx(theirs.fittedvalues, rel=1e-5)


@pytest.mark.parametrize(("family", "link"), MODELS)
def test_a_loss_has_the_slope_and_the_information_that_it_states(family, link):
    frame = table(family)
    fit = formsel.select("y ~ a | all_in()", frame, family=family, link=link)
    own, eta, step = fit.model.family, fit.predict(frame, scale="linear").to_numpy(), 1e-6
    loss = own.loss(frame.y.to_numpy(float))
    slope = (loss(eta + step).loss - loss(eta - step).loss) / (2 * step)
    rise = (own.mean(eta + step) - own.mean(eta - step)) / (2 * step)
    assert_allclose(loss(eta).score, -slope, rtol=1e-5, atol=1e-6)
    assert_allclose(own.information(eta), rise**2 / own.variance(own.mean(eta)), rtol=1e-5)


@every_family
@every_method
@pytest.mark.sampled(2)
def test_every_method_finds_the_signal_in_every_family(family, method):
    frame = table(family)
    fit = formsel.select(f"{terms_of(family)} | {method}()", frame, family=family)
    assert {"a", "g"} <= set(fit.kept)
    is_shrunk = fit.metrics["parameters"] % 1 > 0
    theirs = refitted_deviance(fit, frame)
    assert fit.metrics["deviance"] == pytest.approx(theirs, rel=0.03 if is_shrunk else 1e-8)


@every_family
@pytest.mark.sampled(2)
def test_a_family_is_validated_reported_and_saved(family, tmp_path):
    frame = table(family)
    fit = formsel.select(terms_of(family), frame, family=family, resamples=3, folds=3)
    assert fit.validation["model_scale_r2"] > 0.03
    assert fit.model.family.title in fit.report(tmp_path / "r.html").read_text(encoding="utf-8")
    saved = formsel.load(fit.save(tmp_path / "m.json"))
    pd.testing.assert_frame_equal(*(each.predict(frame, "confidence") for each in (saved, fit)))
    assert formsel.refit(saved, frame).metrics["family"] == family
    assert (fit.effects.low <= fit.effects.high).all()


@every_method
def test_a_method_keeps_what_it_must_and_reads_its_own_text(method, tmp_path):
    frame = table("gaussian").assign(noise=np.random.default_rng(0).standard_normal(240))
    fit = formsel.select(f"y ~ a * g + b + noise | {method}(keep='noise')", frame, resamples=3)
    assert "noise" in fit.kept and ("a:g" not in fit.kept or {"a", "g"} <= set(fit.kept))
    again = formsel.select(str(fit).splitlines()[0], frame)
    assert again.kept == fit.kept
    page = fit.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert "The author required noise in every model." in page
    assert fit.stability.set_index("term").stability["noise"] == 1


@pytest.mark.parametrize("method", [each.name for each in METHODS if each.selects])
def test_a_selecting_method_obeys_max_terms(method):
    assert len(formsel.select(f"{TERMS} | {method}(max_terms=1)", table("gaussian")).kept) == 1
