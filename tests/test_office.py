"""The report as slides and as a Word file."""

import re
import zipfile

import docx
import numpy as np
import pandas as pd
import pptx
import pytest
from docx.shared import Pt
from PIL import Image

import formsel
from tests.commands import command
from tests.office import (
    QUICK,
    charts_of,
    company_deck,
    company_letter,
    customers,
    faults_of,
    parts_of,
    sheets_of,
    slide_titled,
    spending,
)
from tests.reports import Page

pytestmark = pytest.mark.usefixtures("few_reruns")

KINDS = ["pptx", "docx"]
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 30"><rect width="9" height="9"/></svg>'
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    return {kind: spending().report(folder / f"r.{kind}") for kind in [*KINDS, "html"]}


def titles_of(path):
    if path.suffix == ".pptx":
        return [slide.shapes.title.text for slide in pptx.Presentation(path).slides]
    return [x.text for x in docx.Document(path).paragraphs if x.style.name.startswith("Heading")]


def test_each_finding_is_the_title_of_a_slide_with_a_chart_and_the_method(files):
    deck, page = pptx.Presentation(files["pptx"]), Page(files["html"])
    assert faults_of(deck) == []
    assert deck.slides[0].shapes.title.text == spending().headline.replace("\x07", " ")
    for number in (1, 2, 3):
        text = page.text(f"factor-{number}").replace("\x07", " ")
        (slide,) = (x for x in deck.slides if " ".join(x.shapes.title.text.split()) in text)
        (frame,) = charts_of(slide)
        assert frame.is_placeholder
        assert slide.shapes.title.text in frame.element.xpath(".//p:cNvPr/@descr")[0]
        method = slide.notes_slide.notes_text_frame.text.rpartition("Method: ")[2]
        assert len(method) > 20
        assert method in page.text("method")


@pytest.mark.parametrize("kind", KINDS)
def test_a_charts_sheet_holds_the_figures_and_keeps_text_as_text(files, kind):
    sheets, frame = sheets_of(files[kind]), customers()
    cells = [cell for sheet in sheets for row in sheet.iter_rows() for cell in row]
    assert [x.value for x in cells if x.data_type == "f" or x.hyperlink] == []
    sheet = next(each for each in sheets if "=1+1" in [cell.value for cell in each["A"]])
    shown = {row[0].casefold(): row[1:] for row in list(sheet.values)[1:]}
    assert len(shown) == 4
    for level, rows in frame.groupby("plan"):
        actual, adjusted = shown[level.replace("\x07", " ")]
        assert actual == pytest.approx(rows.spend.mean(), abs=0.5)
        predicted = spending().predict(frame.assign(plan=level))
        assert adjusted == pytest.approx(predicted.mean(), abs=0.5)


def test_a_line_follows_the_model_between_the_edges_of_its_range(files):
    (frame,) = charts_of(slide_titled(files["pptx"], "as age goes"))
    _, line, low, high = (
        np.array([x._element.xpath(f"c:{side}Val//c:v/text()") for side in "xy"], dtype=float)
        for x in frame.chart.plots[0].series
    )
    for age, spend in line.T[::9]:
        predicted = spending().predict(customers().assign(age=age))
        assert spend == pytest.approx(predicted.mean(), abs=0.5)
    middle = np.interp(low[0], *line)
    assert (low[1] <= middle + 0.1).all()
    assert (middle <= high[1] + 0.1).all()
    assert (high[1] - low[1]).max() > 0.5


def test_word_has_real_headings_tables_and_described_charts(files):
    file = docx.Document(files["docx"])
    styles = {each.text: each.style.name for each in file.paragraphs}
    assert styles[spending().headline.replace("\x07", " ")] == "Title"
    assert styles["Can I rely on it?"] == "Heading 1"
    assert styles[slide_titled(files["pptx"], "as age goes").shapes.title.text] == "Heading 2"
    (row,) = (row for row in file.tables[-1].rows if row.cells[0].text == "age")
    assert float(row.cells[1].text) == pytest.approx(0.8, abs=0.05)
    assert file.tables[-1].rows[0]._tr.xpath("w:trPr/w:tblHeader")
    descriptions = [each.get("descr") for each in file.element.xpath(".//wp:docPr")]
    assert len(descriptions) == len(sheets_of(files["docx"])) > 6
    assert min(map(len, descriptions)) > 15
    # Word calls a file corrupt if a cell does not end with a paragraph.
    assert file.element.xpath(".//w:tc[not(*[last()][self::w:p])]") == []


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_inputs_give_the_same_bytes(files, kind, tmp_path):
    assert spending().report(tmp_path / f"again.{kind}").read_bytes() == files[kind].read_bytes()
    with zipfile.ZipFile(files[kind]) as package:
        assert {each.date_time[0] for each in package.infolist()} == {2000}


@pytest.mark.parametrize("kind", KINDS)
def test_sections_are_ordered_and_hidden(kind, tmp_path):
    options = {"sections": ["method", "accuracy", "trust"], "hide": ["accuracy"]}
    titles = titles_of(spending().report(tmp_path / f"r.{kind}", **options))
    rest = titles[2 if kind == "pptx" else 1 :]
    assert rest == ["How the factors were chosen", "Can I rely on it?"]


def test_long_lists_and_notes_run_on_over_further_slides(tmp_path):
    names = [f"another_survey_question_{at}" for at in range(400)]
    frame = customers(size=60).join(pd.DataFrame(1, index=range(60), columns=names))
    fit = formsel.select("spend ~ . | all_in()", frame, **QUICK)
    notes = "\n\n".join(f"Note {at} is for the board." for at in range(30))
    path = fit.report(tmp_path / "r.pptx", sections=["left_out"], notes=notes)
    assert faults_of(pptx.Presentation(path)) == []
    assert "What we found (continued)" in titles_of(path)
    text = b" ".join(part for name, part in parts_of(path).items() if "/slides/" in name)
    assert len(set(re.findall(rb"question (\d+)", text))) == 400


def test_a_focus_has_a_slide_for_each_finding_and_a_bridge_that_adds_up(tmp_path):
    fit = spending(focus="member")
    path = fit.report(tmp_path / "r.pptx", sections=["focus"])
    deck = pptx.Presentation(path)
    assert faults_of(deck) == []
    found = [each.text for each in deck.slides[1].placeholders[1].text_frame.paragraphs[:3]]
    assert titles_of(path)[2:5] == found
    (frame,) = charts_of(deck.slides[5])
    start, above, below, _ = (np.array(x.values) for x in frame.chart.plots[0].series)
    means = customers().groupby("member").spend.mean()
    assert above[0] == pytest.approx(means["yes"] - means["no"])
    assert start[1] + above[1] == pytest.approx(above[0])  # plan takes the first step down
    assert above[-1] == pytest.approx(9, abs=1.2)
    assert not below.any()
    labels = frame.chart._chartSpace.xpath(".//c:dLbl//a:t/text()")
    assert float(labels[0]) == pytest.approx(above[0], abs=0.5)


def test_the_figures_of_a_change_match_their_charts(tmp_path):
    later = customers(1, shift=0.5)
    new = formsel.select("spend ~ . | all_in()", later, **QUICK)
    changes = formsel.diff(spending(), new)
    path = changes.report(tmp_path / "c.pptx")
    assert faults_of(pptx.Presentation(path)) == []
    slide = slide_titled(path, "Average age rose")
    ages = charts_of(slide)[0].chart.plots[0].series[0].values
    assert list(ages) == list(map(float, re.findall(r"[\d.]+", slide.shapes.title.text)))
    assert ages == pytest.approx([customers().age.mean(), later.age.mean()], abs=0.06)
    assert "Where the change lies" in titles_of(changes.report(tmp_path / "c.docx"))


def test_a_pair_of_categories_shows_the_quoted_cells(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": rng.choice(list("abcd"), 800), "h": rng.choice(list("wxyz"), 800)})
    frame["y"] = 20 + 9 * (frame.g == "a") * np.where(frame.h == "w", 1, -1) + rng.normal(size=800)
    fit = formsel.select("y ~ g * h | all_in()", frame, **QUICK)
    slide = pptx.Presentation(fit.report(tmp_path / "r.pptx", sections=["cards"])).slides[2]
    plot, means = charts_of(slide)[0].chart.plots[0], frame.groupby(["g", "h"]).y.mean()
    assert (len(plot.series), len(plot.categories)) == (2, 4)
    for series in plot.series:
        for category, value in zip(plot.categories, series.values, strict=True):
            cell = tuple(sorted([category.lower(), series.name.lower()]))
            assert value == pytest.approx(means[cell], abs=0.5)


@pytest.mark.parametrize(
    ("kind", "layouts"),
    [(".potx", None), (".pptx", ["Blank", "Title and Vertical Text", "Title and Content"])],
)
def test_a_companys_deck_gives_its_size_and_layouts_and_none_of_its_slides(kind, layouts, tmp_path):
    template = company_deck(tmp_path, kind, layouts)
    before = template.read_bytes()
    path = spending().report(tmp_path / "r.pptx", pptx_template=template)
    deck = pptx.Presentation(path)
    assert (deck.slide_width / deck.slide_height, faults_of(deck)) == (4 / 3, [])
    assert all(slide.slide_layout.name.startswith("Folie") for slide in deck.slides)
    assert not any(b"secret" in part for part in parts_of(path).values())
    slide = slide_titled(path, "as age goes")
    assert slide.shapes.title.text_frame.paragraphs[0].runs[0].font.size is None
    assert len(charts_of(slide)) == 1
    assert "Method" in slide.notes_slide.notes_text_frame.text
    assert template.read_bytes() == before


@pytest.mark.parametrize("kind", [".docx", ".dotx"])
def test_a_companys_letter_keeps_its_header_and_styles(kind, tmp_path):
    template = company_letter(tmp_path, kind)
    path = spending().report(tmp_path / "r.docx", docx_template=template, sections=["cards"])
    file = docx.Document(path)
    assert file.sections[0].header.paragraphs[0].text == "Acme Ltd"
    assert file.styles["Heading 1"].font.size == Pt(23)
    assert file.styles["Heading 2"].element.xpath("w:pPr/w:outlineLvl/@w:val") == ["1"]
    assert not any(b"secret" in part for part in parts_of(path).values())


@pytest.mark.parametrize("kind", KINDS)
def test_a_broken_template_is_named_and_leaves_the_old_report(kind, tmp_path):
    own, other = (company_deck(tmp_path), company_letter(tmp_path))[:: 1 if kind == "pptx" else -1]
    (cut := tmp_path / f"cut.{kind}").write_bytes(own.read_bytes()[:2000])
    (report := tmp_path / f"r.{kind}").write_text("old")
    wrong = f"is not a .{kind} or"
    for template, message in ((cut, wrong), (other, wrong), (tmp_path / "x", "Cannot read")):
        with pytest.raises(formsel.OptionError, match=message):
            spending().report(report, **{f"{kind}_template": template})
    assert report.read_text() == "old"
    with pytest.raises(formsel.FormselError):
        spending().report(own, **{f"{kind}_template": own})


def test_a_deck_with_no_place_for_content_says_what_to_add(tmp_path):
    template = company_deck(tmp_path, layouts=["Title Only", "Title and Vertical Text"])
    with pytest.raises(formsel.OptionError, match="no layout with a title and one large"):
        spending().report(tmp_path / "r.pptx", pptx_template=template)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["logo.jpg", "logo.svg"])
def test_a_logo_keeps_its_shape(kind, name, tmp_path):
    logo, path = tmp_path / name, tmp_path / f"r.{kind}"
    logo.write_text(SVG) if name == "logo.svg" else Image.new("CMYK", (90, 30)).save(logo)
    spending().report(path, logo=logo, sections=["method"])
    if kind == "pptx":
        picture = pptx.Presentation(path).slides[0].shapes[-1]
    else:
        picture = docx.Document(path).inline_shapes[0]
    assert picture.width / picture.height == pytest.approx(3)
    parts = parts_of(path)
    is_linked = any(b"svgBlip" in part for part in parts.values())
    assert is_linked == (SVG.encode() in parts.values()) == (name == "logo.svg")
    logo.write_text("not an image")
    with pytest.raises(formsel.OptionError, match="is not a PNG, JPEG or SVG"):
        spending().report(path, logo=logo)


def test_run_and_build_write_both_with_a_companys_templates(tmp_path, monkeypatch):
    customers(size=200).to_csv(tmp_path / "t.csv", index=False)
    deck, letter = company_deck(tmp_path, ".potx"), company_letter(tmp_path, ".dotx")
    (tmp_path / "r.toml").write_text(
        'data = "t.csv"\nformula = "spend ~ age | all_in()"\nresamples = 2\nfolds = 2\n'
        'pptx_template = "company.potx"\ndocx_template = "company.dotx"\nhide = ["appendix"]\n'
        'outputs = ["built.pptx", "built.docx"]\n'
    )
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    flags = ["--pptx-template", deck, "--docx-template", letter, "--hide", "appendix"]
    flags += ["--resamples", 2, "--folds", 2, "-o", "../run.pptx", "-o", "../run.docx"]
    assert command("run", "../t.csv", "spend ~ age | all_in()", *flags).exit_code == 0
    assert command("build", "../r.toml").exit_code == 0
    for kind, mark in (("pptx", b"Folie"), ("docx", b"Acme")):
        run, built = (tmp_path / f"{name}.{kind}" for name in ("run", "built"))
        assert run.read_bytes() == built.read_bytes()
        assert any(mark in part for part in parts_of(built).values())
        assert "For the statistician" not in titles_of(built)
