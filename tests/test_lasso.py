"""`lasso()` against glmnet's answers (reference/lasso.R), its optimality conditions and refits."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import formsel
from formsel.data.splitter import Splitter
from formsel.pipeline import rows
from formsel.resampling import resampler_for
from formsel.sklearn import FormulaRegressor, TermSelector
from formsel.solvers import penalised_rows
from tests.chunked import assert_same_selection, awkward, saved
from tests.commands import command
from tests.samples import mixed, noise, path_of, public, with_outcome

GLMNET = json.loads((Path(__file__).parent / "reference" / "lasso.json").read_text())


def signal(count=120, columns=5, seed=0):
    frame = noise(count, columns, seed)
    return frame.assign(y=frame.y + 2 * frame.x1 - frame.x2)


@pytest.mark.parametrize("case", GLMNET, ids=lambda case: f"{case['data']} {case['family']}")
def test_the_path_is_glmnets(case):
    answer, frame = case["answer"], public(case["data"])[: case.get("rows")]
    names = case.keys() & {"weights", "frequencies", "family", "link", "power"}
    directive = f"lasso({case['penalty']}, {case['alpha']}, keep={case.get('keep', [])})"
    fit = formsel.select(
        f"{case['formula']} | {directive}", frame, screen=False, **{x: case[x] for x in names}
    )
    assert fit.kept == answer["kept"]
    assert list(fit.steps.action + " " + fit.steps.term) == answer["steps"]
    assert_allclose(fit.path.penalty, answer["penalties"], rtol=1e-7)
    assert_allclose(fit.path.deviance, answer["deviance"], rtol=1e-7)
    assert_allclose(fit.penalised.iloc[answer["shown"]], answer["estimates"], rtol=1e-6)
    expected = answer["log_likelihood"] or np.nan
    assert fit.metrics["penalised_log_likelihood"] == pytest.approx(expected, abs=1e-6, nan_ok=True)


def groups_of(frame):
    """Gives each term's columns, freed of its margins' and orthonormal under the weights."""
    g, h = (pd.get_dummies(frame[x], drop_first=True, dtype=float).to_numpy() for x in "gh")
    own = {x: frame[[x]].to_numpy() for x in "abcd"} | {"g": g, "h": h}
    own |= {"a:g": own["a"] * g, "a:b": own["a"] * own["b"], "g:h": g * h}
    root, found = np.sqrt(frame[["w"]].to_numpy() / frame.w.sum()), {}
    for name, columns in own.items():
        margins = [own[part] for part in name.split(":") if part != name]
        basis, _ = np.linalg.qr(root * np.column_stack([np.ones(len(frame)), *margins, columns]))
        found[name] = basis[:, -columns.shape[1] :] / root
    return found


def column_named(name, frame):
    parts = (part.rstrip("]").partition("[") for part in name.split(":"))
    return np.prod([frame[x] == level if level else frame[x] for x, _, level in parts], axis=0)


@pytest.mark.parametrize(
    ("family", "alpha", "seed"),
    [("gaussian", 1, 1), ("gaussian", 0.3, 4), ("poisson", 1, 5), ("gamma", 0.6, 7)],
)
def test_groups_meet_the_optimality_conditions(family, alpha, seed):
    frame = with_outcome(mixed(seed, 150), family).assign(w=np.arange(150) % 3 + 1.0)
    formula = f"y ~ a * g + a * b + c + d + g * h | lasso(0.02, {alpha})"
    fit = formsel.select(formula, frame, family=family, weights="w")
    groups, shares, y = groups_of(frame), frame.w.to_numpy() / frame.w.sum(), frame.y.to_numpy()
    design = np.column_stack([column_named(name, frame) for name in fit.penalised.columns[1:]])
    unit = np.sqrt(np.cov(y, aweights=shares, ddof=0)) if family == "gaussian" else 1
    ends, seen = np.cumsum([each.shape[1] for each in groups.values()]), set()
    for penalty, estimates in fit.penalised[::-4].iterrows():
        linear = estimates.iloc[0] + design @ estimates.iloc[1:].to_numpy()
        mean = linear if family == "gaussian" else np.exp(linear)
        scores = shares * (y - mean) / (mean if family == "gamma" else 1)
        beta = np.linalg.lstsq(np.column_stack([*groups.values(), shares**0]), linear, None)[0]
        active = set()
        for (name, basis), own in zip(groups.items(), np.split(beta, ends), strict=False):
            price, length = penalty * alpha * len(own) ** 0.5, np.linalg.norm(own)
            if length < 1e-10:
                assert np.linalg.norm(scores @ basis) <= price * (1 + 1e-8)
            else:
                pull = price / length + penalty * (1 - alpha) / unit
                assert_allclose(scores @ basis, pull * own, atol=1e-8)
                active |= {name, *name.split(":")}
            seen.add((len(own) > 1, length < 1e-10))
        assert scores.sum() == pytest.approx(0, abs=1e-9)
        assert penalty != 0.02 or {":".join(sorted(x.split(":"))) for x in fit.kept} == active
    assert len(seen) == 4


def test_an_interaction_brings_its_margins_whatever_the_coding():
    frame = mixed(2, 200).assign(y=lambda f: f.a * (f.g == "r") - f.a / 3 + noise(200, 0).y / 2)
    formula = "y ~ a * g + b + h | lasso(0.15)"
    fit = formsel.select(formula, frame)
    assert path_of(fit)[-1] == ("enter", "a:g") and fit.kept == ["a", "g", "a:g"]
    recoded = frame.assign(a=frame.a * 1.8 + 32, g=frame.g.replace({"p": "z"}))
    other = formsel.select("y ~ h + b + g * a | lasso(0.15)", recoded)
    pd.testing.assert_frame_equal(other.path, fit.path)
    assert path_of(other) == path_of(fit)


def held_out_deviance(frame, terms, train, test, family):
    x = sm.add_constant(frame[terms])
    mean = sm.GLM(frame.y[train], x[train], family).fit().predict(x[test])
    return family.deviance(frame.y[test], mean)


@pytest.mark.parametrize("scheme", ["random", "group", "time", "poisson"])
def test_the_penalty_is_the_best_for_refits_on_the_splitters_folds(scheme):
    frame, options, family = signal(columns=3), {"folds": 2}, sm.families.Gaussian()
    if scheme == "poisson":
        frame, family = with_outcome(frame, scheme), sm.families.Poisson()
        options["family"] = scheme
    elif scheme != "random":
        options[scheme] = "when"
    frame["when"] = np.arange(120) // 6
    fit = formsel.select("y ~ x1 + x2 + x3 | lasso()", frame, **options)
    folds = Splitter(2, 0).of_rows(frame.y, frame.when.to_numpy() if scheme == "group" else None)
    splits = [tuple(map(folds.rows, split)) for split in folds.splits]
    if scheme == "time":
        splits = [(frame.when < at, frame.when.between(at, at + 4)) for at in (10, 15)]
    tuning, cases = fit.tuning, sum(test.sum() for _, test in splits)
    for size in range(3):
        terms = ["x1", "x2", "x3"][:size]
        error = sum(held_out_deviance(frame, terms, *split, family) for split in splits) / cases
        assert tuning.error[tuning.terms == size].iloc[-1] == pytest.approx(error, rel=1e-4)
    (chosen,) = tuning[tuning.chosen].itertuples()
    assert chosen.error == tuning.error.min() and chosen.penalty == fit.metrics["penalty"]
    again = formsel.select(f"y ~ x1 + x2 + x3 | lasso({chosen.penalty})", frame, **options)
    assert again.kept == fit.kept and again.tuning.empty


def test_folds_keep_together_the_units_that_were_found():
    units = noise(40, 12, 1).assign(store=[f"s{k}" for k in range(40)])
    frame = units.loc[units.index.repeat(8)].reset_index(drop=True)
    frame["y"] += frame.x1 + noise(320, 0, 2).y / 3
    found, named, ignored = (
        formsel.select("y ~ . - store | lasso()", frame, **options)
        for options in ({}, {"group": "store"}, {"dependence": False})
    )
    assert found.kept == named.kept and len(found.kept) < len(ignored.kept) - 4


def test_terms_that_help_only_together_or_beside_a_huge_one_are_found():
    frame = noise(600, 30).assign(x2=lambda f: f.x1 + f.x2 / 10)
    masked = frame.assign(y=frame.y + 6 * (frame.x1 - frame.x2) + frame.x3)
    assert {"x1", "x2", "x3"} <= set(formsel.select("y ~ . | lasso()", masked).kept)
    huge = frame.assign(y=frame.y + 1e6 * frame.x5 + frame.x3)
    assert formsel.select("y ~ x3 + x4 + x5 | lasso()", huge).kept == ["x3", "x5"]


def test_more_columns_than_rows(monkeypatch):
    frame = signal(50, 120)
    fit = formsel.select("y ~ . | lasso()", frame, folds=3)
    assert {"x1", "x2"} <= set(fit.kept) and len(fit.kept) < 10
    with pytest.raises(formsel.FitError, match="Give a higher penalty="):
        formsel.select("y ~ . | lasso(0.01, 0.1)", frame)
    monkeypatch.setattr(penalised_rows, "_MOST_PRODUCTS", 0)
    by_rows = formsel.select("y ~ . | lasso()", frame, folds=3)
    pd.testing.assert_frame_equal(by_rows.tuning[:12], fit.tuning[:12])
    pd.testing.assert_frame_equal(by_rows.penalised, fit.penalised, atol=1e-8)


def test_one_scoring_step_stands_in_for_the_folds_of_a_large_table(monkeypatch):
    frame = with_outcome(signal(2_500, 6), "binomial")
    quick = formsel.select("y ~ . | lasso()", frame, folds=3)
    monkeypatch.setattr(penalised_rows, "_FEWEST_EVENTS", 10**6)
    exact = formsel.select("y ~ . | lasso()", frame, folds=3)
    assert quick.kept == exact.kept == ["x1", "x2"]
    assert quick.tuning.error[0] != pytest.approx(exact.tuning.error[0], rel=1e-3)


def test_a_copy_never_enters_and_no_penalty_fits_everything():
    frame = signal().assign(twice=lambda f: 2 * f.x1)
    fit, full = (formsel.select(f"y ~ . | {each}", frame) for each in ("lasso(0)", "all_in()"))
    assert fit.kept == full.kept and sorted(fit.steps.term) == fit.kept
    assert_allclose(fit.penalised.iloc[-1].drop("twice"), full.coefficients.estimate, rtol=1e-7)


def test_max_terms_stops_the_path_before_the_next_entry():
    free, fit = (
        formsel.select(f"y ~ . | lasso(0.001{x})", signal()) for x in ("", ", max_terms=3")
    )
    assert sorted(fit.kept) == sorted(free.steps.term[:3])
    lower = formsel.select(f"y ~ . | lasso({fit.metrics['penalty'] * 0.999})", signal())
    assert len(lower.kept) == 4


@pytest.mark.parametrize(
    ("family", "directive", "drawn"),
    [("gaussian", "lasso()", 300), ("binomial", "lasso()", 300), ("gamma", "lasso(0.03)", 10**5)],
)
def test_streamed_tables_agree(family, directive, drawn, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", drawn)
    frame, formula = awkward(700, family=family), f"y ~ b + c * g + far | {directive}"
    found = formsel.select(formula, saved(frame, tmp_path, pieces=2), family=family, folds=3)
    expected = formsel.select(formula, frame, family=family, folds=3)
    assert_same_selection(found, expected)
    pd.testing.assert_frame_equal(found.penalised, expected.penalised, rtol=1e-6)


def test_reruns_on_blocks_repeat_the_selection(monkeypatch):
    monkeypatch.setattr(rows, "DRAWN_ROWS", 1_000)
    frame, options = with_outcome(signal(4_000), "binomial"), {"folds": 3, "resamples": 10}
    # The penalised slope is so far below the refitted one that a plain scoring step would lose it.
    given = formsel.select("y ~ . | lasso(0.21)", frame, **options)
    assert given.kept == ["x1"] and given.stability.stability.tolist() == [1, 0, 0, 0, 0]
    tuned = formsel.select("y ~ . | lasso()", frame, **options)
    assert tuned.stability.stability[:2].tolist() == [1, 1] and tuned.validation["auc"] > 0.8
    assert 0 < tuned.chance["share_with_terms"] < 0.6 and tuned.chance["p_value"] < 0.05


def test_reruns_choose_their_own_penalty():
    fit = formsel.select("y ~ . | lasso()", signal(), folds=3)
    fold = resampler_for(fit._run).fit_fold(np.arange(120) < 70)
    alone = formsel.select("y ~ . | lasso()", signal()[:70], folds=3)
    assert fold.search.path.chosen.penalty == pytest.approx(alone.metrics["penalty"])
    assert fit.chance["share_with_terms"] > 0  # at the table's own penalty, no shuffle keeps any


def test_the_range_of_a_term_that_barely_entered_reaches_zero():
    frame = signal().assign(y=lambda f: f.y + 0.3 * f.x3)
    entry = formsel.select("y ~ . | lasso(0.01)", frame).steps.set_index("term").score["x3"]
    barely, easily = (
        formsel.select(f"y ~ . | lasso({each})", frame).coefficients.loc["x3"]
        for each in (entry, 0.001)
    )
    assert barely.p_value < 0.01 and barely.low < 0.03 < 0.08 < easily.low


def test_every_output(tmp_path):
    frame = signal().assign(y=lambda f: f.y + 0.35 * f.x3)
    options = {"folds": 2, "resamples": 2, "columns": {"x1": {"label": "Floor area"}}}
    fit = formsel.select("y ~ . | lasso(0.4, 0.9, keep='x4')", frame, focus="x5", **options)
    assert fit.kept == ["x1", "x2", "x4", "x5"] and len(fit.focus) > 1
    assert fit.dropped.set_index("term").reason["x3"] == "penalised"
    assert_allclose(fit.to_statsmodels().params, fit.coefficients.estimate)
    page = fit.report(tmp_path / "r.html").read_text(encoding="utf-8")
    method = page[page.index('id="method"') : page.index('id="appendix"')]
    assert all(x in method for x in ("elastic net (alpha 0.9)", "to 0.4.", "<svg", "Floor area"))
    with zipfile.ZipFile(fit.report(tmp_path / "r.docx")) as file:
        assert any(b"penalty was halved" in file.read(x) for x in file.namelist() if "chart" in x)
    book = pd.read_excel(fit.report(tmp_path / "r.xlsx"), "path", engine="openpyxl")
    assert_allclose(book.penalty, fit.path.penalty)
    loaded = formsel.load(fit.save(tmp_path / "m.json"))
    assert loaded.metrics["penalty"] == 0.4 and list(loaded.steps.term) == ["x1", "x2"]
    assert_allclose(loaded.explain(frame).sum(axis=1), fit.predict(frame))
    assert_allclose(formsel.refit(loaded, frame).predict(frame), fit.predict(frame))


def test_the_estimators_and_the_command(tmp_path):
    frame = signal()
    x, expected = frame.drop(columns="y"), formsel.select("y ~ . | lasso()", frame)
    model = FormulaRegressor("~ . | lasso()").fit(x, frame.y)
    assert_allclose(model.predict(x), expected.predict(frame))
    assert TermSelector("~ . | lasso(1.2)").fit(x, frame.y).transform(x).shape == (120, 1)
    frame.to_csv(tmp_path / "t.csv", index=False)
    printed = command("run", tmp_path / "t.csv", "y ~ . | lasso()").output
    assert f"chose a penalty of {expected.metrics['penalty']:.4g}" in printed


def test_other_methods_have_empty_tables():
    fit = formsel.select("y ~ . | forward()", signal())
    assert fit.path.empty and fit.penalised.empty and fit.tuning.empty


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("x1 | lasso(-1)", {}, "penalty= is a number from 0 up"),
        ("x1 | lasso('min')", {}, "Leave it out to cross-validate it"),
        ("x1 | lasso(alpha=0)", {}, "Ridge regression .0. drops no term"),
        ("x1 | lasso(alpha=2)", {}, "above 0 and at most 1"),
        ("x1 | lasso()", {"group": "same"}, "two or more"),
    ],
)
def test_mistakes_are_named(right, options, message):
    with pytest.raises(formsel.FormselError, match=message):
        formsel.select(f"y ~ {right}", signal().assign(same="a"), **options)
