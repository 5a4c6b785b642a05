"""Cox, ordinal and multinomial models against R's answers, stored by reference/joint.R."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import formsel
from formsel.inference.proportionality import departures
from tests.samples import key, path_of, public

ANSWERS = json.loads((Path(__file__).parent / "reference" / "joint.json").read_text())
DIRECTIVES = {"both": "bidirectional", "forward": "forward", "backward": "backward"}


def cases(section):
    ids = [f"{case['family']} {case['data']}" for case in ANSWERS[section]]
    return pytest.mark.parametrize("case", ANSWERS[section], ids=ids)


def rows_of(case):
    frame = public(case["data"])
    used = [name for name in frame if name in re.findall(r"[\w.]+", case["formula"])]
    return frame.dropna(subset=used)


@cases("searches")
def test_the_search_and_its_model_are_rs(case):
    answer, frame = case["answer"], rows_of(case)
    weights = frame.eval(case["weights"].replace("%%", "%")) if "weights" in case else None
    formula = f"{case['formula']} | {DIRECTIVES[case['direction']]}(score='aic')"
    fit = formsel.select(formula, frame, weights=weights, screen=False, dependence=False)

    assert fit.metrics["family"] == case["family"]
    actions = {"+": "enter", "-": "remove"}
    assert path_of(fit) == [(actions[step[0]], key(step[1:])) for step in answer["steps"]]
    assert fit.metrics["log_likelihood"] == pytest.approx(answer["log_likelihood"], abs=1e-6)
    assert fit.metrics["aic"] == pytest.approx(answer["aic"], abs=1e-5)
    if case["direction"] == "backward":  # otherwise R lists the terms in their order of entry
        assert_allclose(fit.coefficients.estimate, answer["estimates"], 1e-4, 1e-5)
    # polr's are from a numerical Hessian.
    assert_allclose(np.sort(fit.coefficients.std_error), np.sort(answer["std_errors"], None), 2e-3)
    options = {"time": case["time"]} if "time" in case else {}
    assert_allclose(fit.predict(frame.head(), **options), answer["predictions"], atol=2e-6)
    if "bic" in answer:
        assert fit.metrics["bic"] == pytest.approx(answer["bic"], abs=1e-5)
    if "proportional" in answer and weights is None:
        statistics = [each.statistic for each in departures(fit._run)]
        assert_allclose(sorted(statistics), sorted(answer["proportional"]), 1e-5)


@cases("lassos")
def test_the_lasso_is_glmnets(case):
    formula = f"{case['formula']} | lasso({case['penalty']}, {case['alpha']})"
    fit, answer = formsel.select(formula, rows_of(case), screen=False), case["answer"]
    assert fit.kept == answer["kept"]
    expected = pytest.approx(answer["log_likelihood"], abs=1e-6)
    assert fit.metrics["penalised_log_likelihood"] == expected
