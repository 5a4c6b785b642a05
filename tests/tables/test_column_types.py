"""The kind and values that each dtype and each spelling gives."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formsel.data.column import Kind
from formsel.data.kinds.cells import MixedColumn
from formsel.data.reading import read
from formsel.errors import DataError
from formsel.options.analysis import ReadOptions

NAN = np.nan
JAN_31 = 19753
QUICK = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def typed(values, kind=None, **options):
    is_arrow = isinstance(values, pa.Array)
    data = values.to_frame("x") if isinstance(values, pl.Series) else {"x": values}
    return read(pa.table(data) if is_arrow else data, ReadOptions.of(options)).column("x", kind)


def check(column, kind, expected):
    assert column.kind is kind
    if kind.has_levels:
        assert column.labels().tolist() == expected
    else:
        assert column.values.dtype == np.float64
        np.testing.assert_array_equal(column.values, expected)


@pytest.mark.parametrize(
    "values",
    [
        *(pd.array([1, None, 3], dtype) for dtype in ("Int8", "UInt64", "Float32", "float16")),
        pd.array([1, None, 3], "int16[pyarrow]"),
        pd.arrays.SparseArray([1, NAN, 3]),
        pd.Series([1, None, 3.0], dtype=object),
        pd.to_timedelta(["24h", None, "3D"]),
        [Decimal(1), Decimal("NaN"), Decimal("3.0")],
        ["1", "N/A", " 3 "],
        pa.array([Decimal(1), None, Decimal(3)]),
        pa.array([dt.timedelta(1), None, dt.timedelta(3)]),
        pa.array([1, None, 3], pa.uint8()),
        pl.Series([1, None, 3]),
    ],
)
def test_numbers(values):
    check(typed(values), Kind.NUMERIC, [1, NAN, 3])


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1,234,567.5", 1234567.5),
        ("1.234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("-$5", -5),
        ("$ (1,200.00)", -1200),
        ("$ -", 0),
        ("12,5 EUR", 12.5),
        ("7.1%", 0.071),
        ("1.5E+03", 1500),
        ("１２．５", 12.5),  # noqa: RUF001
        (".5", 0.5),
        ("-Inf", -np.inf),
    ],
)
def test_spellings_of_numbers(text, number):
    check(typed([text, "#N/A", "-", ".", "null"]), Kind.NUMERIC, [number, NAN, NAN, NAN, NAN])


@pytest.mark.parametrize(
    "values",
    [
        pd.array([True, None, False], "boolean"),
        pd.array([True, None, False], "bool[pyarrow]"),
        [True, None, False],
        ["TRUE", "NA", "false"],
        pl.Series([True, None, False]),
    ],
)
def test_booleans(values):
    check(typed(values), Kind.BOOLEAN, ["True", None, "False"])
    check(typed(values, Kind.NUMERIC), Kind.NUMERIC, [1, NAN, 0])


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(["2024-01-31", None]).as_unit("ns"),
        pd.to_datetime(["2024-01-31 01:00", None]).tz_localize("Europe/Paris"),
        pd.PeriodIndex(["2024-01-31", None], freq="D"),
        np.array(["2024-01-31", "NaT"], "datetime64[D]"),
        [dt.date(2024, 1, 31), None],
        pa.array([dt.date(2024, 1, 31), None]),
        pa.array([dt.date(2024, 1, 31), None], pa.date64()),
        pa.array([dt.datetime(2024, 1, 31), None], pa.timestamp("ms", "UTC")),
        pl.Series([dt.date(2024, 1, 31), None]),
        *(
            [text, "n/a"]
            for text in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"),
                *("Wednesday, January 31, 2024", "31JAN2024", "2024-01-31T01:00:00+01:00"),
                "1/31/2024 12:00 AM",
            )
        ),
    ],
)
def test_dates(values):
    check(typed(values), Kind.DATE, [JAN_31, NAN])


def test_months_quarters_and_times():
    for text in ("2024-01", "Jan 2024", "2024Q1", "Q1 2024"):
        check(typed([text]), Kind.DATE, [JAN_31 - 30])
    check(typed(["2024-01-31 6:00 pm"]), Kind.DATE, [JAN_31 + 0.75])


def test_day_and_month_are_settled_by_evidence_or_the_option():
    with pytest.raises(DataError, match=r"'01/02/2024' in row 0.*\"dmy\" for 2024-02-01"):
        typed(["01/02/2024"])
    check(typed(["01/02/2024"], date_order="mdy"), Kind.DATE, [JAN_31 - 29])
    check(typed(["01/02/2024", "31/01/2024"]), Kind.DATE, [JAN_31 + 1, JAN_31])
    source = read({"x": ["01/02/2024"], "other": ["31/01/2024"]}, ReadOptions())
    check(source.column("x"), Kind.DATE, [JAN_31 + 1])


@pytest.mark.parametrize(
    "labels",
    [
        ["None", "NA", "-", "brick"],
        ["yes", "no"],
        ["1", "2", "2", "3+"],
        ["1", "2", "Other"] * 4,
        ["2009-10", "2010-11", "2012-13"],
        ["1.2.10", "1.3.11"],
    ],
)
def test_labels_stay_labels(labels):
    padded = [f" {label} " for label in labels]
    check(typed([*padded, "", None]), Kind.CATEGORICAL, [*labels, None, None])


def test_given_level_order_is_kept():
    levels = ["low", "mid", "high"]
    for values in (
        pd.Categorical(["high", "low"], levels),
        pl.Series(["high", "low"], dtype=pl.Enum(levels)),
    ):
        column = typed(values)
        check(column, Kind.CATEGORICAL, ["high", "low"])
        assert column.levels == tuple(levels)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "oops", "4"], r"'x' has 'oops' in row 2, which is not a number.*categorical="),
        ([1.5, 2.5, "<0.1"], "'<0.1' in row 2"),
        ([*map(str, range(20)), *["ask"] * 30], "'ask' in row 20.*one of 30"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "'2024-02-30' in row 2, which is not a date"),
        (["1.5", "2,5"], "'2,5' in row 1, which does not agree with '1.5' in row 0"),
        (["31/01/2024", "01/31/2024"], "does not agree"),
        (["5%", "6%", "7"], "'7' in row 2 but '5%' in row 0"),
        (["$5", "€6"], "one unit"),
    ],
)
def test_mixed_columns_name_the_cell(values, message):
    with pytest.raises(MixedColumn, match=message):
        typed(values)


@pytest.mark.parametrize(
    "values", [[[1], [2]], [{"a": 1}], [1j], [b"x"], pa.array([[1]]), pa.array([{"a": 1}])]
)
def test_values_that_no_model_can_use(values):
    with pytest.raises(DataError, match=r"Column 'x' has a value of type \w+ in row 0"):
        typed(values)


@pytest.mark.parametrize(
    "values", [[100, 20, None], [100.0, 20.0, NAN], ["100", "20.0", "NA"], [100, "20", ""]]
)
def test_codes_give_the_same_levels_however_they_arrive(values):
    column = typed(values, Kind.CATEGORICAL)
    check(column, Kind.CATEGORICAL, ["100", "20", None])
    assert column.levels == ("20", "100")


def test_long_codes_stay_distinct():
    codes = [2**60, 2**60 + 1]
    assert typed(codes, Kind.CATEGORICAL).levels == tuple(map(str, codes))


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("values", [[None], [NAN], [""], [pd.NaT], pa.nulls(1), []])
def test_an_empty_column_takes_any_kind(kind, values):
    column = typed(values, kind)
    assert column.kind is kind
    assert column.gaps().tolist() == [True] * len(values)


def test_coercion_to_the_kind_seen_in_training():
    check(typed([1.0, 0.0], Kind.BOOLEAN), Kind.BOOLEAN, ["True", "False"])
    check(typed([True], Kind.CATEGORICAL), Kind.CATEGORICAL, ["True"])
    check(typed(pd.Categorical(["2.5"]), Kind.NUMERIC), Kind.NUMERIC, [2.5])
    for values, kind in (([2], Kind.BOOLEAN), ([45000], Kind.DATE), (["a"], Kind.NUMERIC)):
        with pytest.raises(DataError, match=r"Column 'x' has .* in row 0"):
            typed(values, kind)


def test_a_frame_and_its_source_do_not_affect_each_other():
    frame = pd.DataFrame({0: [1.0, 2.0], ("a", "b"): ["u", "v"]}, index=["r", "r"])
    source = read(frame, ReadOptions())
    frame.iloc[0, 0] = 9.0
    assert list(frame.columns) == [0, ("a", "b")]
    assert source.names == ["0", "a_b"]
    assert source.column("0").values.tolist() == [1, 2]
    assert list(source.frame.index) == ["r", "r"]
    assert source.row_name(1) == "r"


def test_float_columns_are_not_copied():
    source = read(pd.DataFrame({"x": [1.0, 2.0]}), ReadOptions())
    assert np.shares_memory(source.column("x").values, source.frame["x"].to_numpy())


def test_a_dict_of_single_values_is_one_row():
    assert len(read({"x": 1.5, "town": "Bern"}, ReadOptions())) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "not NoneType"),
        (np.ones((2, 2)), "not ndarray"),
        (pd.Series([1]), "not Series"),
        ({}, "no columns"),
        ({"a": [1], "b": [1, 2]}, "equal length"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "duplicate name '1'"),
    ],
)
def test_what_is_no_table(data, message):
    with pytest.raises(DataError, match=message):
        read(data, ReadOptions())


@QUICK
@given(
    st.lists(
        st.one_of(
            *(st.none(), st.booleans(), st.integers(), st.floats(), st.decimals(), st.text()),
            *(
                st.datetimes(),
                st.timedeltas(),
                st.times(),
                st.text("0123456789.,-/%$ e", max_size=10),
            ),
        ),
        max_size=6,
    ),
    st.sampled_from([None, *Kind]),
)
def test_any_objects_give_a_column_or_a_data_error(cells, kind):
    try:
        column = typed(pd.Series(cells, dtype=object), kind)
    except DataError:
        return
    assert len(column) == len(cells)
    assert kind in (None, column.kind)


@QUICK
@given(st.dates(dt.date(1700, 1, 1), dt.date(2200, 1, 1)), st.sampled_from(["dmy", "mdy", "ymd"]))
def test_any_date_reads_back_in_its_order(date, order):
    text = date.strftime({"dmy": "%d/%m/%Y", "mdy": "%m-%d-%Y", "ymd": "%Y.%m.%d"}[order])
    check(typed([text], date_order=order), Kind.DATE, [(date - dt.date(1970, 1, 1)).days])
