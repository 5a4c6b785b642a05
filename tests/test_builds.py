"""`formsel init` and `formsel build`."""

import json
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import openpyxl
import pytest

import formsel
from formsel.api.builds.config import read_config
from formsel.errors import DependencyError
from formsel.report.writers import pdf
from tests.commands import command, python
from tests.reports import Page, needs_pango
from tests.samples import mixed, noise

CONFIG = 'data = "t.csv"\nformula = "y ~ ."\nresamples = 3\nfolds = 3\n'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    mixed(1, 160).assign(y=lambda f: f.y + 2 * f.a).to_csv(tmp_path / "project/t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "project"


def build(folder, text, *arguments):
    (folder / "r.toml").write_text(text, encoding="utf-8")
    return command("build", "project/r.toml", *arguments)


def init(folder, frame, target, *flags):
    frame.to_csv(folder / "t.csv", index=False)
    arguments = "project/t.csv", "--target", target, "-o", "project/r.toml", "--resamples", "3"
    result = command("init", *arguments, "--folds", "3", *flags)
    assert result.exit_code == 0, result.output
    return (folder / "r.toml").read_text(encoding="utf-8")


@pytest.fixture
def without_pango(monkeypatch):
    def refuse():
        raise DependencyError("PDF needs the Pango library.")

    monkeypatch.setattr(pdf, "WRITER", pdf.WRITER._replace(require=refuse))


def test_init_puts_the_labels_first_and_builds_unedited(folder, without_pango):
    frame = mixed(1).rename(columns={"a": "mass_kg", "y": "Net Sales"}).assign(id=range(80))
    frame["Net Sales"] += 3 * frame["mass_kg"]
    text = init(folder, frame, "net sales")
    config = tomllib.loads(text)
    assert list(config) == ["row", "columns", "data", "formula", "outputs", "resamples", "folds"]
    assert list(config["columns"])[:2] == ["Net Sales", "mass_kg"]
    assert set(config["columns"]) == set(frame)
    assert config["columns"]["mass_kg"] == {"label": "mass", "unit": "kg"}
    assert config["columns"]["g"] == {"label": "g"}
    assert "held out, identifier" in text
    assert config["outputs"] == ["r.html", "r.json"]
    assert build(folder, text + 'title = "Added at the end"').exit_code == 0
    assert "Added at the end" in (folder / "r.html").read_text(encoding="utf-8")
    plain = formsel.select("`Net Sales` ~ .", folder / "t.csv", resamples=3)
    assert list(formsel.load(folder / "r.json").effects.sentence) == list(plain.effects.sentence)


@needs_pango
def test_init_asks_for_a_pdf_and_replaces_no_config_unless_forced(folder):
    assert "r.pdf" in tomllib.loads(init(folder, mixed(1), "y"))["outputs"]
    (folder / "r.toml").write_text("mine")
    again = command("init", "project/t.csv", "-t", "y", "-o", "project/r.toml")
    assert "--force" in again.stderr
    assert (folder / "r.toml").read_text() == "mine"
    assert init(folder, mixed(1), "y", "--force") != "mine"


def test_init_keeps_users_text_as_text(folder, without_pango):
    names = {"a": 'say "hi"\\ # [x]', "b": "{{ 7 * 7 }}.b", "c": "größe\x7f"}
    frame = mixed(1, 160).rename(columns=names)
    event = 'gone" \\ {{ x }}'
    frame["y"] = (frame["y"] > frame["y"].median()).map({True: event, False: "here"})
    frame = frame.rename(columns={"y": "y\x1b[2J"})
    text = init(folder, frame, "y\x1b[2J", "--event", event, "--where", 'g != "r"')
    config = tomllib.loads(text)
    assert set(config["columns"]) == set(frame)
    assert (config["event"], config["where"]) == (event, 'g != "r"')
    assert f"# What a row did if y [2J is {event}," in text
    result = build(folder, text.replace('event_phrase = ""', 'event_phrase = "left"'))
    assert result.exit_code == 0, result.output
    assert "that left" in result.stdout


def test_init_labels_only_the_kept_columns_of_a_wide_table(folder, without_pango):
    frame = noise(100, 500).assign(y=lambda f: f.y + 2 * f.x7 - 2 * f.x480)
    text = init(folder, frame, "y")
    assert list(tomllib.loads(text)["columns"]) == ["y", "x7", "x480"]
    assert "The other 498" in text
    assert len(text.splitlines()) < 25


def test_init_finds_the_table_from_another_folder(folder, without_pango):
    (folder / "t.csv").rename(folder / "~t.csv")
    for config in (Path("project/~r.toml"), Path("elsewhere/deep/r.toml")):
        assert command("init", "project/~t.csv", "-t", "y", "-o", config).exit_code == 0
        (job,) = read_config(config)
        assert job.data.samefile(folder / "~t.csv")
        assert job.outputs[0] == config.with_suffix(".html")


def test_several_reports_share_settings_and_data_can_be_swapped(folder):
    text = (
        CONFIG
        + """
        [columns.a]
        label = "advertising"
        [[report]]
        outputs = "one.md"
        [[report]]
        formula = "y ~ a | all_in()"
        outputs = ["out/two.json"]
        columns.a.unit = "kg"
    """
    )
    mixed(2, 50).assign(y=lambda f: f.y + 9 * f.a).to_csv("other.csv", index=False)
    result = build(folder, text, "--data", "other.csv", "--json")
    assert [each["outputs"] for each in json.loads(result.stdout)] == [
        ["project/one.md"],
        ["project/out/two.json"],
    ]
    assert "advertising" in (folder / "one.md").read_text(encoding="utf-8")
    two = formsel.load(folder / "out/two.json")
    assert two.metrics["rows"] == 50
    assert re.search(r"advertising.*\d\skg", two.effects.sentence[0])


def test_a_report_per_segment_stays_in_its_folder(folder):
    labels = ["../../out", "North", "North!", "index", "<b>", None]
    frame = noise(181, 2).assign(y=lambda f: f.y + 2 * f.x1, region=[*labels * 30, "alone"])
    frame.to_csv(folder / "t.csv", index=False)
    result = build(folder, CONFIG + 'by = "Region"\noutputs = ["sales.html", "models/sales.json"]')
    assert result.exit_code == 1
    assert "alone: The response y is the same in the 1 row" in result.stderr
    written = sorted(path.relative_to(folder).as_posix() for path in folder.parent.rglob("*.html"))
    assert [re.sub("-[0-9a-f]{6}", "-#", path) for path in written] == [
        f"sales/{name}.html"
        for name in ("b-#", "index-#", "index", "missing", "north-#", "north", "out-#")
    ]
    index = Page(folder / "sales/index.html")
    links = [each["href"] for tag, each in index.tags if tag == "a"]
    assert len(links) == 13  # with the table's CSV
    assert all((folder / "sales" / link).exists() for link in links)
    assert formsel.load(folder / "models/sales/missing.json").metrics["rows"] == 30


def test_a_segment_keeps_its_file_name_and_a_failed_one_keeps_no_file(folder):
    def built(labels):
        noise(len(labels), 1).assign(grade=labels).to_csv(folder / "t.csv", index=False)
        (folder / "r.toml").write_text(CONFIG + 'by = "grade"\noutputs = ["out.json"]')
        return {each.segment: each.paths for each in formsel.build(folder / "r.toml")}

    first = built(["A", "A+", "A-", "B"] * 20)
    second = built(["A+", "A-"] * 20 + ["B"])
    assert (second["A+"], second["A-"], second["B"]) == (first["A+"], first["A-"], ())
    assert not first["B"][0].exists()


def test_strict_fails_on_stop_and_still_writes(folder):
    noise(100, 3, seed=2).to_csv(folder / "t.csv", index=False)
    assert build(folder, CONFIG + 'outputs = ["r.md"]', "--strict").exit_code == 3
    assert (folder / "r.md").exists()
    assert build(folder, CONFIG + 'outputs = ["r.md"]').exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('output = "r.md"', "no key 'output'. Did you mean 'outputs'?"),
        ('outputs = "r.md"\nmissing = "dorp"', "Did you mean 'drop'?"),
        ('outputs = "r.md"\n[columns.a]\nunits = "kg"', "Did you mean 'unit'?"),
        ('outputs = "r.md"\nfunctions = 1', "no key 'functions'"),
        ("outputs = [", "not valid TOML"),
        ("", "outputs must be given"),
        ('outputs = "r.md"\n[[report]]\n[[report]]', "Two outputs"),
        ('outputs = "r.md"\n[[report]]\n[[report]]\nseed = "x"', "report 2: seed="),
        ('outputs = "r.md"\nby = "gg"', "Did you mean 'g'?"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(folder, text, message):
    result = build(folder, CONFIG + text)
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert not (folder / "r.md").exists()


def test_no_output_may_be_any_reports_input(folder):
    mixed(1).to_excel(folder / "t.xlsx", index=False)
    before = (folder / "t.xlsx").read_bytes()
    text = (
        CONFIG
        + '[[report]]\noutputs = "sub/../t.xlsx"\n[[report]]\ndata = "t.xlsx"\noutputs = "r.md"'
    )
    assert "is one of the inputs" in build(folder, text).stderr
    assert (
        "is one of the inputs"
        in command("run", "project/t.xlsx", "y ~ .", "-o", "project/t.xlsx").stderr
    )
    assert (folder / "t.xlsx").read_bytes() == before


@needs_pango
def test_the_same_inputs_give_the_same_bytes(folder):
    names = ["r.pdf", "r.html", "r.json", "r.xlsx", "r.md", "r.pptx", "r.docx"]
    (folder / "r.toml").write_text(
        CONFIG.replace("y ~ .", "y ~ a + g + h + g:h:a | all_in()") + f"outputs = {names}"
    )
    assert command("build", "project/r.toml").exit_code == 0
    first = {name: (folder / name).rename(folder / f"first-{name}") for name in names}
    # Another process has another seed for its hashes, and so another order in its sets.
    done = python("-m", "formsel", "build", "project/r.toml", PYTHONHASHSEED="random")
    assert done.returncode == 0
    assert [x for x in names if first[x].read_bytes() != (folder / x).read_bytes()] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_build_killed_while_writing_leaves_the_old_output(folder):
    (folder / "r.toml").write_text(CONFIG + 'outputs = "r.md"')
    (folder / "r.md").write_text("old")
    script = (
        "import os, formsel; os.fsync = lambda _: os.kill(os.getpid(), 9); "
        "formsel.build('project/r.toml')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert (folder / "r.md").read_text() == "old"


def test_users_text_is_no_cell_formula_and_no_markup(tmp_path):
    names = {"a": '=HYPERLINK("x")', "b": "<b>*x*|[y](z)", "g": "<r>a & b</r>"}
    frame = mixed(1).assign(y=lambda f: f.y + 3 * (f.a + f.b)).rename(columns=names)
    fit = formsel.select("y ~ .", frame, resamples=3)
    book = openpyxl.load_workbook(fit.report(tmp_path / "r.xlsx"))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == names["a"]} == {"s"}
    assert not any(cell.data_type == "f" for cell in cells)
    assert names["g"] in [cell.value for cell in cells]
    estimates = [cell.value for cell in book["coefficients"]["B"][1:]]
    assert estimates == pytest.approx(list(fit.coefficients.estimate))
    assert r"\<b\>\*x\*\|\[y\](z)" in fit.report(tmp_path / "r.md").read_text(encoding="utf-8")


def test_a_title_that_ends_a_sentence_gets_no_second_stop(tmp_path):
    frame = mixed(1).assign(y=lambda f: f.y + 3 * f.a)
    fit = formsel.select("y ~ a | all_in()", frame, resamples=2, folds=2)
    page = fit.report(tmp_path / "r.md", columns={"a": {"title": "Why?"}})
    assert "1. **Why?** " in page.read_text(encoding="utf-8")


def test_a_stored_config_still_builds(folder):
    stored = Path(__file__).parent / "stored/config-1.toml"
    (built,) = json.loads(build(folder, stored.read_text(encoding="utf-8"), "--json").stdout)
    assert built["kept"] == ["a", "g"]
