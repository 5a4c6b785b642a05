"""Folders, globs and files too long to read at once."""

import gzip
import os
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import formsel
from formsel.data import streamed, value_counts
from formsel.data.reading import long_text, parquet, pieces, read, spool
from formsel.data.streamed import StreamedDataset
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions
from tests.chunked import assert_same_selection, awkward, saved
from tests.samples import mixed

FORMULA = "y ~ . | all_in()"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(streamed, "MOST_HELD_CELLS", 0)
    monkeypatch.setattr(pieces, "MOST_HELD_CELLS", 1_000)
    monkeypatch.setattr(pieces, "MOST_WHOLE_BYTES", 10_000)
    monkeypatch.setattr(long_text, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(long_text, "HEAD_BYTES", 4_000)
    monkeypatch.setattr(parquet, "CHUNK_CELLS", 2_000)


def assert_reads_as(data, frame, **options):
    assert isinstance(read(data, ReadOptions()), StreamedDataset)
    found = formsel.select(FORMULA, data, **options)
    assert_same_selection(found, formsel.select(FORMULA, frame, **options))
    return found


def test_folders_globs_and_lists_name_the_same_table(tmp_path):
    frame = awkward(500)
    folder = saved(frame, tmp_path / "t")
    for name in ("_SUCCESS", ".part-8.parquet.crc", "README.txt", "report.html"):
        (folder / name).write_text("not a table")
    files = sorted(folder.glob("*.parquet"), key=lambda path: int(path.stem[5:]))
    for data in (folder, f"{folder}/part-*.parquet", f"{tmp_path}/**/*.parquet", files):
        assert_reads_as(data, frame)


@pytest.mark.parametrize("group_rows", [7, 150, 10_000])
def test_one_large_parquet_file_streams_whatever_its_row_groups(group_rows, tmp_path):
    frame = awkward(700).assign(
        g=lambda f: pd.Categorical(f.g, ["r", "late", "unused", "q", "p"]),
        day=pd.date_range("2020-01-01", periods=700)
        .to_series()
        .sample(frac=1, random_state=0)
        .values,
        tick=pd.array([True, False, False, True] * 174 + [None] * 4, "boolean"),
        cost=[Decimal(n * 37 % 101) / 100 for n in range(700)],
    )
    frame.set_axis(np.arange(700)[::-1] * 2).to_parquet(
        tmp_path / "a.parquet", row_group_size=group_rows
    )
    assert_reads_as(tmp_path / "a.parquet", frame)


def test_folders_named_like_columns_are_columns(tmp_path):
    frame = mixed(0, 300).assign(year=np.repeat([2020, 2021, 2023], 100))
    frame["g"] = frame.pop("g").replace("p", "p/q")
    frame = frame.sort_values(["year", "g"], ignore_index=True)
    frame.to_parquet(tmp_path, partition_cols=["year", "g"])
    assert_reads_as(tmp_path, frame)


def test_files_may_differ_in_order_case_separator_and_width_of_numbers(tmp_path):
    frame = mixed(0, 300).assign(n=np.arange(300) % 7 + (np.arange(300) >= 100) / 2)
    frame[:100].astype({"n": "int8"}).to_parquet(tmp_path / "1.parquet")
    frame[100:200].iloc[:, ::-1].rename(columns=str.upper).to_parquet(tmp_path / "2.parquet")

    (tmp_path / "3.csv").write_text(
        "Export\n\n" + frame[200:].to_csv(index=False, sep=";", decimal=",")
    )
    (tmp_path / "4.csv").write_text("")
    assert "3.csv: The column names are in row 3" in str(assert_reads_as(tmp_path, frame))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="b"), "lacks 'b'"),
        (lambda f: f.assign(more=1), "also has 'more'"),
        (lambda f: f.assign(b="word"), "'b'"),
        (lambda f: f.assign(b=pd.Timestamp("2020-01-01")), "'b'"),
        (lambda f: f.assign(g=f.a), "'g'"),
        (lambda f: f.assign(b=np.inf), "not a finite number"),
    ],
)
def test_a_file_that_disagrees_is_named(kind, change, message, tmp_path):
    saved(mixed(0, 400), tmp_path, kind)
    getattr(change(mixed(1, 50)), f"to_{kind}")(tmp_path / f"zodd.{kind}", index=False)
    with pytest.raises(DataError, match=message) as caught:
        formsel.select(FORMULA, tmp_path)
    assert f"zodd.{kind}" in str(caught.value)


def test_a_damaged_changed_or_absent_file_is_named(tmp_path):
    with pytest.raises(DataError, match="holds no Parquet"):
        formsel.select(FORMULA, tmp_path)
    with pytest.raises(DataError, match="No file matches"):
        formsel.select(FORMULA, f"{tmp_path}/*.csv")
    fit, last = (
        formsel.select(FORMULA, saved(mixed(0, 400), tmp_path)),
        tmp_path / "part-12.parquet",
    )
    last.write_bytes(last.read_bytes()[:-50])
    with pytest.raises(DataError, match=r"part-12\.parquet' has changed"):
        _ = fit.audit
    with pytest.raises(DataError, match=r"part-12\.parquet' cannot be read"):
        formsel.select(FORMULA, tmp_path)


def test_a_column_of_only_gaps_in_one_file_agrees_with_any_type(tmp_path):
    frame = mixed(0, 300)
    frame.loc[:99, ["a", "g"]] = None
    first = pa.Table.from_pandas(frame[:100])
    for name in "ag":
        first = first.set_column(first.column_names.index(name), name, pa.nulls(100))
    pq.write_table(first, tmp_path / "1.parquet")
    frame[100:].to_parquet(tmp_path / "2.parquet")
    assert_reads_as(tmp_path, frame)


def long_table():
    rng, frame = np.random.default_rng(0), mixed(0, 900).round(6)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(900) // 25, "D")
    return frame.assign(
        town=rng.choice(["Zürich, CH", 'the "old" town', "Köln"], 900),
        cost=rng.integers(1_000, 9_000, 900) + 0.5,
        day=days,
        size=["1", "2"] * 440 + ["3+"] * 20,
        c=frame.c.mask(np.arange(900) > 870),
    )


def totalled(text, frame):
    sums = [str(each.sum()) if each.dtype == float else "" for _, each in frame.items()]
    sums[list(frame).index("g")] = "Total"
    return f"Sales by town\n\n{text}{','.join(sums)}\n\nSource: our ledger\n"


SPELLINGS = {
    "plain": lambda f: f.to_csv(index=False).encode(),
    "row names": lambda f: f.to_csv().encode(),
    "Windows": lambda f: f.to_csv(index=False, lineterminator="\r\n").encode("cp1252"),
    "old Mac": lambda f: f.to_csv(index=False, lineterminator="\r").encode("utf-8-sig"),
    "UTF-16": lambda f: f.to_csv(index=False, sep="\t").encode("utf-16"),
    "German": lambda f: f.to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    ).encode(),
    "late NA, day first": lambda f: f.to_csv(
        index=False, na_rep="NA", date_format="%d/%m/%Y"
    ).encode(),
    "money": lambda f: f.assign(cost=f.cost.map("${:,.2f}".format)).to_csv(index=False).encode(),
    "line breaks": lambda f: f.to_csv(index=False).replace(", CH", ",\nCH").encode(),
    "late capitals": lambda f: (
        pd.concat([f[:800], f[800:].assign(town=f.town.str.upper())]).to_csv(index=False).encode()
    ),
    "title, total and footnote": lambda f: totalled(f.to_csv(index=False), f).encode(),
    "gzip": lambda f: gzip.compress(f.to_csv(index=False).encode()),
}


@pytest.mark.parametrize("most_labels", [50_000, 300])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.sampled(3)
def test_a_long_text_file_as_people_save_it(spelling, most_labels, tmp_path, monkeypatch):
    monkeypatch.setattr(value_counts, "MOST_LABELS", most_labels)
    frame, path = long_table(), tmp_path / "long.csv"
    path.write_bytes(SPELLINGS[spelling](frame))
    assert_reads_as(path, frame)


def test_an_unknown_encoding_of_a_long_file_is_named(tmp_path):
    long_table().to_csv(tmp_path / "long.csv", index=False)
    with pytest.raises(formsel.OptionError, match="encoding='klingon' is not known"):
        formsel.select(FORMULA, tmp_path / "long.csv", encoding="klingon")


def test_a_fault_deep_in_a_long_file_names_its_line(tmp_path):
    frame = long_table().astype({"b": object})
    frame.loc[777, "b"] = "oops"
    frame.to_csv(tmp_path / "long.csv", index=False)
    with pytest.raises(DataError, match="'oops' in row 779"):
        formsel.select(FORMULA, tmp_path / "long.csv")


def test_text_is_parsed_once_into_a_spool_that_no_kill_can_leave_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    parsed, parse = [], long_text.LongText.source_of
    monkeypatch.setattr(
        long_text.LongText, "source_of", lambda *given: parsed.append(given[1]) or parse(*given)
    )
    long_table().to_csv(tmp_path / "long.csv", index=False)
    fit = formsel.select(FORMULA, tmp_path / "long.csv")
    assert len(parsed) == len(set(parsed)) > 3
    assert fit.kept
    assert os.name == "nt" or [path.name for path in tmp_path.iterdir()] == ["long.csv"]


def test_a_full_disk_only_costs_time(tmp_path, monkeypatch):
    def full(*given):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spool.pa.ipc, "new_stream", full)
    long_table().to_csv(tmp_path / "long.csv", index=False)
    assert_reads_as(tmp_path / "long.csv", long_table())


@pytest.mark.parametrize(
    ("early", "late", "options"),
    [
        (["528.529", "131.004", "907.250"], ["2.018.670", "88.100"], {}),
        (["1.1", "1.10", "1.2"], ["x1", "1.10", "1.1"], {"categorical": "h"}),
    ],
)
def test_a_later_file_can_show_how_earlier_ones_must_be_read(early, late, options, tmp_path):
    frame = mixed(0, 180).assign(h=early * 40 + late * (60 // len(late)))
    folder = saved(frame, tmp_path / "t", "csv")
    found = formsel.select(FORMULA, folder, **options)
    assert_same_selection(found, formsel.select(FORMULA, frame, **options))


def test_links_are_followed_drafts_skipped_and_passed_over_workbooks_named(tmp_path):
    frame, folder = mixed(0, 90), tmp_path / "t"
    for path, start in ((folder / "a", 0), (tmp_path / "far", 45), (folder / "_temporary", 10)):
        path.mkdir(parents=True)
        frame[start : start + 45].to_parquet(path / "0.parquet")
    (folder / "b").symlink_to(tmp_path / "far")
    for data in (f"{folder}/*", f"{folder}/**/*.parquet", iter([folder / "a", folder / "b"])):
        assert formsel.select(FORMULA, data).metrics["rows"] == 90
    frame.to_excel(folder / "more.xlsx")
    assert "Not read: 'more.xlsx'" in str(assert_reads_as(folder, frame))


def test_pandas_type_for_a_piece_of_only_gaps_is_no_disagreement(tmp_path):
    frame = mixed(0, 300).assign(tick=lambda f: (f.a > 0).astype("boolean"))
    frame.loc[:99, ["g", "tick"]] = None
    frame[:100].assign(g=np.nan, tick=np.nan).to_parquet(tmp_path / "1.parquet")
    frame[100:].to_parquet(tmp_path / "2.parquet")
    assert_reads_as(tmp_path, frame)


def test_long_whole_numbers_beside_decimals_are_read(tmp_path):
    frame = mixed(0, 50)[["a", "y"]].assign(id=10**17 + 7 * np.arange(50))
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert formsel.select("y ~ a | all_in()", tmp_path / "a.csv").metrics["rows"] == 50


def test_a_txt_table_beside_csv_files_is_read_and_a_note_is_named(tmp_path):
    frame = mixed(0, 300)
    frame[:200].to_csv(tmp_path / "1.csv", index=False)
    frame[:200].to_csv(tmp_path / "1.txt", index=False, sep="\t")
    frame[200:].to_csv(tmp_path / "2.txt", index=False, sep="\t")
    (tmp_path / "README.txt").write_text("Exported monthly.\n")
    printed = str(assert_reads_as(tmp_path, frame))
    assert all(words in printed for words in ("Not read:", "'README.txt'", "'1.txt'"))


def test_a_folders_key_has_one_type_by_path_and_through_dask(tmp_path):
    frame = mixed(0, 300).assign(
        year=np.repeat([2020, 2021, 2023], 100), dose=np.repeat([0.5, 1.5, 2.5], 100)
    )
    for key in ("year", "dose"):
        frame[["a", "y", key]].to_parquet(tmp_path / key, partition_cols=[key])
        for data in (tmp_path / key, dd.read_parquet(tmp_path / key)):
            assert_reads_as(data, frame[["a", "y", key]])


def test_declared_categories_long_codes_and_digit_dates_are_the_same_in_chunks(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2023-11-01") + pd.to_timedelta(rng.integers(200, size=600), "D")
    frame = mixed(0, 600).assign(
        grade=pd.Categorical([7] * 200 + list(rng.choice([1, 3, 7], 400))),
        account=123456789012345670 + rng.integers(3, size=600),
        day=days.strftime("%Y%m%d").astype(int),
        trust=np.append(rng.integers(11, size=580), [99] * 20),
    )
    fit = assert_reads_as(saved(frame, tmp_path), frame)
    kinds = fit.audit.set_index("column").kind
    assert list(kinds[["grade", "account", "day"]]) == ["categorical", "categorical", "date"]
    assert fit.gaps.to_numpy().tolist() == [["trust", 20, "filled"]]
