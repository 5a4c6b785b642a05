"""The docs' code runs, their links lead somewhere, and the examples build."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import formsel
from formsel.design.functions import FUNCTIONS
from formsel.options.analysis import Options
from tests.commands import command, python
from tests.reports import needs_pango

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(python|sh|toml)\n(.*?)```", re.DOTALL)
OUTPUT = re.compile(r"```text\n(.*?)```", re.DOTALL)


ESTIMATORS = ("FormulaClassifier", "FormulaRegressor", "TermSelector")


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(
        ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("reports")
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "page", [each for each in PAGES if BLOCK.search(text_of(each))], ids=lambda page: page.name
)
def test_the_code_on_each_page_runs(page, checkout, capsys):
    for language, code in BLOCK.findall(text_of(page)):
        Path(f"block.{language}").write_text(code, encoding="utf-8")
        if language == "python":
            runpy.run_path("block.python")
        for line in (
            ["build block.toml"]
            if language == "toml"
            else re.findall(r"(?:^|bin/)formsel (.*)", code, re.M)
        ):
            result = command(*shlex.split(line))
            assert result.exit_code == 0, result.output
    printed = capsys.readouterr().out
    assert [each for each in OUTPUT.findall(text_of(page)) if each not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
        headings = re.findall(r"^#+ (.*)", text_of(page.parent / target if target else page), re.M)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_option_and_function_is_documented():
    options = text_of(ROOT / "docs/api.md") + text_of(ROOT / "docs/reports.md")
    assert [each.name for each in fields(Options) if f"`{each.name}`" not in options] == []
    assert [
        name for name in FUNCTIONS if f"`{name}" not in text_of(ROOT / "docs/formulas.md")
    ] == []


@needs_pango
@pytest.mark.parametrize(
    ("name", "words"),
    [("homes", "living area"), ("loans", "interest rate"), ("visits", "doctor visits")],
)
def test_the_examples_build(name, words, checkout):
    (built,) = formsel.build(f"examples/{name}.toml")
    assert built.fit.verdict != "stop"
    assert words in built.fit.headline
    assert (checkout / f"examples/reports/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_the_example_tables_are_what_their_script_makes(tmp_path):
    assert python(ROOT / "examples/make_tables.py", tmp_path).returncode == 0
    for name in ("homes.csv", "loans.csv", "visits.csv"):
        assert text_of(tmp_path / name) == text_of(ROOT / "examples" / name)


PUBLIC = {
    **{name: getattr(formsel, name) for name in formsel.__all__},
    **{name: getattr(formsel.sklearn, name) for name in ESTIMATORS},
    "listening": formsel.progress.listening,
    **{
        f"Selection.{name}": getattr(formsel.Selection, name)
        for name in dir(formsel.Selection)
        if re.search(rf"`{name}[`(]", text_of(ROOT / "docs/api.md"))
    },
}


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_has_an_example_that_runs(name, checkout):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("page", ["contributing.md", "architecture.md"])
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(
        r"`([\w/]+/|[\w/]+/[\w.]+\.(?:py|toml|j2|css|R))`", text_of(ROOT / "docs" / page)
    )
    assert named
    assert [x for x in named if not ((ROOT / x).exists() or (ROOT / "formsel" / x).exists())] == []
