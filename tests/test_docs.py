"""The docs' code runs, their links lead somewhere, and the examples build."""

import doctest
import inspect
import re
import runpy
from dataclasses import fields
from functools import cache
from pathlib import Path

import pytest

import formsel
from formsel import select
from formsel.data.splitter import FOLDS
from formsel.design.functions import FUNCTIONS
from formsel.inference import permutation, stability
from formsel.options.analysis import Options
from formsel.options.style import FINDING_SLOTS, SECTIONS, ColumnStyle
from formsel.pipeline import study
from tests.manual.pages import CODE, OUTPUT, PAGES, ROOT, beside_the_examples, rerun, text_of
from tests.manual.pictures import PICTURES
from tests.reports import needs_pango

ESTIMATORS = ("FormulaClassifier", "FormulaRegressor", "TermSelector")


@pytest.fixture
def checkout(fewest_reruns):
    with beside_the_examples():
        yield


def cut_the_rows():
    """It is for the tests that compare no figure."""
    assert Path.cwd() != ROOT
    for path in Path("examples").glob("*.csv"):
        header, *rows = path.read_text(encoding="utf-8").splitlines(keepends=True)
        step = 6 if header.count(",") > 10 else 3  # a row of a wide table costs more
        path.write_text("".join([header, *rows[::step]]), encoding="utf-8")


# The output on these pages depends on the number of reruns.
RERUNS = {
    "stepwise.md": (stability, "RESAMPLES", stability.RESAMPLES),
    "what-changed.md": (permutation, "_SHUFFLES", 19),
}


@pytest.mark.parametrize(
    "page", [each for each in PAGES if CODE.search(text_of(each))], ids=lambda page: page.name
)
def test_the_code_on_each_page_prints_what_the_page_shows(page, checkout, monkeypatch):
    """After an intended change, `python -m tests.manual` rewrites the output."""
    text = text_of(page)
    if not OUTPUT.search(text):
        cut_the_rows()
    elif page.name != "quick-start.md":  # it has the largest model, and shows no accuracy
        monkeypatch.setattr(study, "FOLDS", FOLDS)
    if page.name in RERUNS:
        monkeypatch.setattr(*RERUNS[page.name])
    assert rerun(text) == text


def test_a_page_with_stale_output_is_rewritten():
    page = "```python\nprint(*range(5), sep='\\n')\n```\n\n```text\n{}\n```\n"
    assert rerun(page.format("7")) == page.format("0\n1\n2\n3\n4")
    assert rerun(page.format("7\n7\n...\n7")) == page.format("0\n1\n...\n4")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings]


def test_the_pictures_are_those_that_the_script_takes_and_are_small():
    shown = {name for page in PAGES for name in re.findall(r"pictures/(.*?)\.png", text_of(page))}
    sizes = {path.stem: path.stat().st_size for path in ROOT.glob("docs/pictures/*")}
    assert shown == set(sizes) == set(PICTURES)
    assert max(sizes.values()) < 150_000


def test_every_option_and_function_is_documented():
    options = text_of(ROOT / "docs/api.md") + text_of(ROOT / "docs/reports.md")
    assert [each.name for each in fields(Options) if f"`{each.name}`" not in options] == []
    assert [
        name for name in FUNCTIONS if f"`{name}" not in text_of(ROOT / "docs/formulas.md")
    ] == []


def test_every_section_column_key_and_slot_is_documented():
    keys = [*SECTIONS, *(each.name for each in fields(ColumnStyle))]
    names = [*keys, *(f"{{{slot}}}" for slot in FINDING_SLOTS)]
    assert [name for name in names if f"`{name}`" not in text_of(ROOT / "docs/reports.md")] == []


RELEASED_BLOCKS = """styles summary contents accuracy cards card other_factors left_out trust method
appendix footer"""
RELEASED_KEYS = {
    "": "title footer notes paper accent accent_text logo fonts full minor_factors data_notes",
    "summary.": "title lead status verdict use_for not_for checks",
    "summary.figures[0].": "number caption",
    "summary.factors[0].": "name label comparison gap range share share_text sentence",
    "accuracy.": "sentence worst how",
    "cards[0].": "label finding.title finding.sentence notes[0].heading notes[0].text",
    "left_out[0].": "heading sentences[0][1] others",
    "checks[0].": "check status message action",
    "method.": "text",
    "facts[0]": "[0] [1]",
}
RELEASED_MACROS = """
{% from "charts.html.j2" import figure %}{% from "tables.html.j2" import grid %}
{% for each in [accuracy.chart, cards[0].chart, method.chart] + diagnostics %}
{{ figure(each, "a chart", accent_text) }}
{% endfor %}
{% for each in [accuracy.grid, coefficients] + method.grids %}{{ grid(each) }}{% endfor %}
{{ other_factors|length }} more"""


def test_the_released_blocks_and_context_keys_still_work(checkout):
    formula = "Sale_Price ~ Gr_Liv_Area + Year_Built | forward()"
    fit = formsel.select(formula, "examples/homes.csv", folds=3)

    def rendered(template):
        Path("report.html.j2").write_text(template, encoding="utf-8")
        return text_of(fit.report("out/r.html", templates=".", hide="what_if"))

    blocks = RELEASED_BLOCKS.split()
    page = rendered(
        '{% extends "formsel/report.html.j2" %}'
        + "".join(f"{{% block {x} %}}[{x}]{{{{ super() }}}}{{% endblock %}}" for x in blocks)
    )
    assert [name for name in blocks if f"[{name}]" not in page] == []
    keys = (owner + key for owner, own in RELEASED_KEYS.items() for key in own.split())
    page = rendered("".join(f"{{{{ {key} }}}}" for key in keys) + RELEASED_MACROS)
    assert "year built" in page
    assert page.count("<svg") >= 4
    assert page.endswith("0 more")


EXAMPLES = {
    "churn": "churn is",
    "homes": "living area",
    "loans": "interest rate",
    "visits": "doctor visits",
}
SIGNATURES = {".pdf": b"%PDF", ".html": b"<!DOCTYPE", ".pptx": b"PK", ".docx": b"PK", ".json": b"{"}


@needs_pango
@pytest.mark.parametrize("config", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.stem)
def test_the_examples_build(config, checkout):
    cut_the_rows()
    (built,) = formsel.build(f"examples/{config.name}")
    assert built.fit.verdict != "stop"
    assert EXAMPLES[config.stem] in built.fit.headline.lower()
    assert Path(f"examples/reports/{config.stem}.pdf") in built.paths
    assert all(x.read_bytes().lstrip().startswith(SIGNATURES[x.suffix]) for x in built.paths)


def test_the_example_tables_are_what_their_script_makes(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["make_tables.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/make_tables.py"))
    for name in (f"{each}.csv" for each in EXAMPLES):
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


cached_select = cache(select)


def shared_select(formula, data, **options):
    """Most of the examples start with one of a few selections, which are made only once."""
    is_plain = isinstance(data, str) and not options
    return cached_select(formula, data) if is_plain else select(formula, data, **options)


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_has_an_example_that_runs(name, checkout, monkeypatch):
    monkeypatch.setattr(permutation, "_SHUFFLES", 19)
    monkeypatch.setattr(formsel, "select", shared_select)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("page", ["contributing.md", "architecture.md"])
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(
        r"`([\w/]+/|[\w/]+/[\w.]+\.(?:py|toml|j2|css|js|R))`", text_of(ROOT / "docs" / page)
    )
    assert named
    assert [x for x in named if not ((ROOT / x).exists() or (ROOT / "formsel" / x).exists())] == []
