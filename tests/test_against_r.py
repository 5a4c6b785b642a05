"""Answers from R, stored by reference/answers.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import formsel
from formsel.data.column import Column, Kind
from formsel.data.table import Names, Table
from formsel.design.evaluation import Evaluator
from formsel.design.expansion import expand
from formsel.design.terms import bind
from formsel.formula.parser import parse_expression
from formsel.formula.plan import parse
from formsel.search.tails import log_chi_squared_tail, log_f_tail
from tests.samples import key, path_of, public

ANSWERS = json.loads((Path(__file__).parent / "reference" / "answers.json").read_text())


@pytest.mark.parametrize("case", ANSWERS["functions"], ids=lambda case: case["text"])
def test_a_function_with_rs_name_gives_rs_value(case):
    columns = {name: Column(Kind.NUMERIC, np.array(case[name], dtype=float)) for name in "xk"}
    table = Table(columns, np.arange(len(case["x"])))
    node = bind(parse_expression(case["text"]), Names(columns))
    assert Evaluator().column(node, table).numbers().tolist() == case["value"]


def cases(section):
    def name(case):
        return " ".join(str(value) for part, value in case.items() if part != "answer")

    return pytest.mark.parametrize("case", ANSWERS[section], ids=name)


def run(case):
    options = {name: case[name] for name in ("weights", "family", "link") if name in case}
    formula = f"{case['formula']} | {case.get('directive', 'all_in()')}"
    return formsel.select(formula, public(case["data"]), missing="drop", **options)


def assert_metrics(fit, answer):
    for name in answer.keys() & {
        "rows",
        "deviance",
        "aic",
        "bic",
        "r2",
        "adj_r2",
        "theta",
        "null_deviance",
    }:
        if answer[name] is not None:
            assert fit.metrics[name] == pytest.approx(answer[name], rel=1e-7), name


@cases("expansions")
def test_terms_expand_as_in_r(case):
    expansion = expand(parse(f"y ~ {case['right']}").predictors, list("abcd"))
    assert [term.label for term in expansion.terms] == case["terms"]
    assert expansion.intercept == case["intercept"]


@cases("models")
def test_whole_models(case):
    fit, answer = run(case), case["answer"]
    assert_metrics(fit, answer)
    for name, tolerance in (("estimate", 1e-6), ("std_error", 1e-5), ("p_value", 1e-3)):
        assert_allclose(fit.coefficients[name], answer[name], rtol=tolerance, atol=1e-12)
    first = public(case["data"]).head(5)
    assert_allclose(fit.predict(first, scale="linear"), answer["linear"], rtol=1e-6)
    for interval in answer.keys() & {"confidence", "prediction"}:
        assert_allclose(fit.predict(first, interval, scale="linear"), answer[interval], rtol=1e-8)


@cases("selections")
def test_selections(case):
    fit, answer = run(case), case["answer"]
    assert path_of(fit) == [(step["action"], key(step["term"])) for step in answer["steps"]]
    assert sorted(map(key, fit.kept)) == sorted(map(key, answer["kept"]))
    assert_metrics(fit, answer)
    for name in ("statistic", "p_value") if "score" not in case["directive"] else ():
        assert_allclose(fit.steps[name], [step[name] for step in answer["steps"]], rtol=1e-5)


def test_far_tails():
    statistic, df, residual_df, expected = np.array(ANSWERS["f_tails"]).T
    assert_allclose(log_f_tail(statistic, df, residual_df), expected, rtol=1e-9)
    statistic, df, expected = np.array(ANSWERS["chi_squared_tails"], dtype=float).T
    assert_allclose(log_chi_squared_tail(statistic, df), expected, rtol=1e-9)


def test_negative_binomial_steps_are_those_of_mass():
    formula = "Days ~ (Eth + Sex + Age)^2 + Lrn | backward(score='aic')"
    fit = formsel.select(formula, public("MASS/quine"), family="negative_binomial")
    assert [f"- {term}" for term in fit.steps.term] == ANSWERS["negative_binomial_path"]


def test_score_and_wald_statistics():
    births, (score, wald) = public("MASS/birthwt"), ANSWERS["one_step_tests"]
    directive = "forward(enter=1, keep=['lwt', 'factor(race)'], test='score')"
    entered = formsel.select(f"low ~ lwt + factor(race) + smoke | {directive}", births)
    assert entered.steps.statistic[0] == pytest.approx(score, rel=1e-5)
    directive = "backward(stay=1e-9, keep='lwt')"
    removed = formsel.select(f"low ~ lwt + factor(race) | {directive}", births, test="wald")
    assert removed.steps.statistic[0] == pytest.approx(wald, rel=1e-5)
    directive = "forward(enter=1, keep='lwt', test='wald')"
    entered = formsel.select(f"low ~ lwt + factor(race) | {directive}", births)
    assert entered.steps.statistic[0] == pytest.approx(wald, rel=1e-5)
