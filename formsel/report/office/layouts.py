"""The presentation that slides are added to: the author's template, or our own design."""

import io
from typing import Any, NamedTuple

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.util import Inches

from formsel.errors import OptionError
from formsel.options.style import ReportOptions
from formsel.report.branding import colours
from formsel.report.office.packages import opened, recolour

TITLES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
CONTENTS = (
    PP_PLACEHOLDER.OBJECT,
    PP_PLACEHOLDER.BODY,
    PP_PLACEHOLDER.CHART,
    PP_PLACEHOLDER.TABLE,
    PP_PLACEHOLDER.SUBTITLE,
)
FOOTERS = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)

# In inches: left, top, width and height.
_TITLE, _FOOTER, _NUMBER = (0.6, 0.35, 12.1, 1.15), (0.6, 7.0, 11.0, 0.35), (11.7, 7.0, 1.0, 0.35)
_OWN = {
    "Title Slide": [(0.9, 1.7, 11.5, 2.6), (0.9, 4.5, 11.5, 1.9)],
    "Title and Content": [_TITLE, (0.6, 1.6, 12.1, 5.25)],
    "Two Content": [_TITLE, (0.6, 1.6, 7.3, 5.25), (8.2, 1.6, 4.5, 5.25)],
    "Title Only": [_TITLE],
}


class Layouts(NamedTuple):
    cover: Any
    single: Any
    double: Any


def presentation(options: ReportOptions) -> Any:
    """It has no slides."""
    if options.pptx_template is None:
        return _own(colours(options.accent)[1])
    deck = opened(options.pptx_template, "pptx_template", pptx.Presentation)
    for slide in list(listed := deck.slides._sldIdLst):
        deck.part.drop_rel(slide.rId)
        listed.remove(slide)
    # Sections and custom shows that name those slides would make the file need repair.
    for stale in deck.element.xpath("p:custShowLst | p:extLst/p:ext[*[local-name()='sectionLst']]"):
        stale.getparent().remove(stale)
    return deck


def contents_of(shapes: Any) -> list[Any]:
    """Gives the placeholders for content, from left to right."""
    found = [
        x
        for x in shapes.placeholders
        if x.placeholder_format.type in CONTENTS and x.width and x.height
    ]
    largest = max((each.width * each.height for each in found), default=0)
    # A template's small ones are for a strap line or a source.
    return sorted(
        (x for x in found if x.width * x.height > largest / 4), key=lambda x: (x.left, x.top)
    )


def layouts_of(deck: Any, options: ReportOptions) -> Layouts:
    """Goes by their placeholders, since names differ by language and company."""

    def kinds(layout: Any) -> list[Any]:
        return [each.placeholder_format.type for each in layout.placeholders]

    def plainest(count: int) -> Any:
        def is_fit(layout: Any) -> bool:
            own = contents_of(layout)
            is_beside = not own[1:] or own[0].left + own[0].width <= own[1].left + Inches(0.2)
            is_large = (
                sum(x.width * x.height for x in own) > deck.slide_width * deck.slide_height / 4
            )
            return (
                len(own) == count
                and is_beside
                and is_large
                and PP_PLACEHOLDER.TITLE in kinds(layout)
            )

        return min(
            filter(is_fit, titled),
            key=lambda layout: len(set(kinds(layout)) - set(FOOTERS)),
            default=None,
        )

    every = (layout for master in deck.slide_masters for layout in master.slide_layouts)
    titled = [layout for layout in every if not set(kinds(layout)).isdisjoint(TITLES)]
    if (single := plainest(1)) is None:
        raise OptionError(
            f"pptx_template='{options.pptx_template}' has no layout with a title and one large "
            "placeholder for content. Add one in PowerPoint, under View, Slide Master."
        )
    cover = next(
        (x for x in titled if PP_PLACEHOLDER.CENTER_TITLE in kinds(x) and contents_of(x)), single
    )
    return Layouts(cover, single, plainest(2) or single)


def _own(accent: str) -> Any:
    deck = pptx.Presentation()
    deck.slide_width, deck.slide_height = Inches(13.333), Inches(7.5)
    deck.element.sldSz.attrib.pop("type", None)
    master = deck.slide_master
    recolour(master.part.part_related_by(RELATIONSHIP_TYPE.THEME), accent)
    for layout in list(deck.slide_layouts):
        if layout.name not in _OWN:
            deck.slide_layouts.remove(layout)
    for page in (master, *deck.slide_layouts):
        places = iter(_OWN.get(page.name, _OWN["Title and Content"]))
        for shape in list(page.placeholders):
            kind = shape.placeholder_format.type
            if kind == PP_PLACEHOLDER.DATE:
                shape.element.getparent().remove(shape.element)
                continue
            place = (_FOOTER, _NUMBER)[FOOTERS.index(kind)] if kind in FOOTERS else next(places)
            shape.left, shape.top, shape.width, shape.height = map(Inches, place)
            for level in shape.element.xpath(".//a:lvl1pPr[@algn='ctr']"):
                level.set("algn", "l")
            for font in shape.element.xpath(".//a:lvl1pPr/a:defRPr"):
                font.set("sz", "1000" if kind in FOOTERS else "1800")
    for pale in deck.slide_layouts[0].element.xpath(
        ".//a:lvl1pPr/a:defRPr/a:solidFill/a:schemeClr"
    ):
        pale.clear()
        pale.set("val", "tx2")
    (title,) = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    for font in master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr/a:defRPr"):
        font.attrib.update({"sz": "2600", "b": "1"})
    for font in master.element.xpath("p:txStyles/p:bodyStyle/a:lvl1pPr/a:defRPr"):
        font.set("sz", "1800")
    return deck


def add_logo(deck: Any, slide: Any, logo: io.BytesIO) -> None:
    made = slide.shapes.add_picture(logo, 0, Inches(0.4), height=Inches(0.7))
    if made.width > Inches(3):
        made.width, made.height = Inches(3), made.height * Inches(3) // made.width
    made.left = deck.slide_width - made.width - Inches(0.6)
    describe(made, "Logo")


def describe(shape: Any, text: str) -> None:
    """Gives a shape its alternative text."""
    shape.element.xpath(".//p:cNvPr")[0].set("descr", text)
