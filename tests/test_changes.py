"""The change in the outcome's level, its split into mix and rate, and its report."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats

import formsel
from formsel.pipeline import integrity, rows
from tests.chunked import saved
from tests.commands import command
from tests.samples import noise

pytestmark = pytest.mark.usefixtures("fewest_reruns")

QUICK = {"resamples": 1, "folds": 2}
STORED = Path(__file__).parent / "stored"
FORMULAS = {
    "linear": "y ~ . | backward()",
    "logistic": "y ~ . | forward()",
    "logged": "log(y) ~ . | all_in()",
}
SHIFTS = {
    "number": {"centre": 4},
    "factor": {"shares": (0.2, 0.2, 0.6)},
    "all": {"bump": 0.6},
    "level": {"premium": 2.5},
}


def table(kind, seed, centre=3, spread=1, shares=(0.5, 0.3, 0.2), bump=0, premium=1, size=2_500):
    rng = np.random.default_rng(seed)
    shared, own, other, error = rng.standard_normal((4, size))
    a, b = centre + spread * 0.7 * (shared + own), 0.7 * (shared + other)
    g = rng.choice(list("pqr"), size, p=shares)
    eta = 0.7 * (a - 3) + 0.5 * b + premium * (g == "r") + bump
    y = {
        "linear": 10 + eta + error / 2,
        "logistic": 1 * (rng.random(size) < special.expit(eta - 1.5)),
        "logged": np.exp(0.6 * eta + 0.3 * error),
    }[kind]
    return pd.DataFrame({"a": a, "b": b, "g": g, "y": y})


@cache
def before(kind, formula):
    return formsel.select(formula, table(kind, 0), **QUICK).without_rows()


def mix_by_brute_force(models, old, new):
    return np.mean([each.predict(new).mean() - each.predict(old).mean() for each in models])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize("is_auto", [False, True])
@pytest.mark.parametrize("kind", FORMULAS)
@pytest.mark.sampled(3)
def test_a_planted_shift_is_recovered_from_two_files(kind, is_auto, shift, tmp_path):
    formula = "y ~ ." if is_auto else FORMULAS[kind]
    old, new = table(kind, 0), table(kind, 1, **SHIFTS[shift])
    models = before(kind, formula), formsel.select(formula, new, **QUICK)
    changes = formsel.diff(*(x.save(tmp_path / f"{at}.json") for at, x in enumerate(models)))
    level, parts = changes.level, changes.by_variable
    assert (level["old"], level["new"]) == pytest.approx((old.y.mean(), new.y.mean()))
    change = level["new"] - level["old"]
    assert level["mix"] + level["rate"] == change
    assert level["mix"] == pytest.approx(mix_by_brute_force(models, old, new), abs=0.05 * change)
    assert parts[["mix", "rate"]].sum().tolist() == pytest.approx([level["mix"], level["rate"]])
    part, name = {
        "number": ("mix", "a"),
        "factor": ("mix", "g"),
        "all": ("rate", None),
        "level": ("rate", "g"),
    }[shift]
    assert level[part] == pytest.approx(change, rel=0.35)
    assert name is None or parts[part].idxmax() == name


def test_a_wider_spread_is_mix_under_a_log():
    old, new = table("logged", 0), table("logged", 1, spread=1.7)
    models = before("logged", FORMULAS["logged"]), formsel.select(FORMULAS["logged"], new, **QUICK)
    expected = mix_by_brute_force(models, old, new)
    assert formsel.diff(*models).level["mix"] == pytest.approx(expected, rel=0.1)


def test_a_linear_split_is_oaxaca_and_blinders_from_any_version(tmp_path):
    tables = table("linear", 0), table("linear", 1, centre=4, shares=(0.2, 0.2, 0.6), premium=2)
    fits = [smf.ols("y ~ a + b + g", each).fit() for each in tables]
    moved = fits[1].model.exog.mean(axis=0) - fits[0].model.exog.mean(axis=0)
    parts = (fits[0].params + fits[1].params) / 2 * moved
    expected = {"a": parts["a"], "b": parts["b"], "g": parts.filter(like="g[").sum()}
    models = [formsel.select("y ~ . | all_in()", each, **QUICK).without_rows() for each in tables]
    changes = formsel.diff(*models)
    found = changes.by_variable
    assert found.mix[list("abg")].to_dict() == pytest.approx(expected, abs=1e-5)
    assert found.loc["a", ["old", "new"]].tolist() == pytest.approx([x.a.mean() for x in tables])
    assert found.loc["g", ["level", "new"]].tolist() == ["r", (tables[1].g == "r").mean()]
    start, end = found.loc["a", ["start", "end"]]
    gaps = [each.params["a"] * (end - start) for each in fits]
    assert found.loc["a", ["old_gap", "new_gap"]].tolist() == pytest.approx(gaps)
    assert found.change[list("abg")].tolist() == ["held", "held", "moved"]
    welch = stats.ttest_ind(tables[1].y, tables[0].y, equal_var=False).confidence_interval()
    assert (changes.level["low"], changes.level["high"]) == pytest.approx(tuple(welch))

    added = ("checksum", "population", "naming", "files")
    record = {key: value for key, value in models[0].record.items() if key not in added}
    (tmp_path / "1.json").write_text(json.dumps(record | {"format_version": 1}))
    older = formsel.diff(tmp_path / "1.json", models[1])
    assert older.by_variable.mix[list("abg")].to_dict() == pytest.approx(expected, abs=1e-5)
    assert older.level["old"] == pytest.approx(tables[0].y.mean())
    assert "rough" in repr(older)


@pytest.mark.parametrize(("name", "mean"), [("linear", -0.16494), ("binomial", 57 / 120)])
def test_files_of_version_1_have_a_level_and_a_report(name, mean, tmp_path):
    changes = formsel.diff(*[STORED / f"model-1-{name}.json"] * 2)
    assert (changes.level["old"], changes.level["mix"]) == pytest.approx((mean, 0), abs=1e-5)
    assert "within chance" in changes.report(tmp_path / "c.md").read_text(encoding="utf-8")


def test_a_stored_population_still_gives_the_mix():
    """The file holds the model of `table("logged", 0, size=300)`."""
    old, new = (table("logged", 0, centre=centre, size=300) for centre in (3, 4))
    stored = formsel.load(STORED / "model-2-population.json")
    models = stored, formsel.select(FORMULAS["logged"], new, **QUICK)
    expected = mix_by_brute_force(models, old, new)
    assert formsel.diff(*models).level["mix"] == pytest.approx(expected, rel=0.02)


def test_models_of_other_families_and_variables_share_one_comparison():
    old = table("logged", 0).assign(y=lambda f: 20 + 3 * f.a + noise(len(f), 0, 9).y)
    new = table("logged", 1, centre=3.5)
    fits = [formsel.select("y ~ .", each, **QUICK) for each in (old, new)]
    assert fits[0].metrics["link"] != fits[1].metrics["link"]
    found = formsel.diff(*fits).by_variable
    assert found.change[list("abg")].tolist() == ["moved", "entered", "entered"]
    assert np.isnan(found.old_gap["g"])
    start, end = (fits[0].predict(old.assign(a=found.loc["a", x])).mean() for x in ("start", "end"))
    assert found.old_gap["a"] == pytest.approx(100 * (end / start - 1), rel=0.01)


def test_weights_exposure_gaps_and_a_new_level_are_all_mix():
    def claims(seed, years, levels, lost):
        rng = np.random.default_rng(seed)
        frame = noise(3_000, 1, seed).assign(t=rng.uniform(1, years, 3_000))
        frame = frame.assign(g=rng.choice(list(levels), 3_000), w=rng.integers(1, 4, 3_000))
        is_lost = rng.random(3_000) < lost
        eta = frame.x1 / 3 * ~is_lost + is_lost / 2 + frame.g.map({"p": 0, "q": 0.2, "r": 1})
        return frame.assign(y=rng.poisson(frame.t * np.exp(eta)), x1=frame.x1.mask(is_lost))

    tables = claims(0, 2, "pq", 0.1), claims(1, 4, "pqr", 0.4)
    options = {"family": "poisson", "frequencies": "w", **QUICK}
    formula = "y ~ x1 + g + offset(log(t)) | all_in()"
    changes = formsel.diff(*(formsel.select(formula, each, **options) for each in tables))
    assert changes.level["new"] == pytest.approx(np.average(tables[1].y, weights=tables[1].w))
    assert changes.level["mix"] == pytest.approx(changes.level["change"], rel=0.05)
    assert (changes.by_variable.mix[["x1", "g", "t"]] > 0.3).all()


def test_near_copies_are_one_factor_whichever_leads():
    def stones(seed, centre, slopes):
        frame = noise(1_000, 2, seed).assign(x1=lambda f: f.x1 + centre)
        frame["x2"] = frame.x1 + frame.x2 / 10
        return frame.assign(y=frame[["x1", "x2"]] @ slopes + frame.y / 20)

    tables = stones(0, 0, [2, 1]), stones(1, 0.5, [1, 2])
    fits = [formsel.select("y ~ . | all_in()", each, **QUICK) for each in tables]
    found = formsel.diff(*fits).by_variable
    assert list(found.index) == ["x2", "(all rows)"]
    assert found.mix["x2"] == pytest.approx(mix_by_brute_force(fits, *tables), rel=0.03)
    assert found.old_gap["x2"] == pytest.approx(found.new_gap["x2"], rel=0.05)


def test_the_range_allows_for_repeated_units_in_a_long_table_too(tmp_path, monkeypatch):
    frame = noise(1_200, 1).assign(store=lambda f: [f"store {at % 30}" for at in f.index])
    frame["y"] += frame.x1 + np.resize(noise(30, 0, 5).y, 1_200)
    error = smf.ols("y ~ 1", frame).fit(cov_type="cluster", cov_kwds={"groups": frame.index % 30})
    expected = 2**0.5 * error.bse.iloc[0] * stats.t.ppf(0.975, 58)
    fit = formsel.select("y ~ x1 | all_in()", frame, **QUICK)  # which finds the stores by itself
    assert formsel.diff(fit, fit).level["high"] == pytest.approx(expected)
    monkeypatch.setattr(rows, "DRAWN_ROWS", 400)
    long = formsel.select("y ~ x1 | all_in()", saved(frame, tmp_path), cluster="store", **QUICK)
    level = formsel.diff(fit, long).level
    assert (level["new"], level["high"]) == pytest.approx((frame.y.mean(), expected))


def test_a_series_that_only_drifts_has_not_changed_and_its_date_is_no_mix():
    def year(seed):
        frame = noise(360, 1, seed).assign(day=pd.date_range(f"{2000 + seed}-01-01", periods=360))
        return frame.assign(y=frame.x1 + 3 * frame.y.ewm(alpha=0.1, adjust=False).mean())

    fits = [
        formsel.select("y ~ . | all_in()", year(at), **QUICK).without_rows() for at in range(12)
    ]
    found = [formsel.diff(*pair) for pair in zip(fits[::2], fits[1::2], strict=True)]
    assert sum(each.level["p_value"] < 0.05 for each in found) <= 1
    assert [each.by_variable.mix["day"] for each in found] == [0] * 6


def test_the_summaries_hold_no_row_and_no_rare_level():
    frame = table("linear", 0, size=200).assign(owner=["Ann Lee"] * 4 + ["us", "them"] * 98)
    frame.loc[0, ["a", "g"]] = 987.654, "Bo Diaz"
    fit = formsel.select("y ~ . | backward(keep=c('a', 'g'))", frame, **QUICK)
    population = fit.without_rows().record["population"]
    assert "owner" in population["distributions"].keys() - set(fit.kept)
    assert [x for x in ("Ann Lee", "Bo Diaz", "987.6") if x in json.dumps(population)] == []
    assert min(population["distributions"]["a"]["shares"]) >= 5 / 200


def test_the_command_leads_with_the_level_and_reports_in_the_saved_labels(tmp_path):
    frame = table("logged", 0, size=300).assign(y=lambda f: 100 * f.y / f.y.mean())
    style = {"title": "Takings", "columns": {"Y": {"label": "revenue", "unit": "$"}, "a": "size"}}
    paths = [
        formsel.select("log(y) ~ a | all_in()", each, **style, **QUICK).save(tmp_path / name)
        for name, each in (("old.json", frame), ("new.json", frame.assign(y=frame.y * 1.4)))
    ]
    result = command("diff", *paths, "-o", tmp_path / "c.md", "-o", tmp_path / "c.xlsx")
    assert result.stdout.startswith("The mean of y went from 100 to 140 (+40.0%).")
    text = (tmp_path / "c.md").read_text(encoding="utf-8").casefold()
    assert [x for x in ("takings", "revenue", "$100", "$140", "size") if x not in text] == []
    assert openpyxl.load_workbook(tmp_path / "c.xlsx")["level"]["B3"].value == pytest.approx(140)
    printed = json.loads(command("diff", *paths, "--json").stdout)
    assert (next(iter(printed)), printed["level"]["rate"]) == ("level", pytest.approx(40))
    assert "endings are" in command("diff", *paths, "-o", paths[0]).stderr


def test_a_report_never_replaces_a_table(tmp_path):
    table("linear", 0, size=50).to_excel(tmp_path / "t.xlsx", index=False)
    fit = formsel.select("y ~ a | all_in()", tmp_path / "t.xlsx", **QUICK)
    with pytest.raises(formsel.OutputError, match="one of the inputs"):
        formsel.diff(fit, fit).report(tmp_path / "t.xlsx")


LOGO = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'


def test_refit_keeps_the_branding_but_not_the_headline(tmp_path):
    (tmp_path / "logo.svg").write_bytes(LOGO)
    style = {"title": "Takings", "notes": "By Finance.", "accent": "#aa3300", "paper": "letter"}
    style |= {"logo": tmp_path / "logo.svg", "columns": {"a": "size"}, **QUICK}
    old, new = (table("linear", seed, size=100) for seed in (0, 1))
    path = formsel.select("y ~ a | all_in()", old, headline="Up 9%", **style).save(
        tmp_path / "m.json"
    )
    expected = formsel.select("y ~ a | all_in()", new, **style).report(tmp_path / "1.html")
    (tmp_path / "logo.svg").unlink()
    assert tmp_path.name not in path.read_text()
    refitted = formsel.refit(path, new, **QUICK)
    assert refitted.report(tmp_path / "2.html").read_bytes() == expected.read_bytes()
    assert refitted.without_rows().record["files"] == formsel.load(path).record["files"]
    plain = formsel.refit(path, new, logo=None, title="Other", **QUICK).without_rows()
    assert (plain.record["files"], plain.options["title"]) == ({}, "Other")


def test_a_saved_model_cannot_name_a_file_to_read(tmp_path):
    (tmp_path / "own.svg").write_bytes(LOGO)
    frame = table("linear", 0, size=100)
    fit = formsel.select("y ~ a | all_in()", frame, templates=tmp_path, **QUICK)
    record = dict(fit.without_rows().record)
    record["options"] |= {"logo": str(tmp_path / "own.svg"), "validate_on": str(tmp_path / "x.csv")}
    (tmp_path / "m.json").write_text(json.dumps(record | {"checksum": integrity.checksum(record)}))
    with pytest.warns(UserWarning, match="Pass templates= again"):
        refitted = formsel.refit(tmp_path / "m.json", frame, **QUICK)
    assert refitted.without_rows().record["files"] == {}
    record["files"] = {"logo": {"suffix": "/../x.svg", "base64": ""}}
    (tmp_path / "m.json").write_text(json.dumps(record | {"checksum": integrity.checksum(record)}))
    with pytest.raises(formsel.DataError, match="logo in the saved model is damaged"):
        formsel.refit(tmp_path / "m.json", frame)


def test_a_near_copy_that_takes_a_columns_place_is_no_change():
    old, new = (
        noise(800, 3, seed).assign(y=lambda f: f.y + f.x1, fee=lambda f: (0.17 * f.x1).round(3))
        for seed in (2, 3)
    )
    assert formsel.select("y ~ .", old).kept == formsel.select("y ~ .", new).kept == ["x1"]
    options = {"resamples": 1, "folds": 2}
    before = formsel.select("y ~ .", old, **options)
    table = formsel.diff(
        before, formsel.select("y ~ .", new[["fee", *new.columns[:-1]]], **options)
    ).table
    assert sorted(table.change) == ["entered", "left"] and not table.beyond_chance.any()
