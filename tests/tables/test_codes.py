"""Values that look like amounts and are not: codes, lists of answers, and codes for no answer."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import formsel
from tests.commands import command
from tests.samples import noise

ROWS = 300
RNG = np.random.default_rng(0)


@pytest.fixture
def audit(tmp_path):
    def audit(values, name="x", **saving):
        noise(ROWS, 1).assign(**{name: values}).to_csv(tmp_path / "t.csv", index=False, **saving)
        return formsel.check(tmp_path / "t.csv", "y").columns.set_index("column").loc[name]

    return audit


def drawn(*values):
    return list(RNG.choice(np.array(values, dtype=object), ROWS))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("doors", [*drawn(2, 3, 4, 5)[1:], "van"]),
        ("litres", [*drawn(1.4, 1.6, 2.0)[1:], "electric"]),
        ("channels", drawn("1", "2", "3", "1,2", "1,3", "2,3")),
        ("channels", drawn("1", "2", "12", "2,1", "1,12", "1,2,12")),
        ("account", drawn(*(f"1234567890123456789{k}" for k in range(4)))),
        ("account", drawn(*(f"12345678901234567{k}" for k in range(4)))),
        ("store", [*drawn(*range(1, 46))[1:], "online"]),
        ("item", drawn(*range(85100, 85130), "85123A", "85124B", "85125C")),
    ],
)
def test_codes_and_lists_are_categories(audit, name, values):
    found = audit(values, name)
    assert (found.kind, found.distinct) == ("categorical", len(set(values)))


@pytest.mark.parametrize("values", [drawn("1,5", "2,5", "3", "2"), drawn("1,2", "2,0", "3,3")])
def test_a_decimal_comma_beside_decimal_points_is_still_a_number(audit, values):
    assert audit(values).kind == "numeric"


def test_a_list_is_a_decimal_where_the_table_uses_the_comma(audit):
    assert (
        audit(drawn(1.0, 2.0, 1.2, 2.1), sep=";", decimal=",", float_format="%g").kind == "numeric"
    )


@pytest.mark.parametrize("prefix", ["PC ", "A/5 ", "C"])
def test_a_mostly_distinct_mix_of_codes_is_an_identifier(audit, prefix):
    found = audit([f"{prefix * (i % 5 == 0)}{17_000 + 13 * i}" for i in range(ROWS)])
    assert (found.status, found.note) == ("held out", "identifier")


@pytest.mark.parametrize("name", ["revenue per store", "staff in branch", "sales region", "x"])
@pytest.mark.parametrize("words", [["depends"], ["about 500", "12 kg", "5k"]])
def test_no_name_turns_amounts_with_a_slip_into_categories(audit, name, words):
    amounts = RNG.gamma(2, 3000, ROWS - len(words)).astype(int)
    assert audit([*words, *amounts], name).status == "unreadable"


@pytest.mark.parametrize("convert", [int, str, Decimal])
def test_long_codes_keep_their_digits_in_a_frame(convert):
    codes = np.resize([123456789012345671, 123456789012345672], 40)
    frame = noise(40, 0).assign(account=[convert(int(each)) for each in codes])
    fit = formsel.select("y ~ factor(account) | all_in()", frame)
    assert fit.coefficients.index[1] == "factor(account)[123456789012345672]"


def test_nanoseconds_and_huge_amounts_stay_numbers(audit):
    assert audit(1_700_000_000_000_000_000 + RNG.integers(10**16, size=ROWS)).kind == "numeric"
    assert audit([f"{each:.0f}" for each in RNG.gamma(2, 1e19, ROWS)]).kind == "numeric"


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y%m%dT%H%M%S",
        "%Y%m%dT%H%MZ",
        "%Y-%m-%dT%H",
        "%G-W%V-%u",
        "%GW%V%u",
        "%Y-%j",
        "%Y%jT%H",
        "%Y%m%d",
    ],
)
def test_every_iso_spelling_is_a_date(spelling, tmp_path):
    days = pd.Timestamp("2014-05-01") + pd.to_timedelta(RNG.integers(400, size=ROWS), "D")
    frame = noise(ROWS, 0).assign(day=days)
    frame.to_csv(tmp_path / "t.csv", index=False, date_format=spelling)
    found, expected = (
        formsel.select("y ~ . | all_in()", each) for each in (tmp_path / "t.csv", frame)
    )
    assert_allclose(found.predict(tmp_path / "t.csv"), expected.predict(frame))


def test_a_formula_that_computes_with_a_date_of_digits_gets_the_number():
    frame = noise(90, 0).assign(day=np.resize([20231230, 20240102, 20240305], 90))
    fit = formsel.select("y ~ I(day %/% 10000) | all_in()", frame)
    assert fit.predict(frame)[0] == pytest.approx(frame.y[::3].mean())


def test_labels_that_are_equal_under_nfkc_are_one_level():
    frame = noise(60, 0).assign(g=["\uff22\uff41\uff44", "\uff21", *np.resize(["Bad", "A"], 58)])
    fit = formsel.select("y ~ g | all_in()", frame)
    assert list(fit.coefficients.index[1:]) == ["g[Bad]"]
    assert fit.predict(frame[:2]).tolist() == fit.predict(frame[2:4]).tolist()


def with_codes(values, codes, rows):
    frame = noise(ROWS, 0).assign(x=np.array(values, dtype=float))
    frame["y"] += frame.x / frame.x.std()
    frame.loc[: rows - 1, "x"] = np.resize(codes, rows)
    return frame


@pytest.mark.parametrize(
    ("values", "codes", "rows"),
    [
        (drawn(*range(11)), [99], 30),
        (drawn(*range(11)), [77, 88, 99], 9),
        (drawn(*range(11)), [999], 1),
        (drawn(*range(1, 6)), [8, 9], 12),
        (drawn(*range(1, 6)), [-9, 99], 12),
        (drawn(*range(18, 66)), [98, 99], 20),
        (drawn(*range(30)), [999], 270),
        (RNG.gamma(2, 50, ROWS), [-9, -8, -1], 9),
        (RNG.normal(10, 8, ROWS), [-999], 2),
        (RNG.normal(10, 8, ROWS), [999.9], 4),
    ],
)
def test_a_code_for_no_answer_is_a_flagged_gap_and_is_stated(values, codes, rows):
    frame = with_codes(values, codes, rows)
    blank = frame.assign(x=frame.x.mask(frame.index < rows))
    fit = formsel.select("y ~ . | all_in()", frame)
    expected = formsel.select("y ~ . | all_in()", blank, missing="fill")
    pd.testing.assert_frame_equal(fit.coefficients, expected.coefficients)
    assert_allclose(fit.without_rows().predict(frame), expected.predict(blank))
    assert f"{codes[-1]} stand" in str(fit) or f"{codes[-1]}," in str(fit)


@pytest.mark.parametrize(
    "values",
    [
        drawn(*range(100)),
        drawn(19, 29, 49, 99),
        drawn(9.99, 19.99, 99.99),
        drawn(1, 3, 9),
        drawn(0, 99),
        drawn(*range(-9, 30)),
        [9, *drawn(0, 0, 1, 1, 2, 3, 4)[1:]],
        [99, *RNG.gamma(1, 8, ROWS - 1).round()],
        [99] * 5 + drawn(*range(18, 91))[5:],
    ],
)
def test_a_real_nine_is_left_alone(values):
    assert formsel.select("y ~ x", noise(ROWS, 0).assign(x=values)).gaps.empty


def test_codes_in_the_response_drop_their_rows_and_the_author_can_overrule():
    frame = with_codes(drawn(*range(11)), [99], 30)
    assert formsel.select("x ~ y", frame).metrics["rows"] == ROWS - 30
    assert formsel.select("y ~ x", frame, screen=False).gaps.empty
    assert formsel.select("y ~ ifelse(x == 99, 5, x)", frame).gaps.empty
    with pytest.raises(formsel.DataError, match="99 stands for no answer"):
        formsel.select("y ~ x", frame, missing="error")


def test_a_negative_bound_among_the_answers_does_not_hide_the_codes():
    frame = with_codes(drawn(*range(-8, 3)), [999], 30)
    fit = formsel.select("y ~ I(x > -5) | all_in()", frame)
    assert fit.gaps.to_numpy().tolist() == [["x", 30, "filled"]]


def test_the_last_day_of_time_is_no_date():
    days = np.datetime64("2020-01-01", "s") + RNG.integers(900, size=ROWS).astype("m8[D]")
    days[:100] = "9999-12-31T23:59:59"
    fit = formsel.select("y ~ end", noise(ROWS, 0).assign(end=days))
    assert fit.gaps.to_numpy().tolist() == [["end", 100, "filled"]]


@pytest.mark.parametrize("data", ["new", "new/a.csv"])
def test_included_columns_are_the_files_own_text(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formsel.select("y ~ x1 | all_in()", noise(50, 1)).save("m.json")
    rows = [
        "sim,zip,x1,day,note",
        "89445001021983048260,00501,1.50,2024-01-31,NA",
        "89445001021983048261,,-2,2024-02-01,+44 20",
    ]
    (tmp_path / "new").mkdir()
    (tmp_path / "new/a.csv").write_text("\n".join(rows))
    flags = [f"--include={name}" for name in rows[0].split(",")]
    written = command("predict", "m.json", data, *flags).stdout.splitlines()
    assert [line.rpartition(",")[0] for line in written] == rows


def test_many_clock_times_are_numbers_and_a_few_are_slots(audit):
    assert (
        audit([f"{i // 60}:{i % 60:02}:07" for i in RNG.integers(2_000, size=ROWS)]).kind
        == "numeric"
    )
    assert audit(drawn("6:00", "14:00", "22:00")).kind == "categorical"


@pytest.mark.parametrize("spelling", ["%Y %b", "%b-%y", "%G W%V"])
def test_months_and_weeks_as_spreadsheets_and_r_print_them_are_dates(audit, spelling):
    assert (
        audit(pd.date_range("1995-01-01", periods=ROWS, freq="MS").strftime(spelling)).kind
        == "date"
    )
