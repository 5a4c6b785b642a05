"""CSV and TSV files as programs and people save them."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formsel.data.column import Kind
from formsel.data.kinds.cells import MixedColumn
from formsel.data.reading import files, read
from formsel.errors import DataError, FormselError, OptionError
from formsel.options.analysis import ReadOptions

CLEAN = "town,units,sales\nZürich,1200,10.5\nNone,7,2345.25\nNA,30,-4.75\n"
EXPECTED = {
    "town": ["Zürich", "None", "NA"],
    "units": [1200, 7, 30],
    "sales": [10.5, 2345.25, -4.75],
}
QUICK = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")

    def load(content, name="table.csv", **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, ReadOptions.of(options))

    return load


def contents(source):
    columns = {name: source.column(name) for name in source.names}
    return {
        name: column.labels().tolist()
        if column.kind.has_levels
        else [None if np.isnan(x) else x for x in column.values]
        for name, column in columns.items()
    }


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/table.csv", content)
        archive.writestr("__MACOSX/._table.csv", "x")
    return packed.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("5\n", "5,\n"),
        CLEAN.replace("\nNone", "\n\n  \n,,\nNone") + "\n,,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "town;units;sales\nZürich;1.200;10,5\nNone;7;2.345,25\nNA;30;-4,75\n",
        "town;units;sales\nZürich;1\xa0200;10,50 €\nNone;7;2\xa0345,25 €\nNA;30;−4,75 €\n",
        'town,units,sales\nZürich,"1,200",$10.50\nNone,7,"$2,345.25"\nNA,30,($4.75)\n',
        'town, units, sales\n"Zürich", "1,200", 10.5\nNone, 7, 2345.25\nNA, 30, 4.75-\n',
    ],
)
def test_resavings_give_the_clean_table_without_remark(load, text):
    source = load(text)
    assert contents(source) == EXPECTED
    assert source.notes == ()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Sales report\n\n" + CLEAN, "names are in row 3"),
        ("Sales, by town\nExported,2024-01-01\n" + CLEAN, "names are in row 3"),
        ("Place,Figures,\n" + CLEAN, "names are in row 2"),
        ("town,Figures,\n" + CLEAN.removeprefix("town"), "names are in row 2"),
        (CLEAN.replace("sales\n", "sales\n,pcs,EUR\n"), "Row 2 was left out: it holds units"),
        (CLEAN.replace("sales\n", "sales\n-,[1],(k$)\n").replace("[1]", "[n]"), "holds units"),
        (CLEAN + "Total,1237,2351\n", "Row 5 was left out"),
        (CLEAN + "\nGrand total,1237,2351\nAverage,412.3,783.67\n", "Rows 6 and 7"),
        (CLEAN.replace("NA,", "Subtotal,1207,2355.75\nNA,"), "Row 4 was left out"),
        (CLEAN + "Source: accounts\n", "'Source: accounts' in row 5"),
        (
            '"",town,units,sales\n"1",Zürich,1200,10.5\n"2",None,7,2345.25\n"5",NA,30,-4.75\n',
            "first column",
        ),
        ("town,units,sales\n1,Zürich,1200,10.5\n2,None,7,2345.25\n3,NA,30,-4.75\n", "first column"),
        (
            "Unnamed: 0,town,units,sales\n0,Zürich,1200,10.5\n1,None,7,2345.25\n2,NA,30,-4.75\n",
            "first column",
        ),
    ],
)
def test_what_surrounds_the_table_is_left_out_and_stated(load, text, note):
    source = load(text)
    assert contents(source) == EXPECTED
    assert len(source.notes) == 1
    assert note in source.notes[0]


def test_totals_need_no_label_or_may_have_it_among_numbers(load):
    rows = "".join(f"{2000 + i},{i * i},{i + 0.5}\n" for i in range(1, 8))
    for total in ("Total,140,31.5", ",140,31.5"):
        source = load(f"year,a,b\n{rows}{total}\n")
        assert contents(source)["year"] == list(range(2001, 2008))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("firm,sales\nShell,5\nBP,7\nEni,4\nTotal,9\n", 4),
        ("grade,x\nAverage,1\nGood,3\nAverage,2\n", 3),
        ("a,b\n1,1\n2,2\n3,3\n", 3),
        ("sex,x,y\nm,-,-\nf,1,2\nm,3,5\n", 3),
        ("name,x,y\nAnn,NA,NA\nBob,1,2\nCy,3,5\nDi,,\n", 4),
        ("x,y\n1,2\nNA,NA\n3,5\n", 3),
        ("a,,c\nred,big,old\nblue,small,new\n", 2),
        ("country,2019,2020\nPeru,1,2\nChad,3,5\n", 2),
        (",,y\na,b,1\nc,d,2\n", 2),
        ("0,1,2\n1.5,2.5,3\n2,3,4\n", 2),
    ],
)
def test_real_rows_are_kept(load, text, rows):
    assert len(load(text)) == rows


def test_a_total_that_does_not_add_up_is_pointed_out(load):
    assert "Row 5 is labelled 'Total'" in load(CLEAN + "Total,9,9\n").notes[0]


def test_an_unnamed_first_column_of_data_is_kept(load):
    assert load(",y\n2024-01-01,1\n2024-01-02,3\n").column("column 1").kind is Kind.DATE
    assert load(",y\na,1\na,3\n").names == ["column 1", "y"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings_that_excel_writes(load, encoding):
    assert contents(load(CLEAN.encode(encoding))) == EXPECTED


@pytest.mark.parametrize(
    "word", ["Café", "£5 off", "São Paulo", "España", "Tromsø", "Crème", "Größe", "°C µm"]
)
def test_a_late_accent_in_a_windows_file(load, word):
    source = load(("x,y\n" + "a,1\n" * 20_000 + f"{word},2\n").encode("cp1252"))
    assert set(source.column("x").levels) == {"a", word}


def test_encoding_option(load):
    content = "x,y\nŁódź,1\n".encode("cp1250")
    assert load(content, encoding="cp1250").column("x").levels == ("Łódź",)
    with pytest.raises(DataError, match="Line 2 is not valid utf-8"):
        load(content, encoding="utf-8")
    with pytest.raises(OptionError, match="encoding='klingon'"):
        load(content, encoding="klingon")


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, zipped, lambda b: pa.compress(b, "zstd", True)],
)
def test_compressed_files(load, pack, monkeypatch):
    assert contents(load(pack(CLEAN.encode()))) == EXPECTED
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 2**20)
    with pytest.raises(DataError, match="unpacks to more than 1 MB"):
        load(pack(b"0" * 2**21))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    source = read("-", ReadOptions())
    assert contents(source) == EXPECTED
    assert source.path is None


def test_one_column_is_not_split(load):
    assert contents(load("x\n1,5\n2,25\n")) == {"x": [1.5, 2.25]}
    assert contents(load("home town\nNew York\nSan Jose\n"))["home town"][0] == "New York"


def test_a_late_fraction_is_not_rounded(load):
    for separator in ",;":
        text = "x,y\n" + "1,2\n" * 30_000 + "1.6,2\n"
        assert load(text.replace(",", separator)).column("x").values[-1] == 1.6


def test_ambiguous_numbers_need_evidence_or_the_option(load):
    text = "x;y\n1.234;1\n12.500;2\n"
    with pytest.raises(DataError, match=r"'1\.234' in row 2.*decimal=\",\" for 1234"):
        load(text).column("x")
    assert contents(load(text, decimal=","))["x"] == [1234, 12500]
    assert contents(load(text, decimal="."))["x"] == [1.234, 12.5]
    assert contents(load(text + "7;2,5\n"))["x"] == [1234, 12500, 7]
    assert contents(load(text.replace(";", ",")))["x"] == [1.234, 12.5]


def test_rows_are_named_by_their_line(load):
    source = load('Title\n\nx,y\n1,a\n\n2,"two\nlines"\n3.5,b\nabout 4,c\n')
    assert [source.row_name(row) for row in range(4)] == ["4", "6", "8", "9"]
    assert source.column("y").levels == ("a", "b", "c", "two lines")
    with pytest.raises(MixedColumn, match="'x' has 'about 4' in row 9"):
        source.column("x")


def test_short_rows_are_padded_and_stated(load):
    source = load("x,y,z\n1,2,3\n4,5\n7,9,9\n")
    assert contents(source)["z"] == [3, None, 9]
    assert "starting with row 3" in source.notes[0]


def test_na_is_a_label_where_the_model_has_one(load):
    assert load("region,x\nNA,1\n").column("region", Kind.CATEGORICAL).levels == ("NA",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,\n", "is empty"),
        ("x,y\n", "no rows"),
        ("x,y,x\n1,2,3\n", "Row 1 has the duplicate name 'x' for columns 1 and 3"),
        ("a,1\nb,2\n", "Add a row of names"),
        ("Peru,2019\nChad,2020\n", "Add a row of names"),
        ("1.5,a\n2.5,b\n", "Add a row of names"),
        ("x,y\n1,a\n2,b,c\n3,d\n", "Row 3 has 3 fields but the header has 2"),
        ('x,y\n1,a\n2,"b\n3,c\n', "Row 3 .* quotation mark"),
        ('[{"x": 1, "y": 2}]', "not a table"),
        (bytes(range(256)) * 4, "not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
        (b"PAR1\x15 and no more", "damaged"),
    ],
)
def test_bad_files_are_refused_with_the_cause(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


def test_bad_paths(tmp_path):
    (tmp_path / "sales.csv").write_text("x\n1\n")
    cases = {
        tmp_path / "sale.csv": "Did you mean 'sales.csv'",
        (tmp_path / "sales.csv").as_uri(): "is a URL",
    }
    for path, message in cases.items():
        with pytest.raises(DataError, match=message):
            read(path, ReadOptions())


@QUICK
@given(
    st.lists(st.floats(allow_nan=False), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_floats_round_trip_exactly(load, numbers, marks, quoting):
    (separator, decimal), numbers, text = marks, [0.5, *numbers], io.StringIO()
    rows = [("a, b; c", repr(number).replace(".", decimal)) for number in numbers]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("label", "x"), *rows])
    assert contents(load(text.getvalue())) == {"label": ["a, b; c"] * len(rows), "x": numbers}


@QUICK
@given(
    st.lists(
        st.sampled_from([*',,;\t\n\n\r" a1.-%é\0', "Total", "NA", "2024-01-31", "1,5", "kg"]),
        max_size=40,
    )
)
def test_any_text_gives_a_table_or_a_plain_refusal(load, pieces):
    try:
        contents(load("".join(pieces)))
    except FormselError as error:
        assert "damaged" not in str(error)


@pytest.mark.parametrize(
    ("name", "cell", "encoding"),
    [
        ("Größe", "£{}", "cp1252"),
        ("price", "¥{}", "cp1252"),
        ("°C", "{}", "cp1252"),
        ("band", "{} à 99", "cp1252"),
        ("band", "18–{}", "cp1252"),
        ("цена", "{}", "cp1251"),
        ("answer", "да {}", "cp1251"),
    ],
)
def test_a_few_symbols_among_numbers_do_not_change_the_code_page(load, name, cell, encoding):
    text = f"n,{name}\n" + "".join(f"{i},{cell.format(i * 7)}\n" for i in range(400))
    assert contents(load(text.encode(encoding))) == contents(load(text))


ANSWERS = "".join(f"{20 + i},{['No', 'Yes'][i % 2]},{i % 5}\n" for i in range(30))
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(3))


@pytest.mark.parametrize(
    "rows",
    [
        f"How old are you?,Do you cycle?,Rate us\n{IMPORT_IDS}",
        f"Age,Cycles,\n{IMPORT_IDS}",
        "How old are you?,Do you cycle?,Rate us",
        "Open-Ended Response,Response,Response",
        ",Response,",
    ],
)
def test_a_survey_tools_further_header_rows_are_no_respondents(load, rows):
    source = load(f"Q1,Q2,Q3\n{rows}\n{ANSWERS}")
    assert contents(source) == contents(load(f"Q1,Q2,Q3\n{ANSWERS}"))
    assert "Row 2 was left out" in source.notes[0]


def test_a_question_with_several_items_names_each(load):
    source = load(f"Age,Do you,\nOpen-Ended Response,cycle,swim\n{ANSWERS}")
    assert (source.names, len(source)) == (["Age", "Do you - cycle", "Do you - swim"], 30)


@pytest.mark.parametrize("first", [",Maybe,", "unknown,Maybe,unknown", ",Response,\n1,Response,2"])
def test_an_odd_first_respondent_is_kept(load, first):
    assert len(load(f"Q1,Q2,Q3\n{first}\n{ANSWERS}")) == 31 + first.count("\n")


@pytest.mark.parametrize("header", ["3-4,7,36-40", [3, 4, 7, 36, 37]])
def test_header_names_its_row_and_the_rows_to_skip(load, header):
    first, second, *rest = ANSWERS.splitlines(keepends=True)
    odd = f'1;2;"3\n4,5,6\nQ1,Q2,Q3\n1,2,3\n{first}{second}a,b,c,d\n{"".join(rest)}9,9,9\n"end'
    source = load(odd, header=header)
    assert contents(source) == contents(load(f"Q1,Q2,Q3\n{ANSWERS}"))
    assert source.row_name(2) == "8"


@pytest.mark.parametrize("header", [0, -1, "x", "3-1", True, 2.5, [], 500])
def test_a_wrong_header_is_explained(load, header):
    with pytest.raises(OptionError, match="header="):
        load(CLEAN, header=header)


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize("note", ["plain", "two\nlines, NA, here"])
def test_a_bare_na_among_quoted_text_is_a_gap_as_r_writes_it(load, separator, note):
    rows = [
        ['"land"', '"x"', '"note"'],
        ['"NA"', "1", f'"{note}"'],
        ["NA", "NA", '"b"'],
        ['"ZA"', "3", "NA"],
    ]
    found = contents(load("".join(separator.join(row) + "\n" for row in rows)))
    assert found == {
        "land": ["NA", None, "ZA"],
        "x": [1, None, 3],
        "note": [note.replace("\n", " "), "b", None],
    }


@pytest.mark.parametrize(
    "raised", [TimeoutError, SystemError, AssertionError, KeyError, BaseException]
)
def test_a_hosts_timeout_or_a_bug_is_not_blamed_on_the_file(load, monkeypatch, raised):
    def fail(*given):
        raise raised

    monkeypatch.setattr(files, "unpacked", fail)
    with pytest.raises(raised) as caught:
        load(CLEAN)
    assert caught.type is raised
