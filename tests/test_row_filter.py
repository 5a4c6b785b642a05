"""`where=` gives what passing the filtered table gives."""

import pickle

import numpy as np
import pandas as pd
import pytest

import formsel
from formsel.data.reading import read
from formsel.options.analysis import Options
from formsel.pipeline.row_filter import filtered
from tests.chunked import assert_same_selection, saved
from tests.commands import command
from tests.samples import mixed

pytestmark = pytest.mark.usefixtures("few_reruns")

FORMULA = "y ~ a + b + c + g | backward()"
WHERE = "year >= 2020 & region != 'West'"


@pytest.fixture(scope="module")
def frame():
    rng, rows = np.random.default_rng(0), 400
    table = mixed(3, rows).assign(
        year=np.sort(rng.integers(2017, 2024, rows)),
        region=rng.choice(np.array(["West", "East", "North", None]), rows),
        sold=pd.Timestamp("2023-12-20") + pd.to_timedelta(rng.integers(0, 600, rows), "h"),
        flag=rng.random(rows) < 0.5,
        n=np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 5, rows)),
    )
    return table.assign(
        **{"unit price": table.a, "in": table.b},
        zoned=table.sold.dt.tz_localize("Asia/Tokyo"),
        digits=table.sold.dt.strftime("%Y%m%d").astype(int),
        cohort=pd.Categorical(table.year),
    )


def wanted(frame):
    return (frame.year >= 2020) & frame.region.isin(["East", "North"])


CONDITIONS = {
    WHERE: wanted,
    "year >= 2020 AND region <> 'west'": wanted,
    'YEAR => 2020 && not region = "West"': wanted,
    "(year > 2019) & ~(region == 'West')": wanted,
    "year >= '2020' and region not in ('West',)": wanted,
    "cohort >= 2020 & region in ['East', 'North']": wanted,
    "year %in% 2020:2023 & region %in% c('East', 'North')": wanted,
    "year + 1 in (2019, 2021)": lambda f: f.year.isin([2018, 2020]),
    "2018 < year <= 2021": lambda f: f.year.between(2019, 2021),
    "n > 2 or flag": lambda f: (f.n > 2) | f.flag,
    "!(n > 2 & flag)": lambda f: (f.n <= 2) | ~f.flag,
    "!(n %in% c(1, 2))": lambda f: f.n.isin([0, 3, 4]),
    "region != 'West' || is.na(region)": lambda f: f.region != "West",
    "is.na(n) == FALSE & flag = true": lambda f: f.n.notna() & f.flag,
    "not (n / n < 1)": lambda f: f.n > 0,
    "n > mean(n) & flag": lambda f: (f.n > f.n.mean()) & f.flag,
    "round(a, digits=1) = 0.5": lambda f: f.a.round(1) == 0.5,
    "`unit price` < -0.5 and in > 0": lambda f: (f.a < -0.5) & (f.b > 0),
    "sold >= '2024-01-01'": lambda f: f.sold >= "2024-01-01",
    "'2024-01-02 13:00' >= sold": lambda f: f.sold <= "2024-01-02 13:00",
    "zoned >= '2024-01-01'": lambda f: f.sold >= "2024-01-01",
    "digits >= '2024-01-01'": lambda f: f.sold >= "2024-01-01",
    "month(zoned) == 'December'": lambda f: f.sold.dt.month == 12,
}


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    return saved(
        frame.drop(columns="cohort").assign(cohort=frame.year), tmp_path_factory.mktemp("t")
    )


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_condition_keeps_the_rows_that_pandas_does(frame, folder, condition):
    options = Options.of({"where": condition})
    for data in (frame, folder):
        source, _ = filtered(read(data, options), options)
        kept = source.chunks.gather(lambda chunk: chunk.frame["y"].tolist())
        assert kept == frame.y[CONDITIONS[condition](frame)].tolist()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("region == West", "put it in quotes: 'West'"),
        ("region != 'Wset'", "Did you mean 'West'"),
        ("yaer > 2020", "Did you mean 'year'"),
        ("sold > 2024-01-01", "a date in quotes"),
        ("sold > '31/01/2024'", "as '2024-01-31'"),
        ("sold > '20240131'", "as '2024-01-31'"),
        ("year(sold) == 2024", "For a year"),
        ("is.na(TRUE) & flag", "with one column"),
        ("n is not null", r"is\.na\(x\)"),
        ("n == NA", r"is\.na\(x\)"),
        ("n.isna()", r"is\.na\(x\)"),
        ("year between 2019 and 2021", "x >= 1 & x <= 5"),
        ('"unit price" > 0', "backticks"),
        ('"unit price" > 0 & flag', "backticks"),
        ("unit price > 0", "`unit price`"),
        ("region", "neither true nor false"),
        ("year == 2019 | 2020", "neither true nor false"),
        ("region > 'East'", "Labels have no order"),
        ("region == ['East', 'West']", "%in%"),
        ("year == 'new'", "holds numbers"),
        ("year >", "ends too early"),
        ("open('x') > year", "not a function"),
        ("year > 2030", "keeps none of the table's 400 rows"),
    ],
)
def test_a_mistake_shows_the_right_spelling(frame, condition, message):
    with pytest.raises(formsel.FormselError, match=message) as raised:
        formsel.select(FORMULA, frame, where=condition)
    assert str(raised.value).startswith("where=")


@pytest.mark.parametrize("form", ["frame", "parquet", "csv", "dask"])
def test_the_selection_is_that_of_the_filtered_table(frame, tmp_path, form):
    table = frame[[*"abcgy", "year", "region"]]
    data, given = table.set_axis([7] * len(table)), {"weights": np.arange(len(table)) % 5 + 1}
    if form == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=4)
        given = {}
    elif form != "frame":
        data = saved(table, tmp_path, form)
    fit = formsel.select("y ~ . | backward()", data, where=WHERE, **given)
    cut = {key: each[wanted(frame)] for key, each in given.items()}
    assert_same_selection(fit, formsel.select("y ~ . | backward()", table[wanted(frame)], **cut))
    note = f"Only rows where {WHERE} were used: {wanted(frame).sum()} of the table's 400 rows."
    assert note in " ".join(repr(fit).split())
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)  # noqa: S301


def test_a_fault_in_a_row_that_goes_does_no_harm_and_others_keep_their_line(frame, tmp_path):
    table = frame[["y", "a", "year"]].astype({"a": object})
    table.loc[[0, 399], "a"] = "broken"
    table.to_csv(path := tmp_path / "t.csv", index=False)
    audit = formsel.check(path, "y", where="year == 2020")
    assert audit.faults == {}
    assert "constant" in audit.columns.set_index("column").loc["year", "note"]
    with pytest.raises(formsel.DataError, match="in row 401"):
        formsel.select("y ~ a", path, where="year >= 2020")


def test_new_and_later_rows_are_not_filtered(frame):
    early = frame[frame.year < 2020]
    fit = formsel.select(FORMULA, frame, where=WHERE, validate_on=early)
    plain = formsel.select(FORMULA, frame[wanted(frame)], validate_on=early)
    assert fit.validation["r2"] == pytest.approx(plain.validation["r2"])
    assert fit.predict(frame).notna().all()


def test_the_commands_and_a_build_by_segment_say_so(frame, tmp_path):
    frame[[*"abcghy", "year", "region"]].to_csv(path := tmp_path / "t.csv", index=False)
    for arguments in (["check", path, "--target", "y"], ["compare", path, "y ~ a + b"]):
        assert "Only rows where" in command(*arguments, "--where", WHERE).stdout
    assert "--where keeps none" in command("run", path, FORMULA, "--where", "a > 99").stderr
    keys = {"data": "t.csv", "formula": FORMULA, "outputs": "r.html", "by": "h", "where": WHERE}
    lines = [*(f'{key} = "{text}"' for key, text in keys.items()), "resamples = 5", "folds = 3"]
    (tmp_path / "r.toml").write_text("\n".join(lines))
    for built in formsel.build(tmp_path / "r.toml"):
        assert built.fit.metrics["rows_read"] == (wanted(frame) & (frame.h == built.segment)).sum()
        assert "Only rows where year &gt;= 2020" in built.paths[0].read_text(encoding="utf-8")


def test_a_refit_keeps_to_the_same_kind_of_rows(frame):
    fit = formsel.select(FORMULA, frame, where=WHERE, resamples=5, folds=3)
    assert formsel.refit(fit, frame).metrics["rows_read"] == wanted(frame).sum()
    assert formsel.refit(fit, frame, where="").metrics["rows_read"] == len(frame)


@pytest.mark.parametrize("data", ["t.csv", "parts"])
def test_a_build_has_no_segment_that_the_condition_empties(frame, tmp_path, data):
    table = frame[[*"abcgy", "year", "region"]]
    table.to_csv(tmp_path / "t.csv", index=False)
    saved(table, tmp_path / "parts")
    keys = {"data": data, "formula": FORMULA, "outputs": "r.md", "by": "region", "where": WHERE}
    lines = [*(f'{key} = "{text}"' for key, text in keys.items()), "resamples = 5", "folds = 3"]
    (tmp_path / "r.toml").write_text("\n".join(lines))
    rows = {x.segment: x.fit.metrics["rows_read"] for x in formsel.build(tmp_path / "r.toml")}
    assert rows == frame.region[wanted(frame)].value_counts().to_dict()
