"""Ranked lists, their reasons, and the files that hold them."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import special

import formsel
from formsel.api.lists import files
from formsel.api.lists.texts import numerals
from formsel.options.style import ColumnStyle
from formsel.report.numbers import NumberFormat
from formsel.report.vocabulary import Vocabulary
from formsel.results.effects import Unit
from tests.chunked import saved
from tests.commands import command

pytestmark = pytest.mark.usefixtures("few_reruns")

REASONS = ["reason_1", "reason_2", "reason_3"]
COLUMNS = {
    "calls": "service calls",
    "spend": {"label": "yearly spend", "unit": "$"},
    "plan": {"label": "international plan", "levels": {"Y": "yes", "N": "no"}},
}


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), 600
    table = pd.DataFrame(
        {
            "customer_id": [f"{each:05}" for each in range(rows)],
            "calls": rng.poisson(2, rows),
            "spend": rng.uniform(100, 5000, rows).round(2),
            "plan": rng.choice(["Y", "N"], rows, p=[0.3, 0.7]),
            "age": np.where(rng.random(rows) < 0.15, np.nan, rng.integers(18, 80, rows)),
        }
    )
    risk = table.calls - 4 + table.spend / 3000 + 2 * (table.plan == "Y") + 2 * table.age.isna()
    return table.assign(left=rng.random(rows) < special.expit(risk))


@pytest.fixture(scope="module")
def fit(frame):
    formula = "left ~ calls + spend + plan + age | all_in()"
    return formsel.select(formula, frame, columns=COLUMNS, resamples=5, folds=3)


@pytest.fixture
def folder(fit, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit.save("m.json")
    frame.to_csv("t.csv", index=False)
    return tmp_path


def printed(*flags, data="t.csv", **options):
    output = command("predict", "m.json", data, *flags, **options).stdout
    return pd.read_csv(io.StringIO(output), dtype={"customer_id": str}, keep_default_na=False)


def test_the_reasons_are_the_largest_parts_in_labels_and_own_values(fit, frame):
    found, parts = fit.rank(frame), fit.explain(frame)[fit.kept]
    assert list(found.columns) == ["rank", "row", "customer_id", "prediction", *REASONS]
    assert found["rank"].tolist() == list(range(1, 601))
    assert found.prediction.tolist() == sorted(fit.predict(frame), reverse=True)
    for at, row in frame.iterrows():
        texts = {
            "calls": f"Service calls: {row.calls}",
            "spend": f"Yearly spend: ${row.spend:,.2f}".removesuffix(".00"),
            "plan": f"International plan: {'yes' if row.plan == 'Y' else 'no'}",
            "age": "Age: not recorded" if np.isnan(row.age) else f"Age: {row.age:.0f}",
        }
        largest = parts.loc[at].nlargest(3)
        expected = [texts[name] if part > 0 else "" for name, part in largest.items()]
        assert found.loc[at, ["row", "customer_id", *REASONS]].tolist() == [
            at,
            row.customer_id,
            *expected,
        ]


def test_a_pair_is_one_reason_whatever_its_coding():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(0, 10, 400), "z": rng.integers(0, 10, 400)})
    frame["g"] = rng.choice(["a", "b"], 400)
    frame["y"] = frame.x * (frame.g == "b") + 0.2 * frame.z + rng.normal(0, 0.1, 400)
    new = pd.DataFrame({"x": [9, 9, 0], "g": ["b", "a", "a"], "z": [9, 9, 0]})
    for right in ("x * g", "I(x - 100) * relevel(g, 'b')", "x + g + pair(x, g, penalty=0)"):
        found = formsel.select(f"y ~ {right} + z | all_in()", frame).rank(new).sort_index()
        assert found[REASONS].to_numpy().tolist() == [
            ["X: 9; G: b", "Z: 9", ""],
            ["X: 9", "Z: 9", ""],
            ["", "", ""],
        ]


@pytest.mark.parametrize("left", ["y", "I(1 / y)", "I(-log(y))", "gamma(y)"])
def test_up_is_up_in_the_outcome_however_it_is_transformed(left):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 10, (200, 2)), columns=["x", "z"])
    frame["y"] = 30 + frame.x - frame.z + rng.random(200)
    link = {"link": "inverse"} if left == "gamma(y)" else {}
    fit = formsel.select(f"{left} ~ x + z | all_in()", frame, **link)
    assert fit.rank({"x": 9, "z": 9})[REASONS].iloc[0].tolist() == ["X: 9", "", ""]


def test_each_kind_of_value_reads_as_the_row_gave_it(tmp_path):
    rng, rows = np.random.default_rng(0), 500
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 730, rows), "D")
    frame = pd.DataFrame(
        {
            "day": day,
            "built": rng.integers(1900, 2020, rows),
            "zip": rng.choice([10001, 94110], rows),
            "rate": [f"{each}%" for each in rng.integers(1, 30, rows)],
            "vip": rng.random(rows) < 0.5,
            "town": [*rng.choice(["Ely", "Rye"], rows - 20), *(f"T{each}" for each in range(20))],
        }
    )
    frame["y"] = (
        day.year + 3 * (day.month == 12) + frame.built / 50 + (frame.zip > 50_000) + frame.vip
    ) + (frame.rate.str[:-1].astype(int) / 9 + frame.town.str.startswith("T") + rng.random(rows))
    formula = "y ~ day + month(day) + built + factor(zip) + rate + vip + town | all_in()"
    fit = formsel.select(formula, frame, min_level=5)
    values = ["2024-12-24", 2015, 94110, "28.5%", True, "T7"]
    found = fit.rank(dict(zip(frame.columns, values, strict=False)), reasons=7)
    assert set(found.filter(like="reason").iloc[0]) == {
        *("Day: 2024-12-24", "Month: December", "Built: 2015", "Zip: 94110"),
        *("Rate: 28.5%", "Vip: yes", "Town: T7"),
    }


@pytest.mark.parametrize(("locale", "unit"), [("en", "$"), ("de_DE", "m2"), ("en_IN", "days")])
def test_numbers_written_in_bulk_are_those_written_one_by_one(locale, unit):
    columns = {"x": ColumnStyle(unit=unit)}
    words = Vocabulary("y", Unit.RESPONSE, columns=columns, numbers=NumberFormat(locale))
    rng = np.random.default_rng(0)
    values = [*rng.normal(size=500) * 10.0 ** rng.integers(-9, 12, 500), 0, 1, -1, 9.9999, 1e25]
    found = numerals(
        np.array(values), 0, lambda x, figures: words.amount("x", x, figures), unit == "$"
    )
    for value, text in zip(values, found.to_pylist(), strict=True):
        figures = max(4, len(str(int(abs(value)))) + 2)
        value = round(value, 2) if unit == "$" and abs(value) >= 0.01 else value
        assert text == words.amount("x", value, min(figures, 15))


def test_the_command_gives_the_same_list_from_any_source(fit, frame, folder):
    expected, flags = fit.rank(frame, include="customer_id"), ["--rank", "--reasons", 3]
    text = (folder / "t.csv").read_text()
    found = printed(*flags, data="-", input=text)
    assert (found.row == expected.index + 2).all()
    for each in (found, printed(*flags, data=saved(frame, folder / "parts", "csv"))):
        assert_frame_equal(
            each.drop(columns="row"), expected.reset_index(drop=True), check_dtype=False
        )
    assert list(printed("--reasons", 1).columns) == ["prediction", "reason_1"]
    as_json = json.loads(command("predict", "m.json", "t.csv", *flags, "--json").stdout)
    assert as_json["customer_id"] == expected.customer_id.tolist()
    partitions = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
    assert_frame_equal(fit.rank(partitions, include="customer_id"), expected, check_dtype=False)


def test_value_at_risk_sets_the_order_and_rows_without_one_come_last(fit, frame):
    new = frame.assign(rank=np.where(frame.index == 0, np.nan, frame.spend**2))
    found, expected = fit.rank(new, 0, value="rank"), fit.predict(new) * new["rank"]
    assert list(found.columns[-3:]) == ["prediction", "rank (input)", "value_at_risk"]
    assert found.index.equals(expected.sort_values(ascending=False).index)
    assert np.allclose(found.value_at_risk.sort_index(), expected, equal_nan=True)
    assert found["rank"].isna().tolist() == [False] * 599 + [True]
    with pytest.raises(formsel.DataError, match="which is not a number"):
        fit.rank(new, value="plan")
    with pytest.raises(formsel.DataError, match="Did you mean 'spend'"):
        fit.rank(new, value="spent")


def test_the_workbook_is_ready_to_use(fit, frame, folder):
    notes = ["=1+1", "<r>bold</r>", 'a "b", c', "@x"]
    frame.assign(note=notes * 150).to_csv("t.csv", index=False)
    flags = ["--value", "spend", "--reasons", 3, "--include", "customer_id", "--include", "note"]
    assert command("predict", "m.json", "t.csv", *flags, "-o", "l.xlsx").exit_code == 0
    sheet, expected = openpyxl.load_workbook("l.xlsx").active, printed(*flags)
    columns = {each[0].value: each[1:] for each in sheet.columns}
    assert list(columns) == list(expected.columns)
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:I601")
    for name in ("rank", "customer_id", *REASONS):
        assert [cell.value or "" for cell in columns[name]] == expected[name].tolist()
    assert {(cell.value, cell.data_type) for cell in columns["note"]} == {(x, "s") for x in notes}
    assert set(expected.note) == {"'=1+1", *notes[1:3], "'@x"}
    formats = [columns[name][0].number_format for name in ("prediction", "value_at_risk")]
    assert formats == ["0.0%", "#,##0"]
    assert sheet.column_dimensions["G"].width >= expected.reason_1.str.len().max()


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_predicted(folder, monkeypatch):
    monkeypatch.setattr(files, "MOST_SHEET_ROWS", 1)
    result = command("predict", "m.json", "-", "-o", "l.xlsx", input="other\n1\n2\n")
    assert "an Excel sheet holds 1. Write a .csv" in result.stderr
    assert not (folder / "l.xlsx").exists()
