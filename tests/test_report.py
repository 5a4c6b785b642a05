"""The document, as HTML and as PDF."""

import re

import pytest
from PIL import Image
from pypdf import PdfReader

import formsel
from formsel.report.english import tidy
from tests.reports import FORBIDDEN, HOSTILE, NAMES, Page, needs_pango, selection, told
from tests.samples import noise

pytestmark = pytest.mark.usefixtures("few_reruns")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.sampled(2)
def test_the_page_is_whole_and_keeps_to_the_wording(name, tmp_path):
    fit = selection(name)
    page = Page(fit.report(tmp_path / "r.html"))
    text = page.text()
    titles = [part for _, each, _ in told(fit) for part in (each.title, each.text)]
    for sentence in [*titles, *fit.checks.query("status != 'not run'").message]:
        assert " ".join(sentence.split()) in text
    for name in {name for term in fit.dropped.term for name in term.split(":")}:
        assert "(" in name or " ".join(tidy(name).lower().split()) in page.text("left-out").lower()
    prose = page.text(*(section for section in page.sections if section != "appendix"))
    assert name == "odd names" or not FORBIDDEN.search(prose)
    assert not re.search(r"p-value|AIC|BIC|~", page.text("summary"))
    attributes = " ".join(str(value) for _, each in page.tags for value in each.values())
    assert not re.search(r"\b(nan|inf)\b", f"{text} {attributes}", re.IGNORECASE)
    assert all(each["aria-label"] for tag, each in page.tags if tag == "svg")
    addresses = [
        each.get("src") or each["href"] for _, each in page.tags if {"src", "href"} & set(each)
    ]
    assert all(address.startswith("data:") or address[1:] in page.sections for address in addresses)


@needs_pango
@pytest.mark.parametrize("name", ["empty", "stop", "60 variables", "odd names", "counts", "dates"])
@pytest.mark.sampled(3)
def test_the_pdf_is_tagged_bookmarked_and_short(name, tmp_path):
    reader = PdfReader(selection(name).report(tmp_path / "r.pdf"))
    assert len(reader.pages) <= 20
    assert "/StructTreeRoot" in reader.root_object
    assert "Can I rely on it?" in [item.title for item in reader.outline]
    first = " ".join(reader.pages[0].extract_text().split())
    assert "Do not use it to" in first
    assert f"1 / {len(reader.pages)}" in first
    assert any(
        "Inter" in font["/BaseFont"] for font in reader.pages[0]["/Resources"]["/Font"].values()
    )


@needs_pango
@pytest.mark.parametrize("name", ["odd names", "50 levels", "exact", "yes/no"])
@pytest.mark.sampled(4)
def test_the_pdf_keeps_within_its_margins(name, tmp_path):
    from weasyprint import HTML

    for page in HTML(selection(name).report(tmp_path / "r.html")).render().pages:
        lines = (box for box in page._page_box.descendants() if hasattr(box, "text"))
        assert max(box.position_x + box.width for box in lines) < page.width - 50


def test_a_failed_check_replaces_the_title_even_the_authors(tmp_path):
    def title(name):
        path = selection(name).report(tmp_path / "r.html", headline="All is well", summary=True)
        return re.search("<h1.*?>(.*)</h1>", path.read_text(encoding="utf-8"))[1]

    assert title("one variable") == "All is well"
    assert title("stop") == "This model does not predict amount better than a plain guess"


def test_users_text_stays_text(tmp_path):
    page = Page(
        selection("odd names").report(tmp_path / "r.html", columns={"g": HOSTILE}, row=HOSTILE)
    )
    tags = [tag for tag, _ in page.tags]
    assert "img" not in tags and tags.count("script") == 2  # the what-if script and its data
    assert HOSTILE in page.text("summary")
    with pytest.raises(formsel.OptionError, match="hex colour"):
        selection("empty").report(tmp_path / "r.html", accent="red; } </style>")


def test_no_raw_row_is_in_the_report_or_the_saved_model(tmp_path):
    frame = (noise(300, 2) * 1000).round(3).assign(y=lambda f: (f.y + 2 * f.x1).round(3))
    fit = formsel.select(
        "y ~ .", frame.assign(who=[f"person{row}" for row in range(300)]), resamples=5
    )
    for path in (fit.report(tmp_path / "r.html"), fit.save(tmp_path / "r.json")):
        content = path.read_text(encoding="utf-8").replace(",", "")
        assert "person1" not in content
        assert not any(f"{abs(value):.3f}" in content for value in frame.y if abs(value) > 1000)


@needs_pango
def test_summary_paper_accent_and_logo(tmp_path):
    Image.new("RGB", (90, 30), "navy").save(tmp_path / "logo.png")
    options = {"paper": "Letter", "logo": tmp_path / "logo.png", "accent": "#fc0", "notes": "Draft"}
    (page,) = PdfReader(
        selection("exact").report(tmp_path / "r.pdf", summary=True, **options)
    ).pages
    assert (page.mediabox.width, page.mediabox.height, len(page.images)) == (612, 792, 1)
    assert "Draft" in page.extract_text()
    assert "#fc0" in selection("exact").report(tmp_path / "r.html", **options).read_text(
        encoding="utf-8"
    )


def own_templates(folder, blocks):
    (folder / "mine").mkdir(exist_ok=True)
    (folder / "mine/report.html.j2").write_text('{% extends "formsel/report.html.j2" %}' + blocks)
    return folder / "mine"


def test_own_templates_override_any_block(tmp_path):
    mine = own_templates(
        tmp_path, '{% block card %}<section id="c">[{{ card.label }}]</section>{% endblock %}'
    )
    page = Page(selection("one variable").report(tmp_path / "r.html", templates=mine))
    assert page.text("c") == "[Speed]"
    assert "appendix" in page.sections


def test_a_broken_template_leaves_the_old_report(tmp_path):
    (tmp_path / "r.html").write_text("old")
    mine = own_templates(tmp_path, "{% block trust %}{{ nothing }}{% endblock %}")
    with pytest.raises(formsel.OutputError, match="'nothing' is undefined"):
        selection("empty").report(tmp_path / "r.html", templates=mine)
    assert (tmp_path / "r.html").read_text() == "old"


@needs_pango
def test_the_pdf_renderer_reads_no_other_file(tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "private.png")
    address = (tmp_path / "private.png").as_uri()
    mine = own_templates(
        tmp_path,
        f'{{% block trust %}}<img src="{address}" alt="x">'
        f'<link rel="attachment" href="{address}">{{% endblock %}}',
    )
    reader = PdfReader(selection("empty").report(tmp_path / "r.pdf", templates=mine))
    assert not reader.attachments
    assert not any(page.images for page in reader.pages)
