"""Workbooks, Parquet, Feather and the statistics packages' files."""

import datetime as dt
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import formsel
from formsel.data.column import Kind
from formsel.data.reading import files, read
from formsel.errors import DataError, DependencyError
from formsel.options.analysis import ReadOptions
from tests.samples import noise

ROWS = [
    ["day", "town", "open", "sales"],
    [dt.date(2024, 1, 31), "None", True, 10.5],
    [dt.datetime(2024, 2, 1, 12), "Bern", False, "1,200.25"],
    [dt.date(2024, 2, 2), None, True, 3],
]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def check(source):
    assert source.names == ROWS[0]
    assert source.column("day").values.tolist() == [19753, 19754.5, 19755]
    assert source.column("town").labels().tolist() == ["None", "Bern", None]
    assert source.column("open").kind is Kind.BOOLEAN
    assert source.column("sales").values.tolist() == [10.5, 1200.25, 3]


def test_a_sheet_with_a_title_a_margin_and_a_total(workbook):
    rows = [[], ["Report"], [], *ROWS[:2], [], *ROWS[2:], ["Total", None, None, 1213.75]]
    source = read(workbook(Data=[[None, *row] for row in rows]), ReadOptions())
    check(source)
    assert [source.row_name(row) for row in range(3)] == ["5", "7", "8"]
    assert "row 4" in source.notes[0]
    assert "Row 9" in source.notes[1]


def test_the_only_table_is_chosen_over_notes(workbook):
    source = read(workbook(Notes=[["Read me"]] * 40, Empty=[], Data=ROWS), ReadOptions())
    check(source)
    assert source.notes == ("The sheet 'Data' was read, not 'Notes'. sheet= chooses another.",)


def test_like_sheets_need_a_choice(workbook):
    path = workbook(North=ROWS[:3], South=ROWS, Empty=[])
    with pytest.raises(DataError, match="'North' and 'South'"):
        read(path, ReadOptions())
    for sheet in ("South", "south", 2, "2"):
        check(read(path, ReadOptions(sheet=sheet)))
    for sheet, message in (("Suoth", "Did you mean 'South'"), (0, "start at 1"), (3, "is empty")):
        with pytest.raises(DataError, match=message):
            read(path, ReadOptions(sheet=sheet))


def test_opendocument(tmp_path):
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(tmp_path / "book.ods", index=False)
    check(read(tmp_path / "book.ods", ReadOptions()))


def test_a_workbook_that_unpacks_too_far(workbook, monkeypatch):
    path = workbook(Data=ROWS)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**22)
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 2**20)
    with pytest.raises(DataError, match="unpacks to 4 MB, over the limit of 1 MB"):
        read(path, ReadOptions())


def test_a_far_cell_is_refused_unless_it_is_only_formatted(workbook):
    path = workbook(Data=ROWS)
    book = openpyxl.load_workbook(path)
    book["Data"]["XFD1048576"].number_format = "0.0"
    book.save(path)
    check(read(path, ReadOptions()))
    book["Data"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(DataError, match="row 1,048,576 and column 16,384"):
        read(path, ReadOptions())


def test_a_damaged_workbook(workbook):
    path = workbook(Data=ROWS)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(DataError, match="damaged"):
        read(path, ReadOptions())


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
def test_columnar_files_keep_types_and_a_named_index(tmp_path, method):
    frame = pd.DataFrame(
        {"size": pd.Categorical(["big", "small"], ["small", "big"]), "x": [0.1, 0.2]},
        pd.DatetimeIndex(["2024-01-31", "2024-02-01"], name="day"),
    )
    getattr(frame, method)(tmp_path / "table")
    source = read(tmp_path / "table", ReadOptions())
    assert source.column("day").values.tolist() == [19753, 19754]
    assert source.column("size").levels == ("small", "big")
    assert source.column("x").values.tolist() == [0.1, 0.2]
    assert source.row_name(0) == "1"


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_become_levels_only_for_categories(tmp_path, suffix):
    path = tmp_path / f"survey.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(
        pd.DataFrame(
            {"size": [2, 1, None], "age": [30, 41, 99], "day": [dt.date(2024, 1, 31)] * 3}
        ),
        str(path),
        column_labels={"age": "Age in years"},
        variable_value_labels={"size": {1: "small", 2: "big"}, "age": {99: "or older"}},
    )
    source = read(path, ReadOptions())
    assert source.column("size").levels == ("small", "big")
    assert source.column("size").labels().tolist() == ["big", "small", None]
    assert source.column("age").values.tolist() == [30, 41, 99]
    assert source.column("day").values.tolist() == [19753] * 3
    assert source.labels == {"age": "Age in years"}


def test_sas_transport_and_the_missing_package(tmp_path, monkeypatch):
    path = tmp_path / "trial.xpt"
    pyreadstat.write_xport(pd.DataFrame({"dose": [1.5, 2.0]}), str(path), column_labels=["Dose"])
    source = read(path, ReadOptions())
    assert source.column("dose").values.tolist() == [1.5, 2]
    assert source.labels == {"dose": "Dose"}
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DependencyError, match="pip install pyreadstat"):
        read(path, ReadOptions())


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_cell_merged_down_holds_for_each_of_its_rows(suffix, tmp_path):
    frame = pd.DataFrame(
        {"area": list("nnnsse"), "shop": [1, 1, 2, 3, 4, 5], "unit": list("abcdef"), "x": 2.5}
    )
    with pd.ExcelWriter(tmp_path / f"t.{suffix}") as book:
        frame.set_index(["area", "shop", "unit"]).to_excel(book, startrow=2, startcol=1)
    source = read(tmp_path / f"t.{suffix}", ReadOptions())
    assert source.column("area").labels().tolist() == list("nnnsse")
    assert source.column("shop").values.tolist() == [1, 1, 2, 3, 4, 5]


def test_times_past_midnight_and_new_errors_do_not_stop_a_workbook(workbook):
    days = [0.5, 1, 1.25, 61.5]
    path = workbook(one=[["took", "x"], *zip(days, [1, "#SPILL!", "#CALC!", 4], strict=True)])
    book = openpyxl.load_workbook(path)
    for cell in book.active["A"]:
        cell.number_format = "h:mm"
    book.save(path)
    source = read(path, ReadOptions())
    assert source.column("took").values.tolist() == days
    assert source.column("x").gaps().tolist() == [False, True, True, False]


@pytest.mark.parametrize("cell", ["Z999999", "RZ99999", "XFD3000"])
def test_a_stray_cell_is_refused_before_its_rectangle_is_loaded(workbook, cell, monkeypatch):
    book = openpyxl.load_workbook(path := workbook(one=ROWS))
    book.active[cell] = "stray"
    book.save(path)
    monkeypatch.setattr("python_calamine.CalamineWorkbook", None)
    with pytest.raises(DataError, match="Delete stray cells"):
        read(path, ReadOptions())


def test_header_serves_a_sheet_too(workbook):
    path = workbook(one=[[1, 2], ["a", "b"], [0, 0], [3, 4], [5, 6], ["x", "y"]])
    assert read(path, ReadOptions(header="2-3,6")).column("b").values.tolist() == [4, 6]


@pytest.mark.parametrize("as_folder", [False, True])
def test_parquet_keeps_sparks_far_dates_and_categories_of_numbers(as_folder, tmp_path):
    ends = np.array(["9999-12-31", "0001-01-01", "2020-01-01"], "M8[us]")
    table = pa.table({"end": ends, "grade": pa.array([7, 1, 7]).dictionary_encode()})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    source = read(tmp_path if as_folder else tmp_path / "t.parquet", ReadOptions())
    found = source.rows({name: source.column(name) for name in source.names}).first(lambda t: t)
    assert found["end"].values.tolist() == ends.astype("M8[D]").astype(int).tolist()
    assert (found["grade"].levels, found["grade"].values.tolist()) == (("1", "7"), [1, 0, 1])


@pytest.mark.parametrize(
    ("suffix", "written", "number", "date"),
    [
        ("dta", "%tm", 723, "2020-04-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("dta", "%tw", 3121, "2020-01-08"),
        ("dta", "%tdDD/NN/CCYY", 22006, "2020-04-01"),
        ("xpt", "MONYY7.", 22006, "2020-04-01"),
        ("sav", "MOYR8", 13805078400, "2020-04-01"),
    ],
)
def test_every_date_format_of_the_statistics_packages_is_a_date(
    suffix, written, number, date, tmp_path
):
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    path = tmp_path / f"t.{suffix}"
    write(pd.DataFrame({"d": [number, np.nan], "x": [1, 2]}), path, variable_format={"d": written})
    column = read(path, ReadOptions()).column("d")
    assert (column.kind, column.gaps().tolist()) == (Kind.DATE, [False, True])
    assert column.values[0] == np.datetime64(date).astype(int)


def labelled(path, frame, **labels):
    pyreadstat.write_sav(frame.astype(float), path, variable_value_labels=labels)
    return path


def test_a_labelled_scales_codes_are_reached_and_shared_labels_stay_apart(tmp_path):
    frame = noise(120, 1).assign(sat=np.resize([0, 5, 10, 9], 120), wall=np.resize([1, 3, 4], 120))
    names = {
        "sat": {0: "low", 5: "fair", 10: "high", 9: "Don't know"},
        "wall": {1: "Brick", 3: "Other", 4: "Other"},
    }
    path = labelled(tmp_path / "t.sav", frame, **names)
    fit = formsel.select("as.numeric(sat) ~ wall | all_in()", path)
    assert list(fit.coefficients.index[1:]) == ["wall[Other (3)]", "wall[Other (4)]"]
    assert (fit.metrics["rows"], fit.predict(path).mean()) == (90, pytest.approx(5))
    assert "In 'sat', 9 stands for no answer" in str(fit)


def test_a_saved_model_takes_a_labelled_file_whichever_values_it_has(tmp_path):
    frame = noise(100, 0).assign(scale=np.resize([1, 2, 3, 4, 5], 100), kind=np.resize([1, 2], 100))
    names = {"scale": {1: "low", 5: "high"}, "kind": {1: "own", 2: "rent"}}
    fit = formsel.select("y ~ . | all_in()", labelled(tmp_path / "a.sav", frame, **names))
    new = labelled(tmp_path / "b.sav", frame.iloc[[0, 4]], **names)
    assert (
        fit.without_rows().predict(new).tolist() == fit.predict(tmp_path / "a.sav")[[0, 4]].tolist()
    )
    by_code = formsel.select("y ~ . | all_in()", frame, categorical="kind")
    assert by_code.predict(new).tolist() == pytest.approx(fit.predict(new).tolist())


@pytest.mark.parametrize(("event", "expected"), [(None, "stayed"), (0, "left"), ("left", "left")])
def test_labels_do_not_change_the_event_of_a_zero_or_one_response(event, expected, tmp_path):
    frame = noise(100, 1).assign(y=np.resize([1, 1, 1, 0], 100))
    path = labelled(tmp_path / "t.sav", frame, y={0: "left", 1: "stayed"})
    assert formsel.select("y ~ x1", path, event=event).event == expected
