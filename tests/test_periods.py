"""Builds that have a period, compare with the build before, or set segments side by side."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import formsel
from formsel.api.builds.periods import latest_before
from tests.commands import command
from tests.samples import noise

pytestmark = pytest.mark.usefixtures("few_reruns")

CONFIG = 'formula = "y ~ x1 | all_in()"\nresamples = 1\nfolds = 2\n'
DATA = 'data = "t.csv"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(level, name="t.csv", **columns):
    frame = noise(60, 1).assign(region=["north", "south"] * 30, **columns)
    frame["y"] += 2 * frame.x1
    frame["y"] += level - frame.groupby("region").y.transform("mean")
    frame.to_csv(name, index=False)


def build(text, period=None):
    Path("r.toml").write_text(CONFIG + text, encoding="utf-8")
    return formsel.build("r.toml", period=period)


def ends(built):
    return built.changes and tuple(round(built.changes.level[key]) for key in ("old", "new"))


def test_the_period_fills_text_and_paths_and_other_braces_stay():
    write(1, "t 2024-03.csv")
    text = """
        data = "t {period}.csv"
        period = 1999
        title = "{sales} {{period}} {period}"
        notes = "Notes on {period}."
        headline = "News of {period}"
        outputs = ["{period}/r {0}.md", "m.json"]
    """
    Path("r.toml").write_text(CONFIG + text)
    (record,) = json.loads(command("build", "r.toml", "--period", "2024-03", "--json").stdout)
    page = Path("2024-03/r {0}.md").read_text(encoding="utf-8")
    wanted = ("{sales} {{period}} 2024-03", "Notes on 2024-03.", "News of 2024-03")
    assert [each for each in wanted if each not in page] == []
    assert record["period"] == formsel.load("m.json").period == "2024-03"
    assert "title" not in formsel.refit("m.json", "t 2024-03.csv").without_rows().options


def test_a_config_may_be_named_from_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(1)
    Path("r.toml").write_text(CONFIG + DATA + 'outputs = "r.md"')
    assert formsel.build("~/r.toml")[0].paths == (tmp_path / "r.md",)


def test_the_period_is_the_month_of_the_latest_date():
    write(1, day=pd.date_range("2024-01-15", periods=60))
    assert build(DATA + 'outputs = "r-{period}.json"')[0].paths == (Path("r-2024-03.json"),)
    write(1, day=pd.date_range("2024-01-15", periods=60), born=pd.Timestamp("1990-05-01"))
    with pytest.raises(formsel.OptionError, match="'day' in 2024-03 and 'born' in 1990-05"):
        build(DATA + 'outputs = "r-{period}.json"')


@pytest.mark.parametrize(
    ("text", "period", "message"),
    [
        *(
            (DATA + 'outputs = "out/{period}/r.md"', period, "cannot go in outputs")
            for period in ("..", "../x", "/x", "a\\b", "~", "*")
        ),
        (DATA + 'outputs = "r.md"\nwhere = "g == \'{period}\'"', "a' | 'b", "cannot go in where"),
        (DATA + 'outputs = "{period}.md"', None, "it has no dates. Give it with --period"),
        ('data = "{period}.csv"\noutputs = "r.md"', None, "no period is given"),
        (DATA + 'outputs = "r.md"\nperiod = 1.5', None, "must be a line of text"),
        (DATA + 'outputs = "r.md"\nchanges = "c.md"', None, "needs a saved model"),
        (DATA + 'outputs = "r.md"\nprevious = "m.json"', None, "needs a report"),
        (DATA + 'outputs = ["r.md", "m.json"]\nchanges = "r.md"', None, "Two outputs"),
        (DATA + 'outputs = "r.md"\nchanges = "c.md"\nprevious = "t.csv"', None, "not a formsel"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(text, period, message):
    write(1)
    with pytest.raises(formsel.FormselError, match=message):
        build(text, period)
    assert sorted(each.name for each in Path().iterdir()) == ["r.toml", "t.csv"]


@pytest.mark.parametrize("by", ["", 'by = "region"\n'])
@pytest.mark.parametrize("model", ["m.json", "m-{period}.json"])
def test_a_build_compares_with_the_period_before_even_when_it_is_repeated(model, by):
    text = DATA + by + f'outputs = "{model}"\nchanges = "c-{{period}}.md"'
    found = []
    for period, level in (("2024-9", 9), ("2024-9", 10), ("2024-10", 20), ("2024-10", 21)):
        write(level)
        built = build(text, period)[-1]
        found.append(ends(built))
        assert ("nothing to compare with" in built.note) == (period == "2024-9")
    assert found == [None, None, (10, 20), (10, 21)]
    assert built.paths[-1] == Path("c-2024-10/south.md" if by else "c-2024-10.md")
    assert built.paths[-1].exists()
    write(30)
    assert ends(build(text, "2024-11")[-1]) == (21, 30)


def test_without_periods_the_same_rows_are_the_same_build():
    text, found = DATA + 'outputs = "m.json"\nchanges = "c.md"', []
    for level in (10, 10, 20, 20, 30):
        write(level)
        found.append(ends(build(text)[0]))
    assert found == [None, None, (10, 20), (10, 20), (20, 30)]
    Path("kept.json").write_bytes(Path("m.json").read_bytes())
    write(42)
    Path("r.toml").write_text(
        CONFIG + DATA + 'outputs="r.md"\nchanges="c.md"\nprevious="kept.json"'
    )
    assert "from 30 to 42 (+40.0%)" in command("build", "r.toml").stdout


@pytest.mark.parametrize(
    ("periods", "now", "expected"),
    [
        (["2023-12", "2024-02", "2024-04", "final", "old-2024-02"], "2024-03", "2024-02"),
        (["Q4 2023", "Q1 2024", "Q3 2024"], "Q2 2024", "Q1 2024"),
        (["December 2023", "January 2024", "Feb 2024"], "March 2024", "Feb 2024"),
        (["March 18 2024", "March 25 2024", "April 8 2024"], "April 1 2024", "March 25 2024"),
        (["18 March 2024", "25 March 2024", "8 April 2024"], "1 April 2024", "25 March 2024"),
        (["2024-03", "2024-Q1"], "2024-03", None),
    ],
)
def test_the_latest_earlier_period_is_found(periods, now, expected):
    for period in periods:
        Path(f"m-{period}.json").touch()
    assert latest_before(Path("m-{period}.json"), now) == expected


def test_segments_are_set_side_by_side_on_the_same_comparisons():
    frame = noise(660, 2).assign(size=np.repeat([10, 2, 1], [300, 300, 60]), g=list("pq") * 330)
    frame["x1"] += np.where(frame["size"] == 1, 30, 0)
    slopes = frame["size"].map({10: 1, 2: -2, 1: 1})
    frame["y"] += slopes * frame.x1 + 2 * (frame.g == "q") * (frame["size"] != 2)
    frame.to_csv("t.csv", index=False)
    Path("r.toml").write_text(
        """
        data = "t.csv"
        formula = "y ~ x1 + x2 + g | backward(stay=0.001, keep='x2')"
        by = "size"
        outputs = "out.md"
        resamples = 1
        folds = 2
        columns.size = { label = "shop size", levels = { 1 = "=tiny", 10 = "large" } }
        columns.x1 = "footfall"
        """
    )
    formsel.build("r.toml")
    found = pd.read_csv("out/index.csv", index_col="Shop size")
    assert list(found.index) == ["'=tiny", "2", "large"]
    heading = next(each for each in found if each.startswith("Footfall: "))
    end, start = (float(x.replace("−", "-")) for x in heading[10:].split(" against "))
    kept = {2: "y ~ x1 + x2", 10: "y ~ x1 + x2 + g"}
    fits = [smf.ols(x, frame[frame["size"] == n]).fit() for n, x in kept.items()]
    expected = [np.nan, *(each.params["x1"] * (end - start) for each in fits)]
    assert found[heading].tolist() == pytest.approx(expected, nan_ok=True)
    assert found.filter(like="G: ").iloc[:, 0].isna().tolist() == [False, True, False]
    assert set(found["X2, clear or not"]) == {"unclear"}
    assert found["Average"].tolist() == pytest.approx(frame.groupby("size").y.mean().tolist())
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert [x for x in ("by shop size", "Footfall", ">large", "unclear<") if x not in page] == []
    assert "Shop size: large" in Path("out/10.md").read_text(encoding="utf-8")
