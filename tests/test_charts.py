"""Drawn charts, and how the PDF holds them."""

import re
from itertools import combinations

import numpy as np
import pytest
from pypdf import PdfReader

import formsel
from formsel.report.charts.bridges import Leg, bridge_chart
from formsel.report.charts.drawing import SIZES, drawn
from formsel.report.charts.kinds import BarChart, Bars, GridChart, LineChart, Mark, Scale, Series
from tests.office import QUICK, customers, spending
from tests.reports import LONG, Page, needs_pango


def _scale(values, title=""):
    return Scale(np.ravel(values).astype(float), "{:,.0f}".format, title)


def _charts():
    x, values = np.linspace(0, 50, 30), np.array([-1200.0, 30, 45_000])
    texts, labels = [f"{each:,.0f}" for each in values], [LONG[:60], "北京市朝阳区", "C"]
    lines = [Series(x, 100 + (at + 1) * x**2, labels[at], at) for at in range(3)]
    marks = [
        Mark(x[at], each.y[at], f"{each.y[at]:,.0f}", each.colour)
        for each in lines[:2]
        for at in (2, 22)
    ]
    heights, cells = _scale([each.y for each in lines]), np.outer(values, [1, 2, 3])
    legs = [Leg("From", -12, "−12", True), Leg(LONG[:60], 20, "+20"), Leg("To", 8, "+8", True)]
    return {
        "bars": BarChart("", _scale(values), labels, [Bars(LONG, 0, values, texts)], [0]),
        "bridge": bridge_chart("", legs, _scale([0])),
        "pair": LineChart("", _scale(x, LONG), heights, lines, marks, labels_lines=True),
        "grid": GridChart("", _scale(cells), labels, labels, cells, [texts] * 3, [(0, 0), (1, 1)]),
    }


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", _charts())
def test_no_label_is_cut_or_lies_on_another(name, size):
    canvas, boxes = drawn(_charts()[name], size), []
    for each in canvas.texts:
        width = canvas.measure(each.text)
        left = each.x - width * {"start": 0, "middle": 0.5, "end": 1}[each.anchor]
        boxes.append((each.text, left, each.y - 0.73 * canvas.size, left + width, each.y))
    for text, left, top, right, bottom in boxes:
        assert min(left, top, canvas.width - right, canvas.height - bottom) > -0.5, text
    for (text, *a), (other, *b) in combinations(boxes, 2):
        assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1]), (
            text,
            other,
        )


def test_two_close_figures_are_bars_from_zero():
    values = np.array([108_700.0, 114_200])
    chart = BarChart("", _scale(values), ["F", "M"], [Bars("", 0, values, ["", ""])])
    boxes = [each.steps for each in drawn(chart).paths if not each.width]
    first, second = (np.ptp([float(x) for x in re.findall(r"([\d.]+),", b)]) for b in boxes)
    assert first / second == pytest.approx(108_700 / 114_200, abs=0.002)


def _figures_in(element):
    element = element.get_object()
    if isinstance(element, list):
        return [each for child in element for each in _figures_in(child)]
    if not isinstance(element, dict) or "/K" not in element:
        return []
    return [element] if element.get("/S") == "/Figure" else _figures_in(element["/K"])


@needs_pango
@pytest.mark.filterwarnings("error:No installed font")
def test_every_chart_in_the_pdf_has_alternative_text(tmp_path):
    fit, options = spending(focus="member"), {"sections": ["focus", "cards", "accuracy"]}
    tags = Page(fit.report(tmp_path / "r.html", **options)).tags
    root = PdfReader(fit.report(tmp_path / "r.pdf", **options)).root_object["/StructTreeRoot"]
    described = [
        attributes["aria-label"].replace("\x07", " ").split()
        for tag, attributes in tags
        if tag == "svg"
    ]
    assert len(described) == 8
    assert [each["/Alt"].split() for each in _figures_in(root)] == described


@needs_pango
def test_a_full_first_page_shrinks_to_fit(tmp_path):
    notes = "\n\n".join(f"Note {at} is for the board." for at in range(17))
    options = {"notes": notes, "paper": "letter", "sections": ["method"]}
    pages = PdfReader(spending(focus="member").report(tmp_path / "r.pdf", **options)).pages
    assert "Note 16" in pages[0].extract_text()
    assert "How the factors were chosen" in pages[1].extract_text()


def test_the_rounded_figures_of_a_change_add_up(tmp_path):
    frame = customers(size=300)
    frame = frame.assign(spend=10 * (frame.spend - frame.spend.mean()))
    old, new = (
        formsel.select("spend ~ plan | all_in()", frame.assign(spend=frame.spend + level), **QUICK)
        for level in (262.4, 455.6)
    )
    text = formsel.diff(old, new).report(tmp_path / "c.md").read_text(encoding="utf-8")
    before, after, change = map(float, re.findall(r"^- \*\*([+\d.]+)", text, re.MULTILINE))
    assert after - before == pytest.approx(change)
    assert change == pytest.approx(193.2, abs=1)
