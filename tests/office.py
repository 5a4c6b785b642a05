"""Reads slides and Word files back, and makes the templates that a company might have."""

import io
import posixpath
import zipfile
from functools import cache

import docx
import numpy as np
import openpyxl
import pandas as pd
import pptx
from docx.shared import Pt
from lxml import etree
from pptx.util import Inches

import formsel

QUICK = {"resamples": 2, "folds": 2, "row": "customer"}
ODD_LEVELS = ["=1+1", "<r>a & b</r>", "bell\x07<b>x</b>", "http://example.invalid/"]


def customers(seed=0, size=900, shift=0.0):
    rng = np.random.default_rng(seed)
    plan, age = rng.integers(4, size=size), rng.uniform(20, 70, size) + 10 * shift
    member = rng.random(size) < 0.3 + 0.1 * plan
    spend = 40 + 12 * plan + 0.8 * age + 9 * member + rng.normal(0, 6, size)
    columns = {"plan": np.array(ODD_LEVELS)[plan], "age": age, "spend": spend}
    return pd.DataFrame(columns).assign(member=np.where(member, "yes", "no"))


@cache
def spending(**options):
    return formsel.select("spend ~ . | all_in()", customers(), **QUICK, **options)


def parts_of(path):
    """Fails if a part is doubled, is not XML, or points to one that is not there."""
    with zipfile.ZipFile(path) as package:
        assert len(set(package.namelist())) == len(package.namelist())
        parts = {name: package.read(name) for name in package.namelist()}
    for name in (each for each in parts if each.endswith((".xml", ".rels"))):
        root = etree.fromstring(parts[name])
        for link in root if name.endswith(".rels") else ():
            folder = posixpath.dirname(posixpath.dirname(name))
            target = posixpath.normpath(posixpath.join("/", folder, link.get("Target")))
            assert link.get("TargetMode") == "External" or target[1:] in parts
    return parts


def sheets_of(path):
    books = (blob for name, blob in parts_of(path).items() if name.endswith(".xlsx"))
    return [openpyxl.load_workbook(io.BytesIO(each)).active for each in books]


def charts_of(slide):
    return [shape for shape in slide.shapes if getattr(shape, "has_chart", False)]


def slide_titled(path, words):
    return next(x for x in pptx.Presentation(path).slides if words in x.shapes.title.text)


def faults_of(deck):
    """Lists empty placeholders, and shapes that overlap or leave their slide."""
    faults = []
    for number, slide in enumerate(deck.slides, 1):
        boxes = {x.name: (x.left, x.top, x.left + x.width, x.top + x.height) for x in slide.shapes}
        empty = (x for x in slide.placeholders if x.has_text_frame and not x.text_frame.text)
        faults += [(number, "empty", each.name) for each in empty]
        for name, (left, top, right, bottom) in boxes.items():
            if min(left, top) < 0 or right > deck.slide_width or bottom > deck.slide_height:
                faults.append((number, "outside", name))
            faults += [
                (number, name, other)
                for other, (a, b, c, d) in boxes.items()
                if name < other and min(right, c) > max(left, a) and min(bottom, d) > max(top, b)
            ]
    return faults


def _as_template(path, kind):
    old, new = {
        ".potx": (b"presentationml.presentation.main", b"presentationml.template.main"),
        ".dotx": (b"wordprocessingml.document.main", b"wordprocessingml.template.main"),
    }[kind]
    parts = parts_of(path)
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(old, new)
    with zipfile.ZipFile(path.with_suffix(kind), "w") as package:
        for name, blob in parts.items():
            package.writestr(name, blob)
    return path.with_suffix(kind)


def company_deck(folder, kind=".pptx", layouts=None):
    """It is 4:3, and has a slide of its own. `layouts` are the names of those to keep."""
    deck = pptx.Presentation()
    for layout in list(deck.slide_layouts):
        if layouts and layout.name not in layouts:
            deck.slide_layouts.remove(layout)
    for layout in deck.slide_layouts:
        layout.name = f"Folie {layout.name[::-1]}"
    deck.slide_master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr/a:defRPr")[0].set(
        "sz", "2000"
    )
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.add_textbox(0, 0, Inches(3), Inches(1)).text = "Last year's secret"
    notes = deck.notes_master.placeholders
    for holder in [x for x in notes if x.element.ph.get("type") == "body"]:
        holder.element.getparent().remove(holder.element)
    deck.save(path := folder / "company.pptx")
    return path if kind == ".pptx" else _as_template(path, kind)


def company_letter(folder, kind=".docx"):
    """It has a header, a first heading of its own, and no second one."""
    file = docx.Document()
    file.add_paragraph("Last year's secret")
    file.sections[0].header.paragraphs[0].text = "Acme Ltd"
    file.styles["Heading 1"].font.size = Pt(23)
    for name in ("Heading 2", "Caption"):
        file.styles[name].delete()
    file.save(path := folder / "company.docx")
    return path if kind == ".docx" else _as_template(path, kind)
